"""Finding the copies that other areas hold of what is erased. They are known by its id."""

import re
from collections import defaultdict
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
    """A pattern for each kind of id reads a text once, where LIKE would read it for each trace."""
    endings = defaultdict(list)
    for trace in traces:
        kind, separator, rest = trace.rpartition("_")
        endings[re.escape(kind + separator)].append(re.escape(rest))
    patterns = [f"{start}(?:{'|'.join(ends)})" for start, ends in endings.items()]
    return or_(*(cast(column, Text).regexp_match(one) for column in columns for one in patterns))
