"""Reads a spreadsheet's typed columns, in a child process with no app and no database."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, count
from pathlib import Path
from typing import Any, BinaryIO

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge
from myapp.data.importing.converting import converter
from myapp.data.importing.formats import open_table
from myapp.data.importing.formats.cells import Cell, cell_text, is_blank
from myapp.data.importing.formats.table import Table
from myapp.data.importing.planning.plans import Plan, Target
from myapp.data.importing.schemas import Choices, Finding, Reading, Survey
from myapp.data.importing.survey import left_out_notes, survey_table
from myapp.data.importing.typed_columns import Answer, Asked, NeedsImport, TypedColumn, TypedSheet
from myapp.data.model_schemas import FieldSpec
from myapp.data.names import field_key
from myapp.data.operations.field_specs import type_options
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field

_SQL_TYPES = {
    "integer": "BIGINT",
    "decimal": "DECIMAL",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMPTZ",
}
_NO_PLAN = Plan(Choices(model=""), "", None, [], [], None, [])


def _read(asked: Asked) -> TypedSheet:
    actor, path = Actor("assistant", timezone=asked.timezone), Path(asked.path)
    with open_table(path, asked.name, Reading(sheet=asked.sheet), path.parent) as table:
        _check_size(table, asked.max_cells)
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


def _check_size(table: Table, max_cells: int) -> None:
    rows = accumulate(len(batch.numbers) + len(batch.problems) for batch in table.batches())
    if any(so_far * len(table.names) > max_cells for so_far in rows):
        raise NeedsImport(f"It has more than {max_cells:,} cells.")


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


def answer(_file: BinaryIO, asked: dict[str, Any]) -> str:
    return _answer(Asked.model_validate(asked)).model_dump_json()


def _answer(asked: Asked) -> Answer:
    try:
        return Answer(sheet=_read(asked))
    except MemoryError:
        return Answer(refused="too_large")
    except NeedsImport as error:
        return Answer(refused="needs_import", problem=error.message)
    except (Invalid, TooLarge) as error:
        # Only an import's preview can ask which encoding is meant.
        doubt = "encoding" in error.fields
        problem = "Its encoding is not certain." if doubt else error.message
        return Answer(refused="needs_import" if doubt else error.code, problem=problem)
