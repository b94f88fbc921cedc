"""What a record stored at an earlier point of the activity log, and storing that again.

All of it is on stored values. What a viewer is shown leaves out links to records that are hidden or
in the trash, so writing that back would lose them.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Row, select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.errors import Conflict, Forbidden, quoted
from myapp.data import changes
from myapp.data.access import ModelAccess
from myapp.data.dependents.copies import CONVERTED
from myapp.data.operations.conversion import converter
from myapp.data.permissions import PII
from myapp.data.presenting import shown_value
from myapp.data.storage.store import Columns
from myapp.data.types.base import Field, Stored, parse_value

ERASURES = ("record.erased", "model.erased")


def point_of(record: str, version: int) -> int:
    """The id of the entry that made a version. An import's new record has none, and gets 0."""
    made = select(Activity.id).filter_by(subject_id=record, version=version)
    return db.session.scalar(made.order_by(Activity.id).limit(1)) or 0


def conversions_since(access: ModelAccess, point: int) -> list[tuple[int, Field, Field]]:
    """Each change of type: its point, the field that was archived, and the one that followed."""
    logged = select(Activity.id, Activity.before).filter_by(
        subject_id=str(access.model.id), action=CONVERTED
    )
    fields = access.model.by_column
    return [
        (number, fields[columns[0]], fields[columns[1]])
        for number, before in db.session.execute(logged.where(Activity.id > point))
        if (columns := (before or {}).get("columns"))
    ]


def values_at(access: ModelAccess, record: str, point: int) -> dict[str, Any]:
    """What the columns that have been written since a point held then.

    A field whose type has changed since has a new column. That gets the old value converted, or the
    `ValueError` that says why there is none.
    """
    updates = select(Activity).filter_by(subject_id=record, action="record.updated")
    steps: dict[int, Activity | tuple[Field, Field]] = {
        row.id: row for row in db.session.scalars(updates.where(Activity.id > point))
    }
    if steps:
        steps |= {number: (old, new) for number, old, new in conversions_since(access, point)}
    values: dict[str, Any] = {}
    for _, step in sorted(steps.items()):
        if isinstance(step, Activity):
            values = (step.entry.before or {}) | values
        elif (old := step[0]).column in values:
            values[step[1].column] = _converted(access, old, step[1], values[old.column])
    return values


def write_back(
    actor: Actor, access: ModelAccess, row: Row[Any], earlier: Columns, point: int
) -> Mapping[Any, Any]:
    """Store values from a point again, all or none, if today's rules allow them."""
    differing = {name: stored for name, stored in earlier.items() if stored != row._mapping[name]}
    for name, stored in differing.items():
        if field := access.model.by_column.get(name):
            check_value(access, field, stored)
            _check_not_erased(field, stored, row._mapping[name], point)
    return changes.change(actor, access, row, differing)


def check_value(access: ModelAccess, field: Field, stored: Any) -> None:
    # A merge fills gaps that its caller does not see, and must be theirs to undo.
    if not access.sees(field) and not (stored is None or (field.multiple and field.target)):
        raise Forbidden(f"{field.label} is a personal field, which needs the permission {PII}.")
    if isinstance(stored, ValueError):
        raise Conflict(f"{field.label} has another type now, which its earlier value does not fit.")
    if stored is None and field.required:
        raise Conflict(f"{field.label} is required now, and was empty then.")
    if stored and field.type.is_file and not field.multiple and len(field.type.ids(stored)) > 1:
        raise Conflict(f"{field.label} holds one file now, and had several then.")
    if stored is not None and field.type.has_choices:
        shown = shown_value(field, stored, {})
        try:
            parse_value(field, shown, access.context)
        except ValueError:
            text = field.type.text(field, shown, {}, access.actor.formats)
            raise Conflict(f"{field.label} no longer has the choice {quoted(text)}.") from None


def _check_not_erased(field: Field, earlier: Stored, present: Stored, point: int) -> None:
    """A link that would come back must have a record to lead to, if it had one then."""
    if not field.target or earlier is None:
        return
    returning = set(field.type.ids(earlier)) - set(field.type.ids(present) if present else ())
    erasures = select(Activity.id).where(
        Activity.subject_id.in_([*returning, str(field.target)]),
        Activity.action.in_(ERASURES),
        Activity.id > point,
    )
    if returning and db.session.scalar(erasures.limit(1)):
        raise Conflict(f"{field.label} linked to a record that has been erased since.")


def _converted(access: ModelAccess, old: Field, new: Field, stored: Stored) -> Any:
    if stored is None or isinstance(stored, ValueError):
        return stored
    converted = converter(access, old, new)(stored)
    return ValueError("It has no value of this type.") if converted is None else converted
