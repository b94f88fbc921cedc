"""Finds totals and subtotals by their sums, in one pass. A company may be called Total."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from math import fsum
from operator import add, sub

from myapp.core.search.terms import fold
from myapp.data.importing.formats.cells import Cell, cell_text, is_blank
from myapp.data.importing.formats.table import Batch
from myapp.data.importing.tallies import NumberTally, is_date, is_number
from myapp.data.parsing.notation import DecimalMark, parse_number

_WORDS = (
    r"(sub|sous-|zwischen|gesamt)?(totals?|sums?|summe|somme|totale|totaal|suma|soma|summa)"
    r"|gesamt|(teil|gesamt)?ergebnis|итого|всего"
)
_LABEL = re.compile(rf"\b({_WORDS})\b|[合总總小][计計]")
_ONLY_LABEL = re.compile(rf"(grand )?({_WORDS}|[合总總][计計])\s*:?")
# Each label has one of these, which are much quicker to look for.
_STEMS = ("tota", "sum", "som", "gesamt", "ergebnis", "итого", "всего", "计", "計")
_LABEL_COLUMNS = 3
_SAMPLE = 50
_MAX_COLUMNS = 12
# The most texts in a row that has no label such as Total.
_MAX_TEXTS = 2
# How many subtotals back a total may start.
_MAX_STARTS = 1000
_BARE = {
    ".": str.maketrans("(−", "--", ",)$€£¥₹'’ \u00a0\u202f"),
    ",": str.maketrans("(−,", "--.", ".)$€£¥₹'’ \u00a0\u202f"),
}


@dataclass(frozen=True)
class _Sums:
    """Of the records so far."""

    rows: int
    amounts: Sequence[float]
    # How many amounts, other than zero, went into each.
    terms: Sequence[int]

    @classmethod
    def of(cls, rows: int, columns: Sequence[Sequence[float]]) -> "_Sums":
        return cls(rows, list(map(fsum, columns)), [rows - one.count(0) for one in columns])

    def __add__(self, other: "_Sums") -> "_Sums":
        amounts, terms = map(add, self.amounts, other.amounts), map(add, self.terms, other.terms)
        return _Sums(self.rows + other.rows, list(amounts), list(terms))

    def __sub__(self, other: "_Sums") -> "_Sums":
        amounts, terms = map(sub, self.amounts, other.amounts), map(sub, self.terms, other.terms)
        return _Sums(self.rows - other.rows, list(amounts), list(terms))


@dataclass(frozen=True)
class _Candidate:
    number: int
    cells: Sequence[Cell]
    amounts: Sequence[float]
    # It lacks a value that most rows have.
    is_sparse: bool

    @property
    def sums(self) -> _Sums:
        return _Sums(1, self.amounts, [int(amount != 0) for amount in self.amounts])


@dataclass(frozen=True)
class _Found:
    candidate: _Candidate
    rows_summed: int
    is_sure: bool


class Totals:
    """Takes a table a batch at a time. A total may stand below its rows or above them."""

    def __init__(self, first: Batch) -> None:
        marks = ((n, _decimal_mark(cells[:_SAMPLE])) for n, cells in enumerate(first.columns))
        self._marks = dict([(n, mark) for n, mark in marks if mark][-_MAX_COLUMNS:])
        self._usual = [
            n for n, cells in enumerate(first.columns) if cells.count("") * 2 <= len(cells)
        ]
        self._sums = _Sums.of(0, [[]] * len(self._marks))
        self._starts = [self._sums]
        # Rows that may sum what follows them, each with the sums up to and including itself.
        self._top: tuple[_Candidate, _Sums] | None = None
        self._heading: tuple[_Candidate, _Sums] | None = None
        self._found: dict[int, _Found] = {}
        self._last: _Candidate | None = None

    def add(self, batch: Batch) -> None:
        if not (self._marks and batch.numbers):
            return
        amounts = [_amounts(batch.columns[n], mark) for n, mark in self._marks.items()]
        sparse, done, count = self._sparse(batch), 0, len(batch.numbers)
        # Past the first batch, looking at every row would slow every large file.
        places = (
            sorted({*sparse, *_labelled(batch), count - 1}) if self._sums.rows else range(count)
        )
        for place in places:
            if place > done:
                self._sums += _Sums.of(place - done, [column[done:place] for column in amounts])
            cells, own = [c[place] for c in batch.columns], [column[place] for column in amounts]
            self._last = _Candidate(batch.numbers[place], cells, own, place in sparse)
            self._judge(self._last)
            done = place + 1

    def result(self) -> tuple[list[int], list[int]]:
        """The rows that are totals, and those that may be."""
        self._close_heading()
        if self._top and self._top[0].number not in self._found:
            self._note(self._top[0], self._sums - self._top[1])
        found = self._found.values()
        # One short row that adds up may be chance, where several are not.
        is_pattern = sum(one.candidate.is_sparse for one in found) > 1
        edges = {self._top and self._top[0].number, self._last and self._last.number}
        sure, doubtful = [], []
        for number, one in sorted(self._found.items()):
            is_sparse = one.candidate.is_sparse
            if one.is_sure or (is_sparse and (is_pattern or (number in edges and _is_large(one)))):
                sure.append(number)
            elif is_sparse or (number in edges and _is_large(one)):
                doubtful.append(number)
        if (last := self._last) and last.number not in self._found:
            texts = _texts(last)
            doubtful += [last.number] * (len(texts) == 1 and bool(_ONLY_LABEL.fullmatch(texts[0])))
        return sure, doubtful

    def _sparse(self, batch: Batch) -> set[int]:
        gapped = (batch.columns[n] for n in self._usual if "" in batch.columns[n])
        return {place for cells in gapped for place, cell in enumerate(cells) if cell == ""}

    def _judge(self, row: _Candidate) -> None:
        if row.is_sparse:
            self._close_heading()
        if self._ends_a_group(row):
            return
        is_first = not self._sums.rows and self._top is None
        self._sums += row.sums
        if is_first:
            self._top = row, self._sums
        if row.is_sparse:
            self._heading = row, self._sums

    def _ends_a_group(self, row: _Candidate) -> bool:
        starts = self._starts
        places = range(len(starts) - 1, max(len(starts) - _MAX_STARTS, 0), -1)
        # A row like any other can only be a subtotal or the grand total.
        for place in [*(places if row.is_sparse else places[:1]), 0]:
            if self._note(row, self._sums - starts[place]):
                if not (row.is_sparse or self._found[row.number].is_sure):
                    return False
                self._starts, self._heading = [*starts[: place + 1], self._sums], None
                return True
        return False

    def _close_heading(self) -> None:
        heading, self._heading = self._heading, None
        if heading and self._note(heading[0], self._sums - heading[1]):
            self._sums -= heading[0].sums

    def _note(self, row: _Candidate, summed: _Sums) -> bool:
        equal = {
            own: terms
            for own, total, terms in zip(row.amounts, summed.amounts, summed.terms, strict=True)
            if own and abs(own - total) < 1e-6 + abs(own) * 1e-11
        }
        if not (equal and summed.rows):
            return False
        texts = _texts(row)
        is_labelled = len(texts) <= _MAX_TEXTS + 1 and any(map(_LABEL.search, texts))
        if not is_labelled and (
            max(equal.values()) < 2  # It only repeats an earlier row.
            or len(equal) * 2 < len(set(filter(None, row.amounts)))
            or len(texts) > _MAX_TEXTS
            or any(map(is_date, texts))
        ):
            return False
        digits = sum(len(f"{abs(own):.6f}".replace(".", "").strip("0")) for own in equal)
        is_unlikely = digits >= 3 and summed.rows >= (2 if row.is_sparse else 3)
        is_named = is_labelled and (row.is_sparse or summed.rows > 1 or bool(self._found))
        self._found[row.number] = _Found(row, summed.rows, is_named or is_unlikely)
        return True


def _labelled(batch: Batch) -> Iterator[int]:
    """The places of rows that begin with a word such as Total."""
    for cells in batch.columns[:_LABEL_COLUMNS]:
        texts = [cell for cell in set(cells) if type(cell) is str]
        joined = "\n".join(texts).lower()
        if any(stem in joined for stem in _STEMS) and _LABEL.search(joined):
            labels = {text for text in texts if _LABEL.search(text.lower())}
            yield from (place for place, cell in enumerate(cells) if cell in labels)


def _is_large(found: _Found) -> bool:
    """Any column that counts from one has 1, 2 and their sum."""
    is_only_numbers = found.candidate.is_sparse and not _texts(found.candidate)
    return found.rows_summed > 2 or (is_only_numbers and max(found.candidate.amounts) >= 10)


def _texts(row: _Candidate) -> list[str]:
    texts = (cell for cell in row.cells if type(cell) is str and cell.strip())
    return [fold(text).strip() for text in texts if not is_number(text)]


def _decimal_mark(cells: Sequence[Cell]) -> DecimalMark | None:
    """None for a column that does not hold numbers."""
    filled, tally = [cell for cell in cells if not is_blank(cell)], NumberTally()
    tally.add_texts([cell for cell in filled if type(cell) is str])
    count = tally.count + sum(type(cell) is Decimal for cell in filled)
    if not count or count * 2 < len(filled) or tally.has_code:
        return None
    if tally.marks:
        return "," if tally.marks == {","} else "."
    return "," if "." in (tally.unclear or "") else "."


def _amounts(cells: Sequence[Cell], mark: DecimalMark) -> list[float]:
    with suppress(ValueError, TypeError):
        if type(cells[0]) is Decimal:
            return _finite([float(cell or 0) for cell in cells])  # type: ignore[arg-type]
        bare = "\0".join(cells).translate(_BARE[mark]).split("\0")  # type: ignore[arg-type]
        if len(bare) == len(cells):
            return _finite([float(text or 0) for text in bare])
    known = {cell: _amount(cell, mark) for cell in set(cells)}
    return _finite(list(map(known.__getitem__, cells)))


def _finite(amounts: list[float]) -> list[float]:
    return amounts if sum(map(abs, amounts)) < 1e30 else [0.0] * len(amounts)


def _amount(cell: Cell, mark: DecimalMark) -> float:
    with suppress(ValueError):
        return float(cell if isinstance(cell, Decimal) else parse_number(cell_text(cell), mark))
    return 0.0
