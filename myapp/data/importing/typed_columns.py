"""A spreadsheet's columns with the types that an import would give them, for a question in SQL."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.files import StoredFile
from myapp.data.importing.converting import converter
from myapp.data.importing.formats import open_table
from myapp.data.importing.formats.cells import Cell, cell_text, is_blank
from myapp.data.importing.formats.table import Table
from myapp.data.importing.planning.plans import Plan, Target
from myapp.data.importing.schemas import Choices, Finding, Reading, Survey
from myapp.data.importing.survey import left_out_notes, survey_table
from myapp.data.names import field_key
from myapp.data.operations.field_specs import type_options
from myapp.data.schemas import FieldSpec
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field

MAX_CELLS = 1_000_000

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SQL_TYPES = {
    "integer": "BIGINT",
    "decimal": "DECIMAL",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMPTZ",
}
_NO_PLAN = Plan(Choices(model=""), "", None, [], [], None, [])


class TooManyCells(TooLarge):
    pass


@dataclass(frozen=True)
class TypedColumn:
    name: str
    sql_type: str
    # As text that casts to that type.
    values: list[str | None]


@dataclass(frozen=True)
class TypedSheet:
    survey: Survey
    columns: list[TypedColumn]
    # What was left out, or read in a way that may surprise.
    notes: list[str]

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)


def is_spreadsheet(file: StoredFile) -> bool:
    return file.name.lower().endswith(_SUFFIXES)


def read_sheet(actor: Actor, file: StoredFile, sheet: str | None = None) -> TypedSheet:
    with open_table(file.existing_path(), file.name, Reading(sheet=sheet)) as table:
        _check_size(table, file)
        survey = survey_table(table, lambda _stage, _fraction: None)
        cells: dict[str, list[Cell]] = {name: [] for name in table.names}
        misfits = []
        for batch in table.batches(without={one.row for one in survey.left_out}):
            misfits += batch.problems
            for name, column in zip(table.names, batch.columns, strict=True):
                cells[name] += column
    notes = [*survey.notes, *left_out_notes(survey)]
    if misfits:
        notes.append(f"{len(misfits):,} rows do not fit the header, and are left out. {misfits[0]}")
    columns: dict[str, TypedColumn] = {}
    for found in survey.columns:
        stem = field_key(found.name) or "column"
        name = next(
            one for n in count(1) if (one := f"{stem}_{n}" if n > 1 else stem) not in columns
        )
        if typed := _typed(actor, survey, found, name, cells[found.name]):
            columns[name] = typed
            continue
        if found.type in _SQL_TYPES:
            notes.append(f"{name} is text, because some of its values can be read in two ways.")
        texts = [None if is_blank(cell) else cell_text(cell) for cell in cells[found.name]]
        columns[name] = TypedColumn(name, "VARCHAR", texts)
    return TypedSheet(survey, list(columns.values()), notes)


def _check_size(table: Table, file: StoredFile) -> None:
    cells = 0
    for batch in table.batches():
        if (
            cells := cells + (len(batch.numbers) + len(batch.problems)) * len(table.names)
        ) > MAX_CELLS:
            raise TooManyCells(
                f"{quoted(file.name)} has more than {MAX_CELLS:,} cells. Import it, and query that."
            )


def _typed(
    actor: Actor, survey: Survey, found: Finding, name: str, cells: Sequence[Cell]
) -> TypedColumn | None:
    """None for text, and where a type would take a guess, as 03/04/2026 does."""
    if found.type not in _SQL_TYPES:
        return None
    kind, settings = FIELD_TYPES[found.type], dict[str, object](key="value", type=found.type)
    if kind.has_currency:
        places = {"decimals": found.decimals, "percent": found.percent}
        settings |= {"currency": found.currency} if found.currency else places
    with suppress(Invalid, ValueError):
        field = Field("value", name, kind, type_options(FieldSpec.parse(settings), {}))
        convert = converter(actor, survey, _NO_PLAN, Target(found, field))
        stored = (None if is_blank(cell) else convert(cell) for cell in cells)
        values = [None if one is None else str(kind.show(field, one, {})) for one in stored]
        width = f"(38, {kind.digits(field)})" if kind.has_currency else ""
        return TypedColumn(name, _SQL_TYPES[found.type] + width, values)
    return None
