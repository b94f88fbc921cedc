"""One sheet of an Excel workbook. Formulas give the values that were saved with them."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import BinaryIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.spreadsheets import XLSX_DIGITS
from myapp.data.importing.formats.cells import Cell, Row, Source, is_blank
from myapp.data.importing.schemas import MAX_MEGABYTES, Reading

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")  # XLSX, and the older XLS.
# The reader holds a sheet as a full grid, from its first value to its last.
MAX_CELLS = 20_000_000

_FILLED_CELL = re.compile(
    rb'[<:]c\s[^<>]{0,99}?\br=["\']([A-Za-z]{1,8})(\d{1,12})[^<>]{0,99}(?<!/)>'
)
_UNREADABLE = (
    "This is not an XLSX workbook that can be read. It may be damaged, or have a password."
)


class Workbook(Source):
    format = "XLSX"
    numbers_in_text = "amounts"

    def __init__(self, file: BinaryIO, reading: Reading) -> None:
        try:
            _check_size(file)
            file.seek(0)
            with CalamineWorkbook.from_filelike(file) as book:
                worksheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
                worksheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
                self.sheets = [sheet.name for sheet in worksheets]
                self._sheet = self._chosen(book, reading.sheet)
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise Invalid(_UNREADABLE) from None
        self.reading = reading.model_copy(update={"sheet": self._sheet.name})
        self._number = 0

    def _chosen(self, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
        names = [name for name in self.sheets if (wanted or name).casefold() == name.casefold()]
        if wanted and not names:
            raise Invalid.at(
                "sheet", f"There is no sheet {quoted(wanted)}. Valid: {choices(self.sheets)}."
            )
        narrow = None
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if min(sheet.height, sheet.width) > 1:
                return sheet
            if sheet.height and narrow is None:  # Perhaps only a cover sheet.
                narrow = sheet
        if narrow is None:
            raise Invalid("The sheet is empty.")
        return narrow

    def rows(self) -> Iterator[Row]:
        rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        for number, values in enumerate(rows, 1):
            self._number = number
            cells = [value if type(value) is str else _cell(value) for value in values]
            if not all(map(is_blank, cells)):
                yield number, cells

    def fraction_read(self) -> float:
        return self._number / (self._sheet.total_height + 1)


def _cell(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (
        isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53
    ):
        return Decimal(int(value))
    if isinstance(value, float) and math.isfinite(
        value
    ):  # As Excel shows it: 0.3, not 0.30000000000000004.
        return Decimal(f"{value:.{XLSX_DIGITS}g}")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value.value if isinstance(value, CellError) else str(value)


def _check_size(file: BinaryIO) -> None:
    """A small file can unpack, or spread out, to more than the memory there is."""
    file.seek(0)
    if file.read(4) != _ZIP:
        return
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise Invalid("This is not an XLSX workbook. Save it as XLSX or CSV.")
        if sum(part.file_size for part in archive.infolist()) > MAX_MEGABYTES * 2**20:
            raise TooLarge(f"A workbook may unpack to at most {MAX_MEGABYTES} MB. Save it as CSV.")
        for name in archive.namelist():
            if _grid_size(archive, name) > MAX_CELLS:
                raise TooLarge(
                    f"A sheet may span at most {MAX_CELLS:,} cells. Clear any stray value far "
                    "outside the table, or save it as CSV."
                )


def _grid_size(archive: zipfile.ZipFile, name: str) -> int:
    width, height, tail = 0, 0, b""
    with archive.open(name) as part:
        while block := part.read(2**20):
            if found := _FILLED_CELL.findall(tail + block):
                letters, numbers = zip(*found, strict=True)
                width = max(width, *map(_column_number, set(letters)))
                height = max(height, *map(int, set(numbers)))
            tail = block[-256:]
    return width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**n) for n, letter in enumerate(letters.upper()[::-1]))
