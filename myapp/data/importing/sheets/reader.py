"""A program that copies one sheet of the workbook on standard input to standard output.

The library holds a whole sheet as a grid, and a small file can spread or unpack to more than the
memory there is. In a process of its own that ends at a limit, and the memory goes back afterwards.
It writes a pickle for each numbered row, then one about the whole, then that one's length.
"""

import io
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from myapp.core.children import limit_self
from myapp.data.importing.sheets.binary import xls_markup, xlsb_markup
from myapp.data.importing.sheets.markup import RowMarkup, Span, ods_markup, xlsx_markup

# Exit statuses, which `workbook` knows too. They are given at once, since output may be stuck.
TOO_LARGE, OS_ERROR = 3, 100


def copy_sheet(kind: str, wanted: str) -> None:
    content = io.BytesIO(sys.stdin.buffer.read())
    with CalamineWorkbook.from_filelike(content) as book:
        worksheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        worksheets.sort(key=lambda one: one.visible != SheetVisibleEnum.Visible)
        names = [one.name for one in worksheets]
        fitting = [name for name in names if (wanted or name).casefold() == name.casefold()]
        sheet = _first_table(book, fitting, kind)
    hidden = [one.name for one in worksheets if one.visible != SheetVisibleEnum.Visible]
    about: dict[str, Any] = {"sheets": names, "hidden": hidden, "sheet": sheet and sheet.name}
    if sheet is not None:
        markups = _markup(content, kind, sheet.name)
        about |= _copy_rows(sheet, kind, markups or iter(())) | {"lacks_formats": markups is None}
    sys.stdout.buffer.write(last := pickle.dumps(about))
    sys.stdout.buffer.write(len(last).to_bytes(8))


def _markup(content: io.BytesIO, kind: str, sheet: str) -> Iterator[RowMarkup] | None:
    if kind == "XLS":
        try:
            return iter(list(xls_markup(content.getvalue(), sheet)))
        except Exception:  # xlrd is stricter than the reader of the values, and has no one error.
            return None
    read = {"XLSX": xlsx_markup, "XLSB": xlsb_markup, "ODS": ods_markup}[kind]
    return read(ZipFile(content), sheet)


def _first_table(book: CalamineWorkbook, names: list[str], kind: str) -> CalamineSheet | None:
    narrow = None
    for name in names:
        sheet = book.get_sheet_by_name(
            name, load_merged_cells=kind != "ODS", load_hyperlinks=kind == "XLSX"
        )
        if min(sheet.height, sheet.width) > 1:
            return sheet
        if sheet.height and narrow is None:  # Perhaps only a cover sheet.
            narrow = sheet
    return narrow


def _copy_rows(sheet: CalamineSheet, kind: str, markups: Iterator[RowMarkup]) -> dict[str, Any]:
    """A number with a format goes as a pair, and a row's links beside its values."""
    left, width = sheet.start[1] if sheet.start else 0, sheet.width
    merged = _Merged([] if kind == "ODS" else sheet.merged_cell_ranges, left)
    linked = _links(sheet) if kind == "XLSX" else {}
    formats: dict[tuple[int, str], int] = {}
    totals, link_columns, markup, none = [], set[int](), RowMarkup(0), RowMarkup(0)
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        while markup.number < number:
            markup = next(markups, RowMarkup(sys.maxsize))
        own = markup if markup.number == number else none
        merged.add(own.merged)
        if row.count("") == len(row):
            continue
        values: list[Any] = [value.value if type(value) is CellError else value for value in row]
        for column, code in own.formats.items():
            if 0 <= (place := column - left) < width and type(values[place]) in (float, int):
                values[place], formats[place, code] = (values[place], code), number
        merged.fill(number - 1, values)
        links = {
            column - left: address
            for column, address in (linked.get(number - 1, {}) | own.links).items()
            if 0 <= column - left < width and _says_more(address, values[column - left])
        }
        link_columns.update(links)
        totals += [number] * own.is_total
        pickle.dump((number, values, links), sys.stdout.buffer)
    return {"formats": formats, "totals": totals, "link_columns": sorted(link_columns)}


def _links(sheet: CalamineSheet) -> dict[int, dict[int, str]]:
    links: dict[int, dict[int, str]] = defaultdict(dict)
    last_row, last_column = sheet.end or (0, 0)
    for link in sheet.hyperlinks:
        (top, left), (bottom, right) = link.range
        address = f"{link.target}#{link.location}" if link.location else link.target
        for row in range(top, min(bottom, last_row) + 1) if link.target and address else ():
            links[row] |= dict.fromkeys(range(left, min(right, last_column) + 1), address or "")
    return links


def _says_more(address: str, shown: object) -> bool:
    """Spreadsheets make a link of each web or email address that is typed."""
    text = str(shown).strip().rstrip("/")
    same = (text, f"mailto:{text}", f"http://{text}", f"https://{text}")
    return not address.startswith("#") and address.rstrip("/") not in same


class _Merged:
    """A merged cell's value belongs to each of its rows. Across, it stays in its first column."""

    def __init__(self, spans: list[Span], left: int) -> None:
        self._left = left
        self._starting: dict[int, list[Span]] = defaultdict(list)
        # By column: the last row that it reaches, and its value.
        self._open: dict[int, tuple[int, Any]] = {}
        self.add(spans)

    def add(self, spans: list[Span]) -> None:
        for span in spans:
            if span[1][0] > span[0][0]:
                self._starting[span[0][0]].append(span)

    def fill(self, row: int, values: list[Any]) -> None:
        for place, (last, value) in list(self._open.items()):
            if row > last:
                del self._open[place]
            elif values[place] == "":
                values[place] = value
        for (_, column), (last, _) in self._starting.pop(row, ()):
            if 0 <= (place := column - self._left) < len(values):
                self._open[place] = last, values[place]


if __name__ == "__main__":
    limit_self(int(sys.argv[1]), int(sys.argv[2]))
    try:
        copy_sheet(sys.argv[3], sys.argv[4])
        sys.stdout.flush()
    except MemoryError:
        os._exit(TOO_LARGE)
    except CalamineError as error:  # The library has a limit of its own, and no class for it.
        os._exit(TOO_LARGE if "limit exceeded" in str(error) else 1)
    except OSError as error:
        os._exit(OS_ERROR + error.errno if error.errno else 1)
