"""A result as people read it: in their formats, and with names and titles for ids."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from myapp.accounts import directory
from myapp.analysis.periods import period_text
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.subjects import Link
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.core.web.urls import app_path
from myapp.data.record_ids import split_record_id

Row = Sequence[Any]

NUMBERS = ("integer", "decimal", "number")
_SMALL_DIGITS = 4
_MAX_MONEY = 10**20


@dataclass(frozen=True)
class Column:
    label: str
    # As a result names it, such as `decimal`.
    type: str
    currency: str | None = None
    # Where its values are the first days of periods, such as `month`.
    period: str | None = None
    # A number that names something, such as a year. It has no separators, and is not plotted.
    is_label: bool = False

    @property
    def is_measure(self) -> bool:
        return self.type in NUMBERS and not self.is_label


@dataclass(frozen=True)
class Cell:
    value: Any
    text: str
    href: str | None = None


@dataclass
class Result:
    columns: list[Column]
    rows: list[list[Cell]]
    total: int
    next_cursor: str | None = None
    # What was withheld, or needs a word to be read rightly.
    notes: list[str] = field(default_factory=list)
    # The measure over all rows, where adding them up would not give it.
    overall: Cell | None = None
    # Whether a group with no row is zero, as for a count, and the groups are parts of a whole.
    adds_up: bool | None = None


def cells_of(actor: Actor, columns: Sequence[Column], rows: Sequence[Row]) -> list[list[Cell]]:
    links = links_in(actor, rows)
    return [
        [
            cell_of(column, value, links, actor.formats)
            for column, value in zip(columns, row, strict=True)
        ]
        for row in rows
    ]


def links_in(actor: Actor, rows: Iterable[Row]) -> dict[str, Link]:
    """For the ids of people, and of the records that the actor may open now."""
    texts, people = set(_texts(rows)), directory.people()
    records = [text for text in texts if split_record_id(text)]
    links = dict.fromkeys(records, Link("(not available)"))
    links |= previews.links(actor, records, kinds=("record",))
    return links | {text: Link(people[text].name) for text in texts if text in people}


def cell_of(column: Column, value: Any, links: Mapping[str, Link], formats: Formats) -> Cell:
    if isinstance(value, str) and (link := links.get(value)):
        return Cell(value, link.title, link.path and app_path(link.path))
    return Cell(value, text_of(column, value, links, formats))


def text_of(column: Column, value: Any, links: Mapping[str, Link], formats: Formats) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "Yes" if value else "No"
        case int() | float() | Decimal():
            return number_text(column, value, formats)
        case list():
            return ", ".join(text_of(column, item, links, formats) for item in value)
        case dict():
            return codec.dumps(value)
    if column.type in ("date", "datetime") and (moment := moment_of(value)):
        if column.period:
            return period_text(moment.date(), column.period, formats)
        if moment.tzinfo:
            with suppress(OverflowError):
                return formats.moment(moment)
        return f"{formats.day(moment)}, {moment:%H:%M}"
    return links[value].title if value in links else str(value)


def number_text(column: Column, value: int | float | Decimal, formats: Formats) -> str:
    if column.currency and -_MAX_MONEY < value < _MAX_MONEY:
        return formats.amount(value, column.currency)
    if column.is_label and column.type == "integer":
        return str(value)
    if column.type == "number":  # Floating point, whose last digits are noise.
        value = float(f"{value:.{_SMALL_DIGITS}g}" if -1 < value < 1 else f"{value:.2f}")
    return formats.number(value)


def moment_of(value: object) -> datetime | None:
    """A result's times are already in the caller's zone."""
    with suppress(ValueError):
        return datetime.fromisoformat(str(value))
    return None


def day_of(value: object) -> date | None:
    moment = moment_of(value)
    return moment.date() if moment else None


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            yield from _texts(value)
