"""Finding the row of column names, under whatever title or export details stand above it."""

import re
from collections.abc import Sequence
from statistics import median_high

from myapp.data.importing.formats.cells import Cell, Row, cell_text, is_blank

SAMPLE_ROWS = 100
_MAX_ROWS_ABOVE = 30
_VALUE = re.compile(r"[-+$€£(]*\d[\d\s.,:/T-]*|\S+@\S+\.\w+")


def header_position(rows: Sequence[Row]) -> int:
    """The place of the header among a file's first rows."""
    cells = [row for _, row in rows]
    usual_extent = median_high(map(extent, cells))
    is_wide = median_high(map(len, cells)) > 1 and sum(_filled(row) > 1 for row in cells) > 1
    is_wide = is_wide or (len(cells[0]) == 1 and all(len(row) > 1 for row in cells[1:]))

    def stands_above(row: Sequence[Cell]) -> bool:
        filled = _filled(row)
        if filled == 1:
            return is_wide
        return filled * 2 <= usual_extent or (filled == 2 and extent(row) < usual_extent)

    above = cells[:_MAX_ROWS_ABOVE]
    position = next((n for n, row in enumerate(above) if not stands_above(row)), 0)
    # A sparse header must not lose its place to the first record. Years can be names, though.
    values = [cell for cell in cells[position] if looks_like_a_value(cell)]
    if position and values and not all(map(_is_period, values)):
        return position - 1
    return position


def looks_like_a_value(cell: Cell) -> bool:
    return bool(_VALUE.fullmatch(cell_text(cell)[:100]))


def extent(row: Sequence[Cell]) -> int:
    """How many cells it takes to reach the last filled one."""
    return next((n for n in range(len(row), 0, -1) if not is_blank(row[n - 1])), 0)


def _filled(row: Sequence[Cell]) -> int:
    return sum(not is_blank(cell) for cell in row)


def _is_period(cell: Cell) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d(-\d\d)?", cell_text(cell)))
