from dataclasses import dataclass

from myapp.data.layouts.layout import Card, Layout
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import Condition

CARDS_AT_ONCE = 25
# Further columns are filled when they scroll into view.
COLUMNS_AT_ONCE = 8


@dataclass(frozen=True)
class Cards:
    records: list[Card]
    next_cursor: str | None


@dataclass(frozen=True)
class Column:
    # Empty for records with no value.
    value: str
    count: int
    cards: Cards | None


def columns(layout: Layout) -> list[Column]:
    column = layout.access.expression(layout.field)
    counts = layout.counts(RecordQuery(layout.access, layout.selection), column)
    values = list(layout.field.choices)
    if None in counts or not layout.field.required:
        values.insert(0 if None in counts else len(values), "")
    filled = [value for value in values if (value or None) in counts][:COLUMNS_AT_ONCE]
    return [
        Column(
            value, counts.get(value or None, 0), cards(layout, value) if value in filled else None
        )
        for value in values
    ]


def cards(layout: Layout, value: str, cursor: str | None = None) -> Cards:
    """The latest changes first, so that a card that was just moved is on top."""
    has_it = Condition(field=layout.field.key, op="eq" if value else "empty", value=value)
    presenter = layout.presenter(*layout.details)
    query = RecordQuery(layout.access, layout.selection, within=[has_it])
    rows, next_cursor = query.page(presenter, cursor, CARDS_AT_ONCE)
    return Cards(presenter.records(rows), next_cursor)
