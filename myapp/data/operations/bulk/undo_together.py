"""Reverses many updates as a set. `undo` stays the judge of any that is in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, known_model
from myapp.data.operations.earlier_values import ERASURES, check_value
from myapp.data.set_changes import change_many, ids_in, numbered_rows
from myapp.data.types.base import Stored


@transaction()
def undo_together(actor: Actor, entries: Sequence[Entry]) -> list[Entry]:
    """Takes entries of one action, each of another record, and returns those that it left."""
    if entries[0].action != "record.updated":
        return list(entries)
    left = []
    for model_id, group in groupby(entries, lambda entry: entry.subject_id.split("_")[1]):
        if model := known_model(actor, int(model_id)):
            left += _undo_updates(actor, access_to(actor, catalog.locked(model)), list(group))
        else:
            left += group
    return left


def _undo_updates(actor: Actor, access: ModelAccess, entries: Sequence[Entry]) -> list[Entry]:
    earlier: dict[str, set[Stored]] = defaultdict(set)
    for entry in entries:
        for column, stored in (entry.before or {}).items():
            earlier[column].add(stored)
    live = {"slug", *(field.column for field in access.model.fields)}
    if not earlier.keys() <= live:
        return list(entries)
    numbers = [int(entry.subject_id[-16:], 16) for entry in entries]
    rows, erased = numbered_rows(access, numbers, earlier.keys()), _erased_targets(access, earlier)
    is_allowed = cache(partial(_is_allowed, access, erased))
    edits, left = [], []
    for number, entry in zip(numbers, entries, strict=True):
        row, before, after = rows.get(number), entry.before, entry.after
        if (
            row
            and before
            and after
            and row["may_write"]
            and row["deleted_at"] is None
            and after.items() <= row.items()
            and all(map(is_allowed, before, before.values()))
        ):
            edits.append((row, before))
        else:
            left.append(entry)
    change_many(actor, access, edits[::-1])
    return left


def _is_allowed(access: ModelAccess, erased: set[str], column: str, stored: Stored) -> bool:
    if (field := access.model.by_column.get(column)) is None:
        return True
    try:
        check_value(access, field, stored)
    except DomainError:
        return False
    return not (erased and field.target and erased & {str(field.target), *ids_in(field, [stored])})


def _erased_targets(access: ModelAccess, earlier: dict[str, set[Stored]]) -> set[str]:
    """Of the records that links would return to, and of their models."""
    targets: set[str] = set()
    for field in access.model.fields:
        if field.target and field.column in earlier:
            targets |= {str(field.target), *ids_in(field, earlier[field.column])}
    erasures = select(Activity.subject_id).where(
        among(Activity.subject_id.expression, targets), Activity.action.in_(ERASURES)
    )
    return set(db.session.scalars(erasures)) if targets else set()
