"""Rows as CSV or XLSX, in flat memory, with no cell that a spreadsheet would run as a formula."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import IO, Any

from flask import Response, stream_with_context

from myapp.core.db.snapshots import from_one_snapshot
from myapp.core.errors import TooLarge, quoted
from myapp.core.settings import settings
from myapp.core.util.formats import Formats

# A datetime is a date too. Give it in the reader's zone: a CSV keeps its offset, a workbook cannot.
Cell = str | int | float | Decimal | bool | date | None
Rows = Iterable[Sequence[Cell]]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "ics": "text/calendar; charset=utf-8",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MAX_XLSX_ROWS = 2**20 - 1
TOO_MANY_XLSX_ROWS = f"An XLSX sheet holds at most {MAX_XLSX_ROWS:,} rows. Use CSV."
MAX_XLSX_CHARACTERS = 32_767
# What a spreadsheet keeps of a number.
XLSX_DIGITS = 15

_CHUNK_BYTES = 2**16
# Apostrophes that were there already get one more, so that the guard can be taken off again.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")
_FIRST_XLSX_DAY = date(1900, 3, 1)


def guarded(text: str) -> str:
    """Text that would start a formula, behind an apostrophe."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_chunks(header: Sequence[str], rows: Rows, *, bom: bool = True) -> Iterator[bytes]:
    """UTF-8. Without the byte order mark, Excel reads it in the computer's own code page."""
    buffer = io.StringIO()
    buffer.write("\ufeff" * bom)
    plain, quoting = csv.writer(buffer), csv.writer(buffer, quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        cells = [guarded(cell) if isinstance(cell, str) else _text(cell) for cell in row]
        # Quotes tell a reader that spaces at the edges are meant, and that a lone column is whole.
        needs_quotes = len(cells) == 1 or list(map(str.strip, cells)) != cells
        (quoting if needs_quotes else plain).writerow(cells)
        if buffer.tell() >= _CHUNK_BYTES:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def xlsx_chunks(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """The workbook is built on disk before the first chunk. What it cannot hold is `TooLarge`."""
    with (
        tempfile.TemporaryDirectory(dir=settings().data_dir) as folder,
        tempfile.TemporaryFile(dir=folder) as file,
    ):
        _write_workbook(file, folder, header, rows)
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def download_response(name: str, chunks: Iterator[bytes]) -> Response:
    """Send a file such as `deals.csv`, made from one snapshot. A refusal is an ordinary error."""
    chunks = from_one_snapshot(chunks)
    first = next(chunks, b"")
    body = stream_with_context(chunk for chunk in chain([first], chunks))
    response = Response(body, content_type=MEDIA_TYPES[name.rpartition(".")[2]])
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def download_table(name: str, header: Sequence[str], rows: Rows, formats: Formats) -> Response:
    """`name` ends in .csv or .xlsx. Times are put in the reader's zone, to the second."""

    def local(cell: Cell) -> Cell:
        return formats.local(cell).replace(microsecond=0) if isinstance(cell, datetime) else cell

    write = xlsx_chunks if name.endswith(".xlsx") else csv_chunks
    return download_response(name, write(header, (list(map(local, row)) for row in rows)))


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, date):
        return cell.isoformat()
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)


def _write_workbook(file: IO[bytes], folder: str, header: Sequence[str], rows: Rows) -> None:
    from xlsxwriter import Workbook  # Slow to import, and seldom needed.

    options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
    with Workbook(file, options | {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 20)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        with_time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for number, row in enumerate(chain([header], rows)):
            if number > MAX_XLSX_ROWS:
                raise TooLarge(TOO_MANY_XLSX_ROWS)
            for position, cell in enumerate(row):
                if isinstance(cell, str) and len(cell) > MAX_XLSX_CHARACTERS:
                    raise TooLarge(
                        f"An XLSX cell holds at most {MAX_XLSX_CHARACTERS:,} characters, and a "
                        f"value of {quoted(header[position])} has more. Use CSV."
                    )
                if isinstance(cell, datetime) and _reads_back_without_offset(cell):
                    sheet.write_datetime(number, position, cell.replace(tzinfo=None), with_time)
                elif cell is not None:
                    _write_cell(sheet, number, position, cell)


def _write_cell(sheet: Any, row: int, column: int, cell: Cell) -> None:
    """Never `sheet.write`, which makes formulas and links of text."""
    if isinstance(cell, str):
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter takes such text for its own markup, and would write it unescaped.
            sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
        else:
            sheet.write_string(row, column, cell)
    elif isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif type(cell) is date and cell >= _FIRST_XLSX_DAY:
        sheet.write_datetime(row, column, cell)
    elif isinstance(cell, int | float | Decimal) and _fits_a_spreadsheet(cell):
        sheet.write_number(row, column, float(cell))
    else:
        sheet.write_string(row, column, _text(cell))


def _reads_back_without_offset(moment: datetime) -> bool:
    """Not the repeated hour when clocks go back, nor a fraction of a second. Those stay text."""
    return moment.date() >= _FIRST_XLSX_DAY and not (moment.fold or moment.microsecond)


def _fits_a_spreadsheet(number: int | float | Decimal) -> bool:
    return Decimal(f"{float(number):.{XLSX_DIGITS}g}") == Decimal(str(number))
