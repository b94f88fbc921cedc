"""A program that copies one sheet of the workbook on standard input to standard output.

The library holds a whole sheet as a grid, and a small file can spread or unpack to more than the
memory there is. In a process of its own that ends at a limit, and the memory goes back afterwards.
It writes pickles: the sheets' names with the chosen one, and then each numbered row.
"""

import os
import pickle
import resource
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

# Exit statuses, which `workbook` knows too. They are given at once, since output may be stuck.
TOO_LARGE, OS_ERROR = 3, 100


def copy_sheet(wanted: str) -> None:
    with CalamineWorkbook.from_filelike(sys.stdin.buffer) as book:
        worksheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        worksheets.sort(key=lambda one: one.visible != SheetVisibleEnum.Visible)
        names = [one.name for one in worksheets]
        sheet = _first_table(book, [n for n in names if (wanted or n).casefold() == n.casefold()])
    pickle.dump((names, sheet and sheet.name), sys.stdout.buffer)
    if sheet is None:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            values = [value.value if type(value) is CellError else value for value in row]
            pickle.dump((number, values), sys.stdout.buffer)


def _first_table(book: CalamineWorkbook, names: list[str]) -> CalamineSheet | None:
    narrow = None
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if min(sheet.height, sheet.width) > 1:
            return sheet
        if sheet.height and narrow is None:  # Perhaps only a cover sheet.
            narrow = sheet
    return narrow


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The host's own limit is lower.
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    try:
        copy_sheet(sys.argv[2])
        sys.stdout.flush()
    except MemoryError:
        os._exit(TOO_LARGE)
    except CalamineError as error:  # The library has a limit of its own, and no class for it.
        os._exit(TOO_LARGE if "limit exceeded" in str(error) else 1)
    except OSError as error:
        os._exit(OS_ERROR + error.errno if error.errno else 1)
