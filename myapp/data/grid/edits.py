"""Writing a range of cells: a paste, a fill, a clearing or a new row. All of it, or nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import func, select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Invalid, NotFound, TooLarge
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.util.ids import digest
from myapp.core.util.wording import for_people
from myapp.data import changes
from myapp.data.access import ModelAccess, access_model, access_record
from myapp.data.grid.cell_text import pasted_value
from myapp.data.grid.columns import is_derived, why_read_only
from myapp.data.grid.writing import RowWrite, write_rows
from myapp.data.permissions import READ, READ_SCHEMA, WRITE
from myapp.data.presenting import presenter_for
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field

MAX_ROWS = 1000
MAX_CELLS = 20_000


class EditedRow(Input):
    # None for a new record.
    id: str | None = None
    # The version that the person had on screen.
    version: int = 0
    # One text for each field. A fill has none.
    cells: list[str] = []


class RangeEdit(Input):
    # Made up by the page, so that sending an edit again after a lost answer does not repeat it.
    token: str
    fields: list[str]
    rows: list[EditedRow]
    # The record whose values a fill copies.
    source: str | None = None
    # What new records get beside their cells: the link to the record whose page they are added on.
    preset: dict[str, str] = {}
    # Its one new row has been edited since it was sent, perhaps with success, under this token.
    amends: bool = False


@dataclass(frozen=True)
class Edited:
    # For Undo. None if every cell held its value already.
    change: str | None
    created: list[str]
    # The labels of the columns that were passed over, such as formulas.
    skipped: list[str]


@requires(READ_SCHEMA, READ, WRITE)
@transaction()
def edit_range(actor: Actor, key: str, edit: RangeEdit) -> Edited:
    """A refusal names every cell at fault as `row.column`, and a whole row by its number alone."""
    access = access_model(actor, key, "write")
    access.require("read")
    _check(access, edit)
    fields = [access.path(name, "fields") for name in edit.fields]
    skipped = [field.label for field in fields if is_derived(field)]
    if fields and len(skipped) == len(fields):
        raise Invalid(f"Nothing was changed. {why_read_only(access, fields[0])}")
    change = f"chg_{digest(f'{actor.me} {edit.token}')[:21]}"
    lock(f"change:{change}")
    earlier = _made(change, skipped)
    if earlier.change and not (edit.amends and len(earlier.created) == len(edit.rows) == 1):
        return earlier
    source = _values_of(access, edit.source, fields) if edit.source else None
    rows, unread = [], []
    for row in edit.rows:
        data, problems = _row_values(access, fields, row, source)
        rows.append(RowWrite(data if row.id else edit.preset | data, row.id, row.version))
        unread.append(problems)
    if earlier.change:
        rows = [_amendment(access, fields, rows[0], earlier)]
    refused = write_rows(replace(actor, change_id=change), access, rows, only_check=any(unread))
    if refused or any(unread):
        by_row = (refused.get(number, {}) | problems for number, problems in enumerate(unread))
        raise Invalid("Nothing was changed.", fields=_by_cell(access, fields, by_row))
    return _made(change, skipped)


def change_that_made(actor: Actor, record: str, version: int) -> str | None:
    """For Undo, if that version of the record is the actor's own work."""
    made = select(Activity.change_id).filter_by(subject_id=record, version=version)
    return db.session.scalar(made.filter_by(user_id=actor.me, channel=actor.channel).limit(1))


def _check(access: ModelAccess, edit: RangeEdit) -> None:
    if len(edit.rows) > MAX_ROWS or len(edit.rows) * len(edit.fields) > MAX_CELLS:
        raise TooLarge(
            f"At most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells can be changed at once. "
            "For more, import a file."
        )
    width = 0 if edit.source else len(edit.fields)
    if any(len(row.cells) != width for row in edit.rows):
        raise Invalid.at("rows", "Each row needs one cell for each field.")
    records = [row.id for row in edit.rows if row.id]
    if len(set(records)) < len(records):
        raise Invalid.at("rows", "A record is given twice.")
    for record in filter(None, (edit.source, *records)):
        if (split_record_id(record) or (0, 0))[0] != access.model.id:
            raise NotFound(f"There is no such record in {access.model.name}.")


def _made(change: str, skipped: list[str]) -> Edited:
    logged = select(Activity.action, Activity.subject_id).filter_by(change_id=change)
    entries = db.session.execute(logged.filter_by(subject_type=changes.RECORD)).all()
    created = sorted(record for action, record in entries if action == "record.created")
    return Edited(change if entries else None, created, skipped)


def _values_of(access: ModelAccess, record: str, fields: Sequence[Field]) -> Mapping[str, Any]:
    """As shown, so that a link is copied by its id, and a time to the microsecond."""
    _, row = access_record(access.actor, record, "read")
    values: Mapping[str, Any] = presenter_for(access, tuple(fields)).record(row._mapping)["data"]
    return values


def _row_values(
    access: ModelAccess, fields: Sequence[Field], row: EditedRow, source: Mapping[str, Any] | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """By key, the values to write, and why the other cells have none."""
    data, problems = {}, {}
    for place, field in enumerate(fields):
        if is_derived(field):
            continue
        if not (row.id or source or row.cells[place].strip()):
            continue  # A new record gets the field's default.
        try:
            if reason := why_read_only(access, field):
                raise ValueError(reason)
            if source is None:
                data[field.key] = pasted_value(field, row.cells[place], access.actor.formats)
            elif field.type.is_file and source[field.key]:
                raise ValueError("A file belongs to one record, and cannot be filled down.")
            else:
                data[field.key] = source[field.key]
        except ValueError as error:
            problems[field.key] = str(error)
    return data, problems


def _amendment(
    access: ModelAccess, fields: Sequence[Field], row: RowWrite, made: Edited
) -> RowWrite:
    """Makes the record what it would be, had it been created from this row."""
    (record,) = made.created
    own = select(func.max(Activity.version)).filter_by(change_id=made.change, subject_id=record)
    defaults = {field.key: field.default for field in fields if not why_read_only(access, field)}
    return RowWrite({**defaults, **row.data}, record, db.session.scalar(own) or 0)


def _by_cell(
    access: ModelAccess, fields: Sequence[Field], by_row: Iterable[Mapping[str, str]]
) -> dict[str, str]:
    columns, cells = {field.key: place for place, field in enumerate(fields)}, dict[str, str]()
    for number, problems in enumerate(by_row):
        for name, problem in problems.items():
            if name not in columns and (field := access.model.find_field(name)):
                problem = f"{field.label}: {problem}"
            place = f"{number}.{columns[name]}" if name in columns else str(number)
            cells[place] = f"{cells.get(place, '')} {for_people(problem)}".strip()
    return cells
