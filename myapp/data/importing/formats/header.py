"""Finding the row of column names, under whatever title or export details stand above it."""

import re
from collections.abc import Callable, Sequence
from statistics import median_high

from myapp.data.importing.formats.cells import Cell, Row, cell_text, is_blank
from myapp.data.importing.tallies import is_date, is_number

SAMPLE_ROWS = 100
_MAX_ROWS_ABOVE = 30
_VALUE = re.compile(r"[-+$€£(]*\d[\d\s.,:/T-]*|\S+@\S+\.\w+")
UNIT = re.compile(
    r"\(.{1,12}\)|\[.{1,12}\]|[-$€£¥₹%]|°[CF]?|USD|EUR|GBP|pcs|min|days|(mm|cm|km|m|kg|g|l|h|s)(/\w)?"
)
_AMOUNT = re.compile(r"^[-−(]|[$€£¥₹]|[.,]\d\d$")
_MIN_ROWS_OF_VALUES = 2
_EXPORT_DETAIL = re.compile(r"# [\w ]{1,40}: ")


def header_position(rows: Sequence[Row]) -> int:
    """The place of the header among a file's first rows."""
    cells = [row for _, row in rows]
    usual_extent = median_high(map(extent, cells))
    is_wide = median_high(map(len, cells)) > 1 and sum(_filled(row) > 1 for row in cells) > 1
    is_wide = is_wide or (len(cells[0]) == 1 and all(len(row) > 1 for row in cells[1:]))

    def stands_above(row: Sequence[Cell]) -> bool:
        filled = _filled(row)
        if filled == 1:
            return is_wide or bool(_EXPORT_DETAIL.match(cell_text(row[0])))
        return filled * 2 <= usual_extent or (filled == 2 and extent(row) < usual_extent)

    above = cells[:_MAX_ROWS_ABOVE]
    position = next((n for n, row in enumerate(above) if not stands_above(row)), 0)
    # A sparse header must not lose its place to the first record. Years can be names, though.
    values = [cell for cell in cells[position] if looks_like_a_value(cell)]
    if position and values and not all(map(_is_period, values)):
        return position - 1
    # Under a title or a row of groups that is as wide as the table. Such a row is no record.
    below = cells[position + 1 :]
    if below and len(below[0]) > 1 and _columns_named_by_first(below) == len(below[0]):
        return position + 1
    return position


def is_record(rows: Sequence[Row]) -> bool:
    """Whether the first is one: it has a date above dates, or an amount above numbers."""
    first, below = rows[0][1], [row for _, row in rows[1:]]

    def has_the_like_below(position: int, is_alike: Callable[[str], bool]) -> bool:
        cells = [cell_text(row[position]) for row in below if position < len(row)]
        filled = list(filter(None, cells))
        return sum(map(is_alike, filled)) * 2 > len(filled) or not below

    texts = list(map(cell_text, first))
    # Not just any number: years, and sizes such as 0.5, may well name columns.
    amounts = [n for n, text in enumerate(texts) if _AMOUNT.search(text) and is_number(text)]
    return any(
        is_date(text) and has_the_like_below(n, is_date) for n, text in enumerate(texts)
    ) or any(has_the_like_below(n, is_number) for n in amounts)


def other_header(rows: Sequence[Row]) -> int | None:
    """Given the header and what follows, the number of a row that may as well hold the names."""
    numbers, cells = [number for number, _ in rows], [row for _, row in rows]
    if len(rows) > 2 and numbers[1] - numbers[0] > 1 == numbers[2] - numbers[1] == len(cells[0]):
        return numbers[1]  # One column, whose first line stands apart as a title does.
    return numbers[1] if _columns_named_by_first(cells[1:]) else None


def _columns_named_by_first(rows: Sequence[Sequence[Cell]]) -> int:
    """If the first row could be names: how many of them have only numbers or dates below."""
    names = [cell_text(cell) for cell in rows[0]] if rows else []
    are_words = all(name[:1].isalpha() and not UNIT.fullmatch(name) for name in names)
    if not are_words or len(set(names)) < len(names) or any(map(looks_like_a_value, names)):
        return 0
    columns = (
        [row[n] for row in rows[1:] if n < len(row) and not is_blank(row[n])]
        for n in range(len(names))
    )
    return sum(
        len(column) >= _MIN_ROWS_OF_VALUES and all(map(looks_like_a_value, column))
        for column in columns
    )


def looks_like_a_value(cell: Cell) -> bool:
    return bool(_VALUE.fullmatch(cell_text(cell)[:100]))


def extent(row: Sequence[Cell]) -> int:
    """How many cells it takes to reach the last filled one."""
    return next((n for n in range(len(row), 0, -1) if not is_blank(row[n - 1])), 0)


def _filled(row: Sequence[Cell]) -> int:
    return sum(not is_blank(cell) for cell in row)


def _is_period(cell: Cell) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d(-\d\d)?", cell_text(cell)))
