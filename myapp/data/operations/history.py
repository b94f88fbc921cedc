"""A record's past: listing it, going back to it, and edits made from an earlier version."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Row, select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, NotFound
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.data import changes
from myapp.data.access import ModelAccess, access_record
from myapp.data.operations.conversion import CONVERTED, converter
from myapp.data.operations.writes import delete_record, restore_record, update_record
from myapp.data.permissions import READ, WRITE, Action
from myapp.data.presenting import labels_for, shown_value
from myapp.data.schemas import Record
from myapp.data.types.base import Field, Stored


class Reverted(Record):
    # The labels of fields left as they are, since their value then does not fit their type now.
    kept: list[str]


@requires(READ)
def record_history(actor: Actor, record: str, page: PageArguments) -> Slice[Activity]:
    """Newest first. Pass the entries through `previews.describe` before showing them."""
    access_record(actor, record, "read", in_trash=None)
    return paginate(select(Activity).filter_by(subject_id=record), page, Activity.id)


@requires(WRITE)
@transaction()
def save_edits(actor: Actor, record: str, data: Mapping[str, Any], *, seen_version: int) -> Record:
    """Save the fields that someone edited. Only a change meanwhile to the same field is a conflict."""
    access, row = access_record(actor, record, "write")
    if row.version != seen_version:
        mine = changes.changed_values(access, row, data, None)
        theirs = _values_at(access, record, seen_version)
        problem = "Someone else changed this meanwhile. Save again to replace their value."
        if clashes := {
            f"data.{access.model.by_column[name].key}": problem for name in mine if name in theirs
        }:
            raise Conflict("Someone else changed the same field meanwhile.", fields=clashes)
    return update_record(actor, {"id": record, "data": data})


@requires(WRITE, READ)
@transaction()
def revert_record(actor: Actor, record: str, version: int) -> Reverted:
    """Give the fields that the actor can see the values that they had at a version."""
    access, row = access_record(actor, record, "write")
    if not 1 <= version <= row.version:
        raise NotFound(f"This record has no version {version}.")
    visible = {"slug", *(field.column for field in access.fields)}
    earlier = {k: v for k, v in _values_at(access, record, version).items() if k in visible}
    fitting = {k: v for k, v in earlier.items() if not isinstance(v, ValueError)}
    reverted = _write_back(actor, access, record, fitting)
    kept = [access.model.by_column[name].label for name in earlier if name not in fitting]
    return Reverted(**dict(reverted), kept=kept)


@transaction()
def undo(actor: Actor, entry: Entry) -> None:
    """Reverse one entry, unless that would overwrite a later change."""
    if entry.action == "record.erased":
        raise Conflict("The record was erased, which cannot be undone.")
    needed: Action = "write" if entry.action == "record.updated" else "delete"
    access, row = access_record(actor, entry.subject_id, needed, in_trash=None)
    if entry.action == "record.deleted":
        if row.deleted_at is None:
            raise Conflict("The record has been restored already.")
        restore_record(actor, {"id": entry.subject_id})
    elif row.deleted_at is not None:
        raise Conflict("The record has been deleted since.")
    elif entry.action == "record.updated":
        _check_unchanged(access, row, entry.after or {})
        _write_back(actor, access, entry.subject_id, entry.before or {})
    else:
        blank = dict.fromkeys(changes.values_of(access, row))
        _check_unchanged(access, row, blank | (entry.after or {}))
        delete_record(actor, {"id": entry.subject_id})


def _check_unchanged(access: ModelAccess, row: Row[Any], expected: Mapping[str, Any]) -> None:
    for name, stored in expected.items():
        field = access.model.by_column.get(name)
        if row._mapping[name] != stored or (field and field.archived):
            label = field.label if field else name.capitalize()
            raise Conflict(f"{label} has been changed since, and undoing would overwrite that.")


def _values_at(access: ModelAccess, record: str, version: int) -> dict[str, Any]:
    """What the columns that have changed since a version held at that version.

    A field whose type has changed since has a new column. That gets the old value converted, or the
    `ValueError` that says why there is none.
    """
    updates = select(Activity).filter_by(subject_id=record, action="record.updated")
    conversions = select(Activity).filter_by(subject_id=str(access.model.id), action=CONVERTED)
    entries = [
        *db.session.scalars(updates.where(Activity.version > version)),
        *db.session.scalars(conversions),
    ]
    values: dict[str, Any] = {}
    for entry in sorted(entries, key=lambda entry: entry.id):
        before = entry.before or {}
        if entry.action != CONVERTED:
            values = before | values
        elif (columns := before.get("columns")) and columns[0] in values:
            old, new = (access.model.by_column[column] for column in columns)
            values[new.column] = _converted(access, old, new, values[old.column])
    return values


def _converted(access: ModelAccess, old: Field, new: Field, stored: Stored) -> Any:
    if stored is None or isinstance(stored, ValueError):
        return stored
    converted = converter(access, old, new)(stored)
    return ValueError("It names something out of sight.") if converted is None else converted


def _write_back(
    actor: Actor, access: ModelAccess, record: str, stored: Mapping[str, Any]
) -> Record:
    """Through the usual update, so that today's rules and permissions hold."""
    if "roles" in stored:
        raise Conflict("Who may see a record is changed on its page.")
    arguments: dict[str, Any] = {"id": record, "data": {}}
    for name, value in stored.items():
        if name == "slug":
            arguments["slug"] = value or ""
        else:
            field = access.model.by_column[name]
            arguments["data"][field.key] = shown_value(
                field, value, labels_for(access, field, [value])
            )
    return update_record(actor, arguments)
