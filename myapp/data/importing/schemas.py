"""What an import is asked to do, what it found in the file, and what it did."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from myapp.core.audit.subjects import FieldChange
from myapp.core.errors import Invalid, TooLarge
from myapp.core.schemas import Input
from myapp.core.util.text import counted
from myapp.data.parsing.notation import DateOrder, DecimalMark

MAX_MEGABYTES = 500
MAX_ROWS = 5_000_000
MAX_LISTED_PROBLEMS = 1000
# Where two fit a file equally well the earlier wins: commas are also common inside values.
SEPARATORS = {"\t": "Tab", ";": "Semicolon", "|": "Bar", ",": "Comma"}

Stage = Literal[
    "Reading", "Comparing", "Checking", "Matching", "Writing", "Indexing", "Linking", "Reads"
]
Outcome = Literal["new", "changed", "unchanged"]
# Told how much of a stage is done, from 0 to 1.
Progress = Callable[[Stage, float], None]


class EmptyFile(Invalid):
    pass


def too_many_rows() -> TooLarge:
    return TooLarge(f"An import may have at most {MAX_ROWS:,} rows.")


class Reading(Input):
    """How to get cells out of a file. What is left out is detected."""

    encoding: str | None = None
    separator: str | None = Field(default=None, max_length=1)
    sheet: str | None = None
    # Zero for a file with no column names.
    header_row: int | None = Field(default=None, ge=0, le=10_000)
    # Texts that stand for no value, such as n/a.
    empty: list[str] = []
    # Rows that look like units or totals too.
    every_row: bool = False
    keep_rows: list[int] = []
    # A workbook's numbers get the places that their formats show.
    round_as_shown: bool = False

    def keeps(self, row: int) -> bool:
        return self.every_row or row in self.keep_rows


class ColumnChoice(Input):
    # For a new field: `integer`, `decimal:EUR`, `relation:companies` or `relation:companies.code`.
    type: str | None = None
    # In place of the column's.
    name: str | None = None
    # For a relation: whether a cell may name several records, and the field that it names them by.
    multiple: bool = False
    match_by: str | None = None
    personal: bool | None = None
    # In an existing model: the field that it fills, or that it becomes a new one.
    field: str | None = None
    add: bool = False
    ignore: bool = False


class Choices(Input):
    """Where the cells go. Columns are named as in the file's header."""

    model: str
    # Given where the model must be a new one.
    name: str | None = None
    title: str | None = None
    key: list[str] = []
    columns: dict[str, ColumnChoice] = {}
    add_fields: bool = False
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    # What abbreviations with several meanings stand for, such as -06:00 for CST.
    zones: dict[str, str] = {}
    # Whether a new model may get a field for its title, where no column makes a good one.
    may_add_title: bool = False
    # For a cell that was edited in an export and changed here too. With None its row is bad.
    on_conflict: Literal["keep", "overwrite"] | None = None
    skip_bad_rows: bool = False
    fire_automations: bool = False


class Example(BaseModel):
    row: int
    text: str


class Finding(BaseModel):
    """What all the values of one column have in common."""

    name: str
    samples: list[str] = []
    last_samples: list[str] = []
    # Among its first rows, the share that have a value which no earlier one has.
    variety: float = 0
    type: str = "text"
    personal: bool = False
    # Why it is, such as "home addresses".
    seems_to_hold: str | None = None
    decimals: int | None = None
    currency: str | None = None
    percent: bool = False
    # The currency or the sign of a workbook's format, whose numbers are bare.
    formatted_as: str | None = None
    # A number with more places than its format shows.
    unrounded: Example | None = None
    # Its distinct values, and the distinct items in them, where they are few enough for choices.
    values: list[str] = []
    items: list[str] = []
    has_several_items: bool = False
    # The notations that some value proves, and a value whose meaning depends on the notation.
    # A column that proves no decimal mark has those of the file's other numbers.
    marks: list[DecimalMark] = []
    unclear_number: Example | None = None
    orders: list[DateOrder] = []
    unclear_date: Example | None = None
    # The furthest in the future of the dates whose year has two digits, and that year.
    short_year: tuple[str, int] | None = None
    # Abbreviations of time zones that have several meanings.
    zones: list[str] = []
    # Why it has this type, where that may surprise.
    note: str | None = None


class LeftOut(BaseModel):
    row: int
    # Such as "a total".
    holds: str
    text: str = ""


class Survey(BaseModel):
    format: str
    # With what was detected filled in.
    reading: Reading
    sheets: list[str]
    header: list[str]
    rows: int
    columns: list[Finding]
    left_out: list[LeftOut]
    # The columns that hold ranges of dates.
    ranges: list[str] = []
    # Texts such as NULL that it has, and that may stand for no value.
    markers: list[str] = []
    notes: list[str]

    @property
    def summary(self) -> str:
        separator = self.reading.separator
        separated = separator and f"{SEPARATORS.get(separator, separator).lower()}-separated"
        facts = (counted(self.rows, "row"), self.format, separated, self.reading.encoding)
        return ", ".join(filter(None, facts))


class Problem(BaseModel):
    row: int
    column: str | None
    message: str

    def __str__(self) -> str:
        column = f", column {self.column}" if self.column else ""
        return f"Row {self.row}{column}: {self.message}"


class Sample(BaseModel):
    outcome: Outcome
    row: int
    title: str
    changes: list[FieldChange]
    more_changes: int


class Report(BaseModel):
    model: str
    # False after a dry run, and where bad rows stopped the import.
    saved: bool = False
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    bad_rows: int = 0
    # Cells that were edited in an export, and changed here too.
    conflicts: int = 0
    # Only a dry run has them.
    samples: list[Sample] = []
    # What Undo takes.
    change_id: str | None = None
    problems: list[Problem] = []

    @property
    def unlisted_rows(self) -> int:
        return self.bad_rows - len({problem.row for problem in self.problems})

    @property
    def summary(self) -> str:
        others = {"updated": self.updated, "unchanged": self.unchanged, "skipped": self.bad_rows}
        counts = (f"{number:,} {what}" for what, number in others.items() if number)
        summary = ", ".join([f"{counted(self.created, 'record')} created", *counts])
        return (
            f"{summary}, with {counted(self.conflicts, 'conflict')}" if self.conflicts else summary
        )

    def reject(self, problems: list[Problem]) -> None:
        self.bad_rows += len({problem.row for problem in problems})
        if problems:
            listed = sorted(self.problems + problems, key=lambda problem: problem.row)
            self.problems = listed[:MAX_LISTED_PROBLEMS]
