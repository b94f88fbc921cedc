"""Reverses one entry of a record's history, unless later work would be lost."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Row, Select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, NotFound
from myapp.core.guards import requires
from myapp.data import changes
from myapp.data.access import ModelAccess, access_record, access_to
from myapp.data.catalog import Model
from myapp.data.operations.earlier_values import (
    conversions_since,
    point_of,
    values_at,
    write_back,
)
from myapp.data.permissions import DELETE, WRITE
from myapp.data.presenting import labels_for, shown_value
from myapp.data.query.incoming_links import fields_linking_to, linking_rows
from myapp.data.record_ids import record_id
from myapp.data.types.base import Field
from myapp.data.types.dates import to_micros

# One sentence for whatever stands in the way out of the actor's sight, so that it tells them nothing.
_LATER_WORK = "The record has been changed or used since, and undoing would lose that."


@transaction()
def undo(actor: Actor, entry: Entry) -> None:
    if entry.action == "record.erased":
        raise Conflict("The record was erased, which cannot be undone.")
    reverse = {"record.updated": _undo_update, "record.deleted": _undo_deletion}
    point = point_of(entry.subject_id, entry.version or 0)
    try:
        reverse.get(entry.action, _undo_arrival)(actor, entry, point)
    except NotFound:
        raise NotFound("A record has been erased since, or is no longer open to you.") from None


@requires(WRITE)
def _undo_update(actor: Actor, entry: Entry, point: int) -> None:
    # A merge also moves the links of trashed records and models, and those in archived fields.
    access, row = access_record(actor, entry.subject_id, "write", in_trash=None, of_any_model=True)
    before, after = entry.before or {}, entry.after or {}
    links = {field.column for field in access.model.every_field if field.target}
    if access.model.deleted and not after.keys() <= links:
        raise Conflict("Its model has been deleted since. Restore that first.")
    if row.deleted_at and row.deleted_at > to_micros(db.session.get_one(Activity, point).at):
        _check_not_deleted(row)
    if "roles" in before:
        raise Conflict("Who may see a record is changed on its page.")
    for _, old, new in conversions_since(access, point):
        if old.column in after:
            raise _refusal(access, new, "has another type now. Use Revert in the record's history.")
    for field in access.model.every_field:
        if field.archived and field.column in after.keys() - links:
            raise _refusal(access, field, "has been archived since. Restore it first.")
    _check_unchanged(access, row, after)
    write_back(actor, access, row, before, point)


@requires(DELETE)
def _undo_deletion(actor: Actor, entry: Entry, point: int) -> None:
    access, row = access_record(actor, entry.subject_id, "delete", in_trash=None)
    if row.deleted_at is None:
        raise Conflict("The record has been restored already.")
    _check_unchanged(access, row, values_at(access, entry.subject_id, point))
    changes.restore(actor, access, row)


@requires(DELETE)
def _undo_arrival(actor: Actor, entry: Entry, point: int) -> None:
    """A record that was created or restored goes to the trash, if it is as it was then."""
    access, row = access_record(actor, entry.subject_id, "delete", in_trash=None)
    _check_not_deleted(row)
    _check_unchanged(access, row, values_at(access, entry.subject_id, point))
    is_linked = False
    for source, field in fields_linking_to(access.model.id):
        rows = linking_rows(source, field, [row.id])
        if source.id == access.model.id:
            rows = rows.where(source.table.c.id != row.id)
        if entry.action == "record.restored":
            rows = _linked_since(access, source, field, rows, entry.subject_id, point)
        theirs = access_to(actor, source)
        if theirs.sees(field) and db.session.scalar(rows.where(theirs.visible).limit(1)):
            raise Conflict(
                f"A record in {source.name} has been linked to it since, through {field.label}, "
                "and undoing would leave that empty."
            )
        is_linked = is_linked or db.session.scalar(rows.limit(1)) is not None
    if is_linked:
        raise Conflict(_LATER_WORK)
    changes.move_to_trash(actor, access, row)


def _linked_since(
    access: ModelAccess, source: Model, field: Field, linking: Select[int], target: str, point: int
) -> Select[int]:
    """Narrows the rows that link to a restored record to those that did not when it came back."""
    then, columns = to_micros(db.session.get_one(Activity, point).at), source.table.c
    theirs = access_to(access.actor, source)

    def is_new(number: int) -> bool:
        earlier = values_at(theirs, record_id(source.id, number), point)
        held = earlier.get(field.column)
        holds_target = isinstance(held, str) and target in field.type.ids(held)
        return field.column in earlier and not holds_target

    edited = linking.where(columns.created_at <= then, columns.updated_at > then)
    relinked = list(filter(is_new, db.session.scalars(edited).all()))
    return linking.where((columns.created_at > then) | columns.id.in_(relinked))


def _check_not_deleted(row: Row[Any]) -> None:
    if row.deleted_at is not None:
        raise Conflict("The record has been deleted since.")


def _check_unchanged(access: ModelAccess, row: Row[Any], expected: Mapping[str, Any]) -> None:
    differing = [name for name, stored in expected.items() if row._mapping[name] != stored]
    for field in access.fields if access.may("read") else ():
        if field.column in differing:
            then, now = expected[field.column], row._mapping[field.column]
            if isinstance(then, ValueError) or _looks_different(access, field, then, now):
                raise _refusal(
                    access, field, "has been changed since, and undoing would overwrite that."
                )
    if "slug" in differing:
        raise Conflict("Slug has been changed since, and undoing would overwrite that.")
    # An earlier form of a field is judged by the field that followed it.
    conversions = conversions_since(access, 0) if differing else ()
    if set(differing) - {old.column for _, old, _ in conversions if old.archived}:
        raise Conflict(_LATER_WORK)


def _looks_different(access: ModelAccess, field: Field, then: Any, now: Any) -> bool:
    labels = labels_for(access, field, [then, now])
    return bool(shown_value(field, then, labels) != shown_value(field, now, labels))


def _refusal(access: ModelAccess, field: Field, reason: str) -> Conflict:
    return Conflict(f"{field.label} {reason}" if access.sees(field) else _LATER_WORK)
