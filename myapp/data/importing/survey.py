"""The first pass over a file: how many rows it has, and what each column holds."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import get_args

from myapp.core.errors import Invalid, choices, quoted
from myapp.core.search import fold
from myapp.data.importing.formats.cells import Cell, cell_text, is_blank
from myapp.data.importing.formats.table import Batch, Table
from myapp.data.importing.inference import Profile
from myapp.data.importing.schemas import Progress, Survey
from myapp.data.importing.tallies import is_number
from myapp.data.notation import DecimalMark, parse_number

_TOTALS_LABEL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt(summe)?|somme|totale|totaal|suma|итого|合计|合計|总计)\s*:?"
)


def survey_table(table: Table, progress: Progress) -> Survey:
    source, notes = table.source, list(table.notes)
    profiles, rows, last = _profiles(table, progress, None)
    totals_row = None
    if last and _is_labelled_totals(last):
        if rows > 2 and _adds_up(table, last):
            totals_row = last.numbers[-1]
            profiles, rows, _ = _profiles(table, progress, totals_row)
            notes.append(f"Row {totals_row} holds the totals of the others, so it is left out.")
        else:
            notes.append(f"Row {last.numbers[-1]} may be a row of totals. It is read as a record.")
    if others := [name for name in source.sheets if name != table.reading.sheet]:
        notes.append(
            f"Only the sheet {quoted(table.reading.sheet)} is read, not {choices(others)}."
        )
    # A column with no name and no values is only a separator at the end of each line.
    kept = [p for n, p in enumerate(profiles) if p.count or n not in table.unnamed]
    if not kept:
        raise Invalid("The file has no columns.")
    return Survey(
        format=source.format,
        reading=table.reading,
        sheets=list(source.sheets),
        rows=rows,
        columns=[profile.finding() for profile in kept],
        totals_row=totals_row,
        notes=notes,
    )


def _profiles(
    table: Table, progress: Progress, without_row: int | None
) -> tuple[list[Profile], int, Batch | None]:
    profiles = [Profile(name, marks_numbers=table.source.marks_numbers) for name in table.names]
    rows, last = 0, None
    for batch in table.batches(without_row=without_row):
        rows += len(batch.numbers) + len(batch.problems)
        for profile, cells in zip(profiles, batch.columns, strict=True):
            profile.add(batch.numbers, cells)
        last = batch if batch.numbers else last
        progress("Reading", table.source.fraction_read())
    return profiles, rows, last


def _is_labelled_totals(last: Batch) -> bool:
    filled = [cell_text(cells[-1]) for cells in last.columns if not is_blank(cells[-1])]
    words = [text for text in filled if not is_number(text)]
    return len(filled) > len(words) == 1 and bool(_TOTALS_LABEL.fullmatch(fold(words[0]).strip()))


def _adds_up(table: Table, last: Batch) -> bool:
    """A company may be called Total, so only a sum proves it."""
    rests = {
        (position, mark): total
        for position, cells in enumerate(last.columns)
        for mark in get_args(DecimalMark)
        if (total := _amount(cells[-1], mark))
    }
    for batch in table.batches(without_row=last.numbers[-1]):
        for position, mark in rests:
            rests[position, mark] -= sum(_amount(cell, mark) for cell in batch.columns[position])
    return any(abs(rest) < Decimal("1e-6") for rest in rests.values())


def _amount(cell: Cell, mark: DecimalMark) -> Decimal:
    with suppress(ValueError):
        return parse_number(cell_text(cell), "." if isinstance(cell, Decimal) else mark)
    return Decimal(0)
