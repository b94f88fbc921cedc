"""Finding the copies that other areas hold of what is erased. They are known by its id."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, or_

from myapp.core.audit.activity import Entry
from myapp.core.registry import registry

_TRACES_AT_ONCE = 200


def erased_traces(entries: Sequence[Entry]) -> Iterator[list[str]]:
    """In batches that fit one query. Most entries erase nothing, and give none."""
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
        yield traces[start : start + _TRACES_AT_ONCE]


def has_trace(traces: Sequence[str], *columns: Any) -> ColumnElement[bool]:
    texts = [cast(column, Text) for column in columns]
    return or_(*(text.contains(trace, autoescape=True) for text in texts for trace in traces))
