"""The poll of an open page. Answers are remembered by address, so `$n` has each worked out anew."""

from typing import Any

from benchmarks.wide.case import Case, post, set_up


def _poll(name: str, of: str = "", **more: Any) -> Case:
    watched = {name: {"of": of, "ids": "$on_screen"}}
    return post(f"/live?{name}-$n", json=watched, shows=f'"{name}":"', **more)


STORIES = [
    [
        set_up("on_screen", lambda _ws, known: known["some_deals"][-50:]),
        _poll("table", "deals", grows=True),
        _poll("table", "deals", note="unchanged"),
        _poll("board", "deals"),
        _poll("calendar", "deals"),
        _poll("record", "$company"),
        _poll("comments", "$deal"),
        _poll("inbox"),
    ],
    [
        post("/live", json={"unread": {}, "editors": {"of": "$page"}}, shows="editors"),
        post("/live/editors/$page/leave"),
    ],
]
