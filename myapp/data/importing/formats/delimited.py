"""CSV and TSV, with whichever separator the computer that saved them uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, islice
from typing import Any, TextIO

from myapp.core.errors import Invalid, TooLarge
from myapp.core.util.spreadsheets import unguarded
from myapp.data.importing.formats.cells import Row, Source
from myapp.data.importing.formats.header import SAMPLE_ROWS, header_position
from myapp.data.importing.formats.text import TextFile
from myapp.data.importing.schemas import MAX_ROWS, SEPARATORS, Reading, too_many_rows
from myapp.data.model_schemas import MAX_FIELDS

MAX_LINE_CHARACTERS = 2**24

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*?[\r\n]', re.IGNORECASE)

csv.field_size_limit(MAX_LINE_CHARACTERS)


class Delimited(Source):
    format = "CSV"
    numbers_in_text = "any"

    def __init__(self, text: TextFile, reading: Reading) -> None:
        self._text, self.size = text, text.size
        self.has_guessed_encoding = not reading.encoding
        start = text.start()
        self._declared = _SEPARATOR_LINE.match(start)
        self._separator = reading.separator or (
            self._declared[1] if self._declared else _likeliest_separator(start)
        )
        if self._separator in '"\r\n':
            raise Invalid.at("separator", "A quotation mark or a line end cannot be the separator.")
        detected = {"encoding": text.encoding, "separator": self._separator}
        self.reading = reading.model_copy(update=detected)
        if text.size > MAX_ROWS and self._surely_too_long():
            raise too_many_rows()

    def _surely_too_long(self) -> bool:
        """Counting alone is many times quicker than finding out by reading."""
        limit = MAX_ROWS + SAMPLE_ROWS
        with self._text.opened() as text, suppress(csv.Error):
            counts = (block.count("\n") for block in iter(partial(text.read, 2**20), ""))
            if any(so_far > limit for so_far in accumulate(counts)):
                text.seek(0)
                lines = iter(partial(text.readline, MAX_LINE_CHARACTERS), "")
                filled = filter(any, csv.reader(lines, delimiter=self._separator))
                return any(islice(filled, limit, None))
        return False

    def rows(self) -> Iterator[Row]:
        with self._text.opened() as text:
            if self._declared:
                text.readline()
            yield from _rows(text, self._separator)

    def bytes_read(self) -> int:
        return self._text.file.tell()


def _rows(text: TextIO, separator: str) -> Iterator[Row]:
    row_lines: list[str] = []

    def lines() -> Iterator[str]:
        while line := text.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise TooLarge(f"A line may have at most {MAX_LINE_CHARACTERS:,} characters.")
            row_lines.append(line)
            yield line

    number = 0
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, raw in enumerate(reader, 1):
            cells: list[Any] = list(map(str.strip, raw))
            if any(cells):
                written = "".join(row_lines)
                if cells != raw and '"' in written:
                    cells[:MAX_FIELDS] = [
                        _trimmed_unless_quoted(c, written) for c in raw[:MAX_FIELDS]
                    ]
                yield number, list(map(unguarded, cells)) if "'" in written else cells
            row_lines.clear()
    except csv.Error:
        raise Invalid(
            f"Row {number + 1} has a quotation mark that is not closed, or text right after one. "
            'Inside quotes, a quotation mark is written twice: "".'
        ) from None


def _trimmed_unless_quoted(cell: str, written: str) -> str:
    return cell if '"{}"'.format(cell.replace('"', '""')) in written else cell.strip()


def _likeliest_separator(start: str) -> str:
    """The one that parts the header, and gives the most rows the same number of cells."""

    def fit(separator: str) -> tuple[bool, int, bool]:
        rows: list[Row] = []
        with suppress(Invalid):  # The wrong separator, or the sample ends inside quotes.
            rows.extend(islice(_rows(io.StringIO(start, newline=""), separator), SAMPLE_ROWS))
        if not rows:
            return False, 0, False
        width = len(rows[header_position(rows)][1])
        widths = Counter(len(cells) for _, cells in rows if (len(cells) > 1) == (width > 1))
        fitting = max(widths.values())
        return width > 1, fitting, width == 1 and separator == ","

    return max(SEPARATORS, key=fit)
