"""One sheet of a workbook. Formulas give the values that were saved with them."""

import math
import os
import pickle
import subprocess
import sys
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import IO, Any

from myapp.core.children import child_environment
from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.util.spreadsheets import XLSX_DIGITS
from myapp.data.importing.formats.cells import Cell, Row, Source, is_blank
from myapp.data.importing.formats.number_formats import NumberFormat, currencies, number_format
from myapp.data.importing.schemas import MAX_MEGABYTES, EmptyFile, Reading

ZIP = b"PK\x03\x04"
SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")  # The second is the older XLS.
_MAIN_PARTS = {"xl/workbook.xml": "XLSX", "xl/workbook.bin": "XLSB", "content.xml": "ODS"}
MAX_MEMORY_MEGABYTES = 1024
MAX_SECONDS = 300

_READER = "myapp.data.importing.sheets.reader"
# Its exit statuses.
_TOO_LARGE, _OS_ERROR = 3, 100
_UNREADABLE = "This is not a workbook that can be read. It may be damaged, or have a password."


class Workbook(Source):
    numbers_in_text = "amounts"

    def __init__(self, path: Path, reading: Reading, scratch: IO[bytes]) -> None:
        """The sheet's rows are kept in `scratch`, an empty file."""
        with path.open("rb") as file:
            self.format = _checked_kind(file)
        _copy_sheet(path, self.format, reading.sheet or "", scratch)
        self._copy, end = scratch, scratch.seek(-8, os.SEEK_END)
        self.size = scratch.seek(end - int.from_bytes(scratch.read(8)))
        about = self._next()
        self.sheets, self.hidden_sheets = about["sheets"], about["hidden"]
        if reading.sheet and reading.sheet.casefold() not in map(str.casefold, self.sheets):
            problem = f"There is no sheet {quoted(reading.sheet)}. Valid: {choices(self.sheets)}."
            raise Invalid.at("sheet", problem)
        if about["sheet"] is None:
            raise EmptyFile("The sheet is empty.")
        self.reading = reading.model_copy(update={"sheet": about["sheet"]})
        self.totals, self.link_columns = about["totals"], about["link_columns"]
        self.lacks_formats = about["lacks_formats"]
        self._last_rows: dict[tuple[int, str], int] = about["formats"]
        self._mixed = {n for n, used in self.formats(0).items() if len(currencies(used)) > 1}

    def formats(self, below_row: int) -> Mapping[int, set[NumberFormat]]:
        used = defaultdict(set)
        for (column, code), last_row in self._last_rows.items():
            if last_row > below_row:
                used[column].add(number_format(code))
        return used

    def rows(self) -> Iterator[Row]:
        self._copy.seek(0)
        while self.bytes_read() < self.size:
            number, values, links = self._next()
            cells = [
                value if type(value) is str else self._cell(column, value)
                for column, value in enumerate(values)
            ]
            if not all(map(is_blank, cells)):
                yield number, cells + [links.get(column, "") for column in self.link_columns]

    def _cell(self, column: int, value: Any) -> Cell:
        if type(value) is not tuple:
            return _cell(value)
        number, shown = _cell(value[0]), number_format(value[1])
        if not isinstance(number, Decimal) or abs(number) >= 10**XLSX_DIGITS:
            return number
        if shown.width and number >= 0 and number % 1 == 0:
            return shown.padded(int(number))
        if self.reading.round_as_shown and shown.places is not None and shown.places < 13:
            number = number.quantize(Decimal(1).scaleb(-shown.places), ROUND_HALF_UP) + 0
        # As bare numbers, these would be added up.
        return (
            f"{number:f} {shown.currency}" if shown.currency and column in self._mixed else number
        )

    def _next(self) -> Any:
        return pickle.load(self._copy)  # noqa: S301 (our own reader wrote it)

    def bytes_read(self) -> int:
        return self._copy.tell()


def _copy_sheet(path: Path, kind: str, wanted: str, target: IO[bytes]) -> None:
    # A sheet's name has at most 31 characters, and an argument has a limit too.
    arguments = [str(MAX_MEMORY_MEGABYTES * 2**20), str(MAX_SECONDS), kind, wanted[:200]]
    command = [sys.executable, "-P", "-m", _READER, *arguments]
    try:
        with path.open("rb") as file:
            ended = subprocess.run(  # noqa: S603
                command,
                stdin=file,
                stdout=target,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
                timeout=MAX_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise TooLarge(
            f"A sheet may take at most {MAX_SECONDS} seconds to open. Save it as CSV."
        ) from None
    # Rust aborts when it is refused memory.
    if ended.returncode < 0 or ended.returncode == _TOO_LARGE:
        raise TooLarge(
            f"A sheet may take at most {MAX_MEMORY_MEGABYTES:,} MB of memory to open. Clear any "
            "stray value far outside the table, or save it as CSV."
        )
    if (refusal := ended.returncode - _OS_ERROR) > 0:  # Such as by a full disk.
        raise OSError(refusal, os.strerror(refusal))
    if ended.returncode:
        raise Invalid(_UNREADABLE)


def _cell(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (
        isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53
    ):
        return Decimal(int(value))
    if isinstance(value, float) and math.isfinite(value):
        # As Excel shows it: 0.3, not 0.30000000000000004.
        return Decimal(f"{value:.{XLSX_DIGITS}g}")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def zipped_kind(names: Collection[str]) -> str | None:
    """Which workbook a zip with these entries is, if any."""
    parts = {name.lower().replace("\\", "/") for name in names}
    return next((kind for part, kind in _MAIN_PARTS.items() if part in parts), None)


def _checked_kind(file: IO[bytes]) -> str:
    """Its size is checked here, which is much quicker than finding out by reading."""
    if file.read(4) != ZIP:
        return "XLS"
    try:
        with zipfile.ZipFile(file) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Invalid(_UNREADABLE) from None
    if (kind := zipped_kind(parts)) is None:
        raise Invalid("This is not a workbook. Save it as XLSX or CSV.")
    if sum(parts.values()) > MAX_MEGABYTES * 2**20:
        raise TooLarge(f"A workbook may unpack to at most {MAX_MEGABYTES} MB. Save it as CSV.")
    return kind
