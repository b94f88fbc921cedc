"""Exact results that may not fit 64 bits, such as the product of two decimals.

PostgreSQL has NUMERIC for them. On SQLite one is an integer where it fits, and else its digits as text.
"""

import math
import sqlite3
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Dialect,
    Engine,
    Numeric,
    Text,
    TypeDecorator,
    case,
    cast,
    event,
    func,
    literal_column,
    select,
    type_coerce,
)

from myapp.core.db import fenced, on_sqlite
from myapp.core.db.complexity import complexity
from myapp.core.db.statement_cache import Parameters
from myapp.core.json_schema import Schema
from myapp.core.util import money
from myapp.data.types.base import BYTEWISE_TEXT, Context, Field, FieldType, Labels
from myapp.data.types.numbers import DecimalType

MAX_WIDE_DIGITS = 120
_BIAS: int = 10**MAX_WIDE_DIGITS
_SHALLOW = 40
_AGGREGATES: dict[str, Callable[[Iterable[int]], int]] = {"sum": sum, "min": min, "max": max}


class WideInteger(TypeDecorator[int]):
    impl = BigInteger
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> int | None:
        return None if value is None else int(value)


class WideDecimalType(DecimalType):
    """Only a formula has this type. It is filtered and sorted by a text that has the same order."""

    column_type = WideInteger()
    is_wide_number = True

    show_all = FieldType.show_all

    def show(self, field: Field, stored: int, labels: Labels) -> Any:
        digits = self.digits(field)
        while digits and not stored % 10:
            stored, digits = stored // 10, digits - 1
        if digits > money.MAX_DIGITS or abs(stored) >= 10**15:
            return Decimal(f"{stored}e-{digits}")
        return money.from_units(stored, digits)

    def operand(self, field: Field, value: Any, context: Context) -> Any:
        number = self._number(field, value)
        if number and number.adjusted() + self.digits(field) >= MAX_WIDE_DIGITS:
            return Fraction(_BIAS - 1 if number > 0 else 1 - _BIAS)
        if number and number.adjusted() < -MAX_WIDE_DIGITS:
            return Fraction(1 if number > 0 else -1, 2)
        return Fraction(number) * 10 ** self.digits(field)

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op == "in":
            keys = [_key(int(units)) for units in operands if units.denominator == 1]
            return FieldType.compared(self, field, op, keys)
        rounded = math.ceil if op in ("lt", "gte") else math.floor
        return [_key(rounded(units)) for units in operands]

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        compared: Any = column if op == "present" else self.sort_key(column)
        return super().condition(field, compared, op, parameters, context)

    def sort_key(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        if not on_sqlite():
            biased = cast(cast(column, Numeric) + literal_column(str(_BIAS), Numeric), Text)
            return func.lpad(biased, MAX_WIDE_DIGITS + 1, "0", type_=BYTEWISE_TEXT).collate("C")
        if complexity(column).nesting > _SHALLOW:
            return func.wide_key(column, type_=Text)
        # Worked out once, and mostly without a call to Python.
        once = fenced(select(column.label("units")).correlate_except(None))
        units = type_coerce(once.c.units, BigInteger)
        above: ColumnElement[str] = literal_column(f"'{str(_key(0))[:-19]}%019d'")
        below: ColumnElement[str] = literal_column(f"'{str(_key(-1))[:-18]}%018d'")
        key = case(
            (units.between(_number(0), _number(2**63 - 1)), func.printf(above, units)),
            (
                units.between(_number(-(10**18)), _number(-1)),
                func.printf(below, units + _number(10**18)),
            ),
            else_=func.wide_key(units),
        )
        return select(type_coerce(key, Text)).scalar_subquery()


class WideIntegerType(WideDecimalType):
    name, label, icon = "integer", "Whole number", "123"

    def json_schema(self, field: Field) -> Schema:
        return {"type": "integer"}


def wide_aggregate(op: str, column: ColumnElement[Any]) -> ColumnElement[Any]:
    """sum, min or max. It is empty where there are no values."""
    if on_sqlite():
        found = func.wide_aggregate(literal_column(f"'{op}'"), func.group_concat(column))
        return type_coerce(found, WideInteger())
    return type_coerce(getattr(func, op)(column), WideInteger())


def order_on_sqlite(column: ColumnElement[Any]) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    """Two terms to sort by: the first has those past 64 bits at its ends, and the second orders them."""
    is_text = column >= literal_column("''")  # Any text is above any number.
    at_an_end = func.sign(column) * literal_column("1e300")
    return case((is_text, at_an_end), else_=column), case((is_text, func.wide_key(column)))


def for_sqlite(number: int) -> int | str:
    return number if -(2**63) <= number < 2**63 else str(number)


def _number(number: int) -> ColumnElement[int]:
    return literal_column(str(number), BigInteger)


def _key(units: int | str | None) -> str | None:
    return None if units is None else str(int(units) + _BIAS).zfill(MAX_WIDE_DIGITS + 1)


def _aggregate(op: str, listed: str | None) -> int | str | None:
    return for_sqlite(_AGGREGATES[op](map(int, listed.split(",")))) if listed else None


@event.listens_for(Engine, "connect")
def _teach_wide_numbers(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.create_function("wide_key", 1, _key, deterministic=True)
        connection.create_function("wide_aggregate", 2, _aggregate, deterministic=True)
