"""Finding the copies that other areas hold of what is erased. They are known by its id."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, or_

from myapp.core.audit.activity import Entry

# By action, the text that a copy has in it.
_TRACES = {
    "record.erased": "{}",
    "model.erased": "rec_{}_",
    "form.submission_erased": "{}",
    "page.erased": "{}",
}
_TRACES_AT_ONCE = 200


def erased_traces(entries: Sequence[Entry]) -> Iterator[list[str]]:
    """In batches that fit one query. Most entries erase nothing, and give none."""
    traces = [
        _TRACES[entry.action].format(subject)
        for entry in entries
        if entry.action in _TRACES
        # Pages go with everything under them, and their entry lists it all.
        for subject in (entry.before or {}).get("ids", [entry.subject_id])
    ]
    for start in range(0, len(traces), _TRACES_AT_ONCE):
        yield traces[start : start + _TRACES_AT_ONCE]


def has_trace(traces: Sequence[str], *columns: Any) -> ColumnElement[bool]:
    texts = [cast(column, Text) for column in columns]
    return or_(*(text.contains(trace, autoescape=True) for text in texts for trace in traces))
