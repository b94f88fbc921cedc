"""Rows that are about a table, not part of it: units under the header, totals at the end."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import get_args

from myapp.core.search.terms import fold
from myapp.data.importing.formats.cells import Cell, cell_text, is_blank
from myapp.data.importing.formats.header import UNIT
from myapp.data.importing.formats.table import Batch, Table
from myapp.data.importing.tallies import is_date, is_number
from myapp.data.parsing.notation import DecimalMark, parse_number

_TOTALS_LABEL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt(summe)?|somme|totale|totaal|suma|итого|合计|合計|总计)\s*:?"
)


def starts_with_units(first: Batch) -> bool:
    """Nothing but units, each above a number or a date."""
    pairs = [
        [cell_text(cell) for cell in cells[:2]] for cells in first.columns if not is_blank(cells[0])
    ]
    return (
        len(first.numbers) > 1
        and len(first.columns) > 1
        and bool(pairs)
        and all(
            UNIT.fullmatch(top) and (is_number(below) or is_date(below)) for top, below in pairs
        )
    )


def ends_with_totals_label(last: Batch) -> bool:
    filled = [cell_text(cells[-1]) for cells in last.columns if not is_blank(cells[-1])]
    words = [text for text in filled if not is_number(text)]
    return len(filled) > len(words) == 1 and bool(_TOTALS_LABEL.fullmatch(fold(words[0]).strip()))


def last_row_adds_up(table: Table, last: Batch) -> bool:
    """A company may be called Total, so only a sum proves it."""
    rests = {
        (position, mark): total
        for position, cells in enumerate(last.columns)
        for mark in get_args(DecimalMark)
        if (total := _amount(cells[-1], mark))
    }
    for batch in table.batches(without=last.numbers[-1:]):
        for position, mark in rests:
            rests[position, mark] -= sum(_amount(cell, mark) for cell in batch.columns[position])
    return any(abs(rest) < Decimal("1e-6") for rest in rests.values())


def _amount(cell: Cell, mark: DecimalMark) -> Decimal:
    with suppress(ValueError):
        return parse_number(cell_text(cell), "." if isinstance(cell, Decimal) else mark)
    return Decimal(0)
