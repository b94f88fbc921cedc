"""Comparing a write with its rehearsal, although what it creates gets other ids each time."""

import re
from collections.abc import Sequence
from typing import Any

from myapp.core.audit.activity import Entry
from myapp.core.util import codec
from myapp.core.util.ids import ID_PATTERN, digest
from myapp.data import catalog
from myapp.data.changes import RECORD
from myapp.data.record_ids import split_record_id


class Created:
    """What the writes of one change have created so far, in order."""

    def __init__(self) -> None:
        # Those that a later write can name. A model has a number, and is named by its key.
        self.ids: list[str] = []
        self._places: dict[str, str] = {}

    def add(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.action.endswith(".created") and entry.subject_id not in self._places:
                self._places[entry.subject_id] = f"#{len(self._places)}"
                if re.fullmatch(ID_PATTERN, entry.subject_id):
                    self.ids.append(entry.subject_id)

    def place_of(self, subject_id: str) -> str | None:
        return self._places.get(subject_id)

    def without_ids(self, text: str) -> str:
        if not self.ids:
            return text
        return re.sub(ID_PATTERN, lambda found: self._places.get(found[0], found[0]), text)


def footprint(entries: Sequence[Entry], created: Created) -> str:
    """A digest of what one write finds and leaves. It adds what the write creates to `created`."""
    created.add(entries)
    marks = []
    for entry in entries:
        place = created.place_of(entry.subject_id)
        # Without an earlier state it may be new under another word, as a submission is.
        is_known = entry.before is not None or entry.subject_type == RECORD
        found = place or ([entry.subject_id, entry.before] if is_known else None)
        marks.append([entry.action, found, entry.version, _left(entry)])
    return digest(created.without_ids(codec.dumps(marks)))


def _left(entry: Entry) -> list[Any]:
    """A record's new values, but for formulas, and numbers that a counter gives."""
    parts = split_record_id(entry.subject_id) if entry.subject_type == RECORD else None
    if not (parts and entry.after and (model := catalog.model_by_id(parts[0]))):
        return []
    return [
        [field.key, field.label, value]
        for column, value in entry.after.items()
        if (field := model.by_column.get(column)) and not field.computed
    ]
