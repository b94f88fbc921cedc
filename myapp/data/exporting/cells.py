"""Stored values as cells that people can read and that an import reads back the same."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import func, select

from myapp.accounts import directory
from myapp.core.db import db
from myapp.core.util import codec, money
from myapp.core.util.spreadsheets import Cell
from myapp.data.access import ModelAccess
from myapp.data.presenting import labels_for, shown_value
from myapp.data.types.base import Field, Labels, Stored, Targets

ColumnWriter = Callable[[Sequence[Stored]], Sequence[Any]]


def column_writer(access: ModelAccess, field: Field, *, for_json: bool) -> ColumnWriter:
    """JSON has the values of the API. A spreadsheet has names in place of ids."""
    cell = None if for_json else _spreadsheet_cell(access, field)
    if cell is None and field.type.shown_as_stored:
        return lambda values: values

    def write(values: Sequence[Stored]) -> list[Any]:
        labels = labels_for(access, field, values)
        cells = {stored: shown_value(field, stored, labels) for stored in set(values)}
        if cell:
            cells = {
                stored: None if shown is None else cell(shown, labels)
                for stored, shown in cells.items()
            }
        return list(map(cells.__getitem__, values))

    return write


def _spreadsheet_cell(access: ModelAccess, field: Field) -> Callable[[Any, Labels], Any] | None:
    if field.type.is_reference:
        return _names(access, field)
    convert = plain_cell(field, ZoneInfo(access.actor.timezone))
    return (lambda shown, _labels: convert(shown)) if convert else None


def plain_cell(field: Field, zone: tzinfo) -> Callable[[Any], Cell] | None:
    """What turns a shown value, other than a reference, into a cell. None where it is one already."""
    kind = field.type
    if kind.is_list:
        return lambda shown: _joined(shown, field.choices)
    if kind.is_day:
        return lambda shown: date.fromisoformat(shown)
    if kind.is_instant:
        return lambda shown: datetime.fromisoformat(shown).astimezone(zone)
    if kind.digits(field):
        # Money keeps its cents. Any other decimal shows no more places than it has.
        if field.currency:
            return partial(_with_cents, money.currency_digits(field.currency))
        return lambda shown: Decimal(str(shown))
    return None


def _with_cents(places: int, shown: Any) -> Decimal:
    """A formula's amount can have more places than its currency, and keeps them."""
    amount = Decimal(str(shown))
    return amount if -int(amount.as_tuple().exponent) > places else Decimal(f"{amount:.{places}f}")


def _joined(items: Sequence[str], choices: Sequence[str]) -> str:
    """With semicolons, or as JSON where an item could be taken for several."""
    text = "; ".join(items)
    is_clear = not any(";" in item for item in items) and not text.startswith('["')
    return text if len(items) == 1 or (is_clear and text not in choices) else codec.dumps(items)


def _names(access: ModelAccess, field: Field) -> Callable[[Any, Labels], str]:
    """A name where it picks out one person or record again, and otherwise the id."""
    if not field.type.convertible:
        return lambda shown, labels: field.type.text(field, shown, labels, access.actor.formats)
    is_clear = _is_clear_name()
    if targets := access.context.targets(field.target):
        is_clear = _is_clear_title(targets)

    def names(shown: Any, labels: Labels) -> str:
        ids = shown if isinstance(shown, list) else [shown]
        return "; ".join(labels[one] if is_clear(labels[one]) else one for one in ids)

    return names


def _is_clear_name() -> Callable[[str], bool]:
    counts = Counter(person.name.casefold() for person in directory.people().values())
    return lambda name: counts[name.casefold()] == 1 and "@" not in name


def _is_clear_title(targets: Targets) -> Callable[[str], bool]:
    if targets.title is None:
        return lambda _title: False
    column = targets.table.c[targets.title.column]
    repeated = select(column).where(targets.visible, column.is_not(None)).group_by(column)
    unclear = {
        targets.title_of(stored, 0)
        for stored in db.session.scalars(repeated.having(func.count() > 1))
    }
    return lambda title: (
        not (
            title in unclear
            or title != title.strip()
            or ";" in title
            or title.startswith(("rec_", '["', "Untitled "))
        )
    )
