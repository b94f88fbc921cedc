"""One sheet of an Excel workbook. Formulas give the values that were saved with them."""

import math
import os
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.util.spreadsheets import XLSX_DIGITS
from myapp.data.importing.formats.cells import Cell, Row, Source, is_blank
from myapp.data.importing.schemas import MAX_MEGABYTES, Reading

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")  # XLSX, and the older XLS.
MAX_MEMORY_MEGABYTES = 1024

_READER = Path(__file__).with_name("sheet_reader.py")
# Its exit statuses.
_TOO_LARGE, _OS_ERROR = 3, 100
_UNREADABLE = (
    "This is not an XLSX workbook that can be read. It may be damaged, or have a password."
)


class Workbook(Source):
    format = "XLSX"
    numbers_in_text = "amounts"

    def __init__(self, path: Path, reading: Reading, scratch: IO[bytes]) -> None:
        """The sheet's rows are kept in `scratch`, an empty file."""
        with path.open("rb") as file:
            _check_size(file)
        _copy_sheet(path, reading.sheet or "", scratch)
        self._copy, self.size = scratch, scratch.seek(0, os.SEEK_END)
        scratch.seek(0)
        self.sheets, chosen = self._next()
        self._first_row_at = scratch.tell()
        if reading.sheet and reading.sheet.casefold() not in map(str.casefold, self.sheets):
            problem = f"There is no sheet {quoted(reading.sheet)}. Valid: {choices(self.sheets)}."
            raise Invalid.at("sheet", problem)
        if chosen is None:
            raise Invalid("The sheet is empty.")
        self.reading = reading.model_copy(update={"sheet": chosen})

    def rows(self) -> Iterator[Row]:
        self._copy.seek(self._first_row_at)
        while self.bytes_read() < self.size:
            number, values = self._next()
            cells = [value if type(value) is str else _cell(value) for value in values]
            if not all(map(is_blank, cells)):
                yield number, cells

    def _next(self) -> Any:
        return pickle.load(self._copy)  # noqa: S301 (our own reader wrote it)

    def bytes_read(self) -> int:
        return self._copy.tell()


def _copy_sheet(path: Path, wanted: str, target: IO[bytes]) -> None:
    # A sheet's name has at most 31 characters, and an argument has a limit too.
    command = [sys.executable, "-P", str(_READER), str(MAX_MEMORY_MEGABYTES * 2**20), wanted[:200]]
    with path.open("rb") as file:
        ended = subprocess.run(command, stdin=file, stdout=target, stderr=subprocess.DEVNULL)  # noqa: S603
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


def _check_size(file: IO[bytes]) -> None:
    """Much quicker than finding out by reading."""
    if file.read(4) != _ZIP:
        return
    try:
        with zipfile.ZipFile(file) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise Invalid(_UNREADABLE) from None
    if "xl/workbook.xml" not in parts:
        raise Invalid("This is not an XLSX workbook. Save it as XLSX or CSV.")
    if sum(parts.values()) > MAX_MEGABYTES * 2**20:
        raise TooLarge(f"A workbook may unpack to at most {MAX_MEGABYTES} MB. Save it as CSV.")
