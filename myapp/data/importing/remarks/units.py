"""A row of units under the header."""

from myapp.data.importing.formats.cells import cell_text, is_blank
from myapp.data.importing.formats.header import UNIT
from myapp.data.importing.formats.table import Batch
from myapp.data.importing.tallies import is_date, is_number


def starts_with_units(first: Batch) -> bool:
    """Nothing but units, each above a number or a date."""
    if len(first.numbers) < 2 or len(first.columns) < 2:
        return False
    pairs = [
        [cell_text(cell) for cell in cells[:2]] for cells in first.columns if not is_blank(cells[0])
    ]
    return bool(pairs) and all(
        UNIT.fullmatch(top) and (is_number(below) or is_date(below)) for top, below in pairs
    )
