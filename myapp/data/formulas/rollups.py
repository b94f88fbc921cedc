"""Aggregates over linked records. Each takes a value of one such record, and gives one for all."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from sqlalchemy import Engine, Text, cast, event, func, literal_column

from myapp.core.db import on_sqlite
from myapp.core.util import codec
from myapp.data.formulas import dates, logic, numbers, texts, whole_numbers
from myapp.data.formulas.values import Kind, Value, integer, written_number
from myapp.data.formulas.whole_numbers import MAX_LINKED, SQL, whole
from myapp.data.types.text import MAX_LONG_TEXT_BYTES
from myapp.data.types.wide import wide_aggregate

# Makes the subquery that works an aggregate out.
OverRows = Callable[[SQL], SQL]

MAX_LISTED_LENGTH = 200


@dataclass(frozen=True)
class Rollup:
    name: str
    label: str
    build: Callable[[Value, OverRows], Value]
    help: str
    # What it means for several arguments of the record itself, as in a spreadsheet's MAX(a, b).
    side_by_side: Callable[..., Value] | None = None


def _count(value: Value, over_rows: OverRows) -> Value:
    return integer(over_rows(func.count(value.sql)), MAX_LINKED)


def _count_distinct(value: Value, over_rows: OverRows) -> Value:
    return integer(over_rows(func.count(value.sql.distinct())), MAX_LINKED)


def _sum(value: Value, over_rows: OverRows) -> Value:
    value = numbers.as_number(value)
    if value.kind is Kind.FLOAT:
        total = func.coalesce(func.sum(numbers.bounded(value.sql)), 0.0)
        return Value(Kind.FLOAT, over_rows(total))
    return Value(
        Kind.EXACT, whole_numbers.total(value.units, over_rows), value.places, value.currency
    )


def _average(value: Value, over_rows: OverRows) -> Value:
    return numbers.divide(_sum(value, over_rows), _count(value, over_rows))


def _extreme(name: str) -> Callable[[Value, OverRows], Value]:
    def build(value: Value, over_rows: OverRows) -> Value:
        if value.kind not in (Kind.EXACT, Kind.FLOAT, Kind.TEXT, Kind.DAY, Kind.INSTANT):
            raise value.misfit("a number, a date or text")
        if value.kind is not Kind.EXACT:
            sql = _bytewise(value.sql) if value.kind is Kind.TEXT else value.sql
            return replace(value, held=over_rows(getattr(func, name)(sql)), written=None)
        units = value.units
        found = wide_aggregate(name, units.sql) if units.is_wide else getattr(func, name)(units.sql)
        return replace(value, held=whole(over_rows(found), units.bound))

    return build


def _list(value: Value, over_rows: OverRows) -> Value:
    text = texts.as_text(value)
    if text.length >= MAX_LONG_TEXT_BYTES:
        raise ValueError(f"Long texts cannot be listed whole. Use left(…, {MAX_LISTED_LENGTH}).")
    each = _bytewise(texts.unless_blank(text.sql))
    if on_sqlite():  # It cannot order an aggregate before 3.44.
        listed = func.sorted_list(func.json_group_array(each.distinct()))
    else:
        # DISTINCT sorts them.
        listed = func.array_to_string(func.array_agg(each.distinct()), literal_column("', '"))
    return Value(Kind.TEXT, cast(over_rows(listed), Text), length=MAX_LONG_TEXT_BYTES)


def _bytewise(text: SQL) -> SQL:
    return text if on_sqlite() else cast(text, Text).collate("C")


def _sum_of(*values: Value) -> Value:
    return reduce(dates.plus, [logic.coalesce(value, written_number("0")) for value in values])


ROLLUPS = {
    rollup.name: rollup
    for rollup in (
        Rollup("count", "Count", _count, "How many linked records there are, or have a value."),
        Rollup("sum", "Sum", _sum, "The total over linked records.", _sum_of),
        Rollup("avg", "Average", _average, "The average over linked records."),
        Rollup("min", "Lowest", _extreme("min"), "The lowest or the earliest.", logic.least),
        Rollup("max", "Highest", _extreme("max"), "The highest or the latest.", logic.greatest),
        Rollup("count_distinct", "Count of different", _count_distinct, "How many values differ."),
        Rollup("list", "List", _list, "The different values in order, with commas between them."),
    )
}
ROLLUP_NAMES = ROLLUPS | {"average": ROLLUPS["avg"], "counta": ROLLUPS["count"]}


def _sorted_list(texts_as_json: str) -> str:
    return ", ".join(sorted(filter(None, codec.loads(texts_as_json))))


@event.listens_for(Engine, "connect")
def _teach_lists(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.create_function("sorted_list", 1, _sorted_list, deterministic=True)
