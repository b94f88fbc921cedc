"""What every format gives: numbered rows of cells."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import ClassVar, Literal

from myapp.core.util import codec
from myapp.data.importing.formats.number_formats import NumberFormat
from myapp.data.importing.schemas import Reading

# Text, a number that the format marks as one, a JSON list of texts, or a key that JSON left out.
Cell = str | Decimal | tuple[str, ...] | None
# Numbered as a spreadsheet would show it.
Row = tuple[int, list[Cell]]
# Which columns of text cells may hold numbers. Where a format has numbers of its own, text is
# likely meant as text, though people type amounts in a notation that their Excel does not read.
NumbersInText = Literal["any", "amounts", "none"]


class Source:
    format: str
    numbers_in_text: ClassVar[NumbersInText]

    # With what was detected filled in.
    reading: Reading
    has_guessed_encoding = False
    sheets: Sequence[str] = ()
    hidden_sheets: Sequence[str] = ()
    # A workbook's values could be read, but not its number formats.
    lacks_formats = False
    # The rows whose formulas make them totals.
    totals: Sequence[int] = ()
    # The last columns hold the addresses of the links in these.
    link_columns: Sequence[int] = ()
    # Where the column names are not one of the rows.
    names: Sequence[str] | None = None
    # What `bytes_read` comes to in the end.
    size: int

    def rows(self) -> Iterator[Row]:
        """From the start, without the empty ones. Only the latest iterator may be used."""
        raise NotImplementedError

    def formats(self, below_row: int) -> Mapping[int, set[NumberFormat]]:
        """By column, how its numbers are shown."""
        return {}

    def bytes_read(self) -> int:
        """Lets long rows make short batches."""
        raise NotImplementedError

    def fraction_read(self) -> float:
        return self.bytes_read() / self.size


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Decimal):
        return f"{cell:f}" if abs(cell.adjusted()) < 40 else str(cell)
    return codec.dumps(cell) if isinstance(cell, tuple) else cell or ""


def is_blank(cell: Cell) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None
