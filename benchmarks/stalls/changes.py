"""A change of 10,000 records by filter: its card, its Confirm and its Undo, as a person meets them."""

from collections.abc import Callable, Iterator

import httpx2

from myapp.data.operations.bulk.schemas import MAX_CHANGED
from tests.support.chat import parse_events

NAME = "change-by-filter"
# A plain column, a searched one, which is indexed again, and a relation, whose links move.
_EXPRESSIONS = {
    "a number": ("quantity", "quantity + 1"),
    "a text": ("notes", "notes || ' checked'"),
    "a link": ("customer", "'Customer 1'"),
}


def steps(admin: httpx2.Client) -> Iterator[tuple[str, Callable[[], None]]]:
    for name, (field, expression) in _EXPRESSIONS.items():
        change = _Change(admin, field, expression)
        for step in (change.card, change.confirm, change.undo):
            yield f"{NAME}, {name}: {step.__name__}", step


class _Change:
    def __init__(self, admin: httpx2.Client, field: str, expression: str) -> None:
        self._admin, self._id = admin, ""
        self._form = {
            "arg.key": "orders",
            "arg.where": f"code < 'C{MAX_CHANGED:08}'",
            "arg.expect": str(MAX_CHANGED),
            "arg.set.0:key": field,
            "arg.set.0": expression,
            "run": "1",
        }

    def card(self) -> None:
        self._expect(
            "proposed", self._admin.post("/chat/tools/monark_update_records", data=self._form)
        )

    def confirm(self) -> None:
        self._expect("succeeded", self._admin.post(f"/chat/calls/{self._id}/confirm", json={}))

    def undo(self) -> None:
        self._admin.post("/account/changes/undo", json={"changes": [self._id]}).raise_for_status()

    def _expect(self, status: str, answer: httpx2.Response) -> None:
        *_, call = (data for name, data in parse_events(answer.text) if name == "tool")
        if call["status"] != status:
            raise RuntimeError(f"The change is {call['status']}, not {status}.")
        self._id = call["id"]
