"""Stores the rows of a range as a set, so that other writers do not wait long."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound
from myapp.data import changes
from myapp.data.access import ModelAccess, access_record, access_to
from myapp.data.operations.history import check_not_overwriting
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.set_changes import change_many, create_many, numbered_rows
from myapp.data.storage.look_ups import SINGLE_LOOK_UPS, RecordFinder
from myapp.data.storage.store import Columns
from myapp.data.types.base import Context

_REFUSALS = (Conflict, Forbidden, Invalid, NotFound)

# By the row's place, why it was refused: by field key, or under "" for the row as a whole.
Refused = dict[int, dict[str, str]]


@dataclass(frozen=True)
class RowWrite:
    data: Mapping[str, Any]
    # None for a new record.
    id: str | None
    seen_version: int


class _ManyLookUps(ModelAccess):
    """Reads the titles that links are pasted by once, and not once for each row."""

    @cached_property
    def context(self) -> Context:
        finder = RecordFinder(after=SINGLE_LOOK_UPS)
        return replace(access_to(self.actor, self.model).context, rows_with=finder.rows_with)


def write_rows(
    actor: Actor, access: ModelAccess, rows: Sequence[RowWrite], *, only_check: bool
) -> Refused:
    """The caller rolls back if any is refused, or if it only wanted them checked."""
    named = (split_record_id(row.id) for row in rows if row.id)
    writable = {
        record_id(access.model.id, number): old
        for number, old in numbered_rows(access, [parts[1] for parts in named if parts]).items()
        if old["may_write"] and old["deleted_at"] is None
    }
    edits, new, parsing = [], [], _ManyLookUps(access.actor, access.model)

    def prepare(row: RowWrite) -> None:
        if not row.id:
            new.append(changes.new_values(parsing, row.data, None))
            return
        old = writable.get(row.id) or dict(access_record(actor, row.id, "write")[1]._mapping)
        if values := _changed(parsing, old, row):
            edits.append((old, values))

    @transaction()
    def write_one(row: RowWrite) -> None:
        if row.id:
            _, old = access_record(actor, row.id, "write")
            changes.change(actor, access, old, _changed(access, old._mapping, row))
        else:
            changes.create(actor, access, changes.new_values(access, row.data, None))

    refused = _each(rows, prepare)
    # A link by title may mean a record that an earlier row names.
    to_itself = {field.key for field in access.model.fields if field.target == access.model.id}
    if not any(to_itself.intersection(problems) for problems in refused.values()):
        if refused or only_check:
            return refused
        with suppress(*_REFUSALS), transaction():
            change_many(actor, access, edits)
            create_many(actor, access, new)
            return {}
    return _each(rows, write_one)  # It finds every row at fault.


def _changed(access: ModelAccess, old: Mapping[Any, Any], row: RowWrite) -> Columns:
    values = changes.changed_values(access, old, row.data, None)
    check_not_overwriting(access, old, values, row.seen_version)
    return values


def _each(rows: Sequence[RowWrite], attempt: Callable[[RowWrite], None]) -> Refused:
    refused = {}
    for place, row in enumerate(rows):
        try:
            attempt(row)
        except _REFUSALS as error:
            by_key = {name.removeprefix("data."): why for name, why in error.fields.items()}
            refused[place] = by_key or {"": error.message}
    return refused
