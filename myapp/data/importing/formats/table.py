"""A source's rows under their header, in batches of columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice

from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.data.importing.formats.cells import Cell, Row, Source, cell_text
from myapp.data.importing.formats.header import (
    SAMPLE_ROWS,
    extent,
    header_position,
    is_record,
    looks_like_a_value,
    other_header,
)
from myapp.data.importing.schemas import MAX_ROWS, EmptyFile, Problem, Survey, too_many_rows
from myapp.data.importing.tallies import RANGE
from myapp.data.model_schemas import MAX_FIELDS

_BATCH_CELLS = 30_000
_BATCH_ROWS = 5000
_BATCH_BYTES = 2**22
_MAX_NAME_LENGTH = 190
_TIME = re.compile(r"\d{1,2}:\d\d")
_ZONE = re.compile(r" \([^()]+\)$")


@dataclass
class Batch:
    numbers: Sequence[int]
    columns: list[Sequence[Cell]]
    # Rows that were left out, because their cells do not line up with the header.
    problems: list[Problem]


class Table:
    def __init__(self, source: Source) -> None:
        self.source, self.reading = source, source.reading
        self.notes: list[str] = []
        self._header: list[Cell] = list(source.names or ())
        self.header_row = 0
        if source.names is None:
            self._find_header()
        if len(self._header) > MAX_FIELDS:
            raise TooLarge(f"An import may have at most {MAX_FIELDS} columns.")
        self.names = _column_names(self._header)
        if links := [f"{self.names[column]} link" for column in source.link_columns]:
            self.names = _column_names(self.names[: -len(links)] + links)
        self.header = self.names
        self.unnamed = [n for n, cell in enumerate(self._header) if not cell_text(cell).strip()]
        self.formats = source.formats(self.header_row)
        # The rows that repeat the header, as files do that were joined end to end.
        self.repeats: set[int] = set()
        self._ranges: list[int] = []

    def split_ranges(self, names: Sequence[str]) -> None:
        """Give the ends of these columns' ranges of dates a column each, after all the others."""
        self._ranges = [self.header.index(name) for name in names]
        self.names = _column_names([*self.header, *(f"{name} end" for name in names)])

    def _find_header(self) -> None:
        given = self.reading.header_row
        rows = dropwhile(lambda row: row[0] < (given or 0), self.source.rows())
        first = list(islice(rows, SAMPLE_ROWS))
        if given and (not first or first[0][0] != given):
            raise Invalid.at("header_row", "That row is empty.")
        if not first:
            raise EmptyFile("The file is empty.")
        links = len(self.source.link_columns)
        first = [(number, cells[: len(cells) - links]) for number, cells in first]
        position = 0 if given is not None else header_position(first)
        is_nameless = given is None and not position and is_record(first)
        if is_nameless:
            self.notes.append(
                f"Row {first[0][0]} holds dates or amounts, so it is read as a record. If it holds "
                f"the column names, set the header row to {first[0][0]}."
            )
        if given == 0 or is_nameless:
            self._header = [""] * (max(len(cells) for _, cells in first) + links)
            return
        self.header_row, header = first[position]
        # Spreadsheets often save thousands of empty columns after the last.
        self._header = header[: max(extent(header), min(len(header), MAX_FIELDS))] + [""] * links
        self.reading = self.reading.model_copy(update={"header_row": self.header_row})
        if position:
            self.notes.append(
                f"Row {self.header_row} holds the column names. What stands above it is left out."
            )
        if not given and (other := other_header(first[position:])):
            self.notes.append(
                f"Row {other} is read as a record. If it holds the column names, set the header row "
                f"to {other}."
            )
        if not given and (values := list(filter(looks_like_a_value, header))):
            self.notes.append(
                f"{quoted(cell_text(values[0]))} was taken for a column's name. If the file has no "
                "names, set the header row to 0."
            )

    def records(self, survey: Survey) -> Iterator[Batch]:
        """The rows and columns that the survey has described."""
        self.split_ranges(survey.ranges)
        return self.batches(without={one.row for one in survey.left_out})

    def batches(self, *, without: Collection[int] = ()) -> Iterator[Batch]:
        size = min(_BATCH_ROWS, _BATCH_CELLS // max(len(self.names), 1))
        rows, count = dropwhile(lambda row: row[0] <= self.header_row, self.source.rows()), 0
        while taken := self._take(rows, size):
            if (count := count + len(taken)) > MAX_ROWS:
                raise too_many_rows()
            yield self._batch([row for row in taken if row[0] not in without])

    def _take(self, rows: Iterator[Row], size: int) -> list[Row]:
        taken = list(islice(rows, 1))
        end = self.source.bytes_read() + _BATCH_BYTES
        while len(taken) < size and self.source.bytes_read() < end:
            if not (more := list(islice(rows, 50))):
                break
            taken += more
        return taken

    def _batch(self, rows: list[Row]) -> Batch:
        width, numbers, kept, problems = len(self._header), [], [], []
        repeated = self._header if self.header_row and width > 1 else None
        for number, cells in rows:
            if len(cells) != width:
                if misfit := self._misfit(cells):
                    problems.append(Problem(row=number, column=None, message=misfit))
                    continue
                cells = [*cells, *[""] * width][:width]
            if cells == repeated and not self.reading.keeps(number):
                self.repeats.add(number)
            else:
                numbers.append(number)
                kept.append(cells)
        columns: list[Sequence[Cell]] = list(zip(*kept, strict=True)) or [()] * width
        if markers := set(self.reading.empty):
            columns = [["" if cell in markers else cell for cell in cells] for cells in columns]
        for position in self._ranges:
            parts = [cell_text(cell).partition(RANGE) for cell in columns[position]]
            columns[position] = [start for start, _, _ in parts]
            columns.append([_range_end(start, end) for start, _, end in parts])
        return Batch(numbers, columns, problems)

    def _misfit(self, cells: list[Cell]) -> str | None:
        """Programs leave out empty cells at the end, but a lone cell is a footer or a broken line."""
        width = len(self._header)
        if extent(cells) > width:
            return (
                f"It has {extent(cells)} cells, and the header has {width}. "
                "A value that holds the separator needs quotation marks around it."
            )
        if len(cells) == 1 and width > 2:
            return f"It has only {quoted(cell_text(cells[0]))}, and the header has {width} cells."
        return None


def _range_end(start: str, end: str) -> str:
    """Notion gives only the time where a range ends on its first day, and the zone only once."""
    if (time := _TIME.search(start)) and _TIME.match(end):
        end = start[: time.start()] + end
    zone = _ZONE.search(start)
    return end + zone[0] if end and zone and not _ZONE.search(end) else end


def _column_names(header: Sequence[Cell]) -> list[str]:
    """Each column gets a name of its own."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        words = ("".join(filter(str.isprintable, word)) for word in cell_text(cell).split())
        first = name = " ".join(words).strip()[:_MAX_NAME_LENGTH].strip() or f"Column {position}"
        count = 1
        while name in names:
            count += 1
            name = f"{first} ({count})"
        names[name] = None
    return list(names)
