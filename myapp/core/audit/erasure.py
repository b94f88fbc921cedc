"""Finding the copies that other areas hold of what is erased. They are known by its id."""

from collections.abc import Sequence
from typing import Any

from blinker import Signal
from sqlalchemy import ColumnElement, Text, cast, or_

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry, recorded
from myapp.core.registry import registry

_TRACES_AT_ONCE = 200

# Sent inside the eraser's transaction, as `(actor, traces=[str])`, in batches that fit one query.
erased = Signal()


@recorded.connect
def _announce_erasures(actor: Actor, entries: Sequence[Entry]) -> None:
    erasures = registry().erasures
    found = (
        trace
        for entry in entries
        for action, traces_of in erasures
        if action == entry.action
        for trace in traces_of(entry)
    )
    traces = list(dict.fromkeys(found))
    for start in range(0, len(traces), _TRACES_AT_ONCE):
        erased.send(actor, traces=traces[start : start + _TRACES_AT_ONCE])


def has_trace(traces: Sequence[str], *columns: Any) -> ColumnElement[bool]:
    texts = [cast(column, Text) for column in columns]
    return or_(*(text.contains(trace, autoescape=True) for text in texts for trace in traces))
