"""Arithmetic. It is exact unless a measurement takes part, and money keeps its currency."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from sqlalchemy import BigInteger, Double, Integer, cast, func, literal_column, type_coerce

from myapp.core.db import on_sqlite
from myapp.data.formulas import whole_numbers
from myapp.data.formulas.functions import function
from myapp.data.formulas.values import MAX_STORED, Kind, Value, empty, integer, written_number
from myapp.data.formulas.whole_numbers import SQL, Rounding, constant, shifted, whole, within

MAX_PLACES = 18
QUOTIENT_PLACES = 12
# What is kept of a measurement that meets money.
_MEASURED_PLACES = 9
_MAX_POWER = 6


def as_number(value: Value) -> Value:
    if value.kind is Kind.EMPTY or value.written == "":
        return empty(Kind.EXACT)
    if value.kind is Kind.TEXT and value.written:
        return written_number(value.written)
    if value.kind not in (Kind.EXACT, Kind.FLOAT):
        raise value.misfit("a number")
    return value


def as_whole(value: Value) -> whole_numbers.Whole:
    """Without its decimal places."""
    return with_places(as_number(value), 0, "down").units


def written_whole(value: Value, lowest: int, highest: int) -> int:
    number = value.units.constant if value.kind is Kind.EXACT and not value.places else None
    if number is None or not lowest <= number <= highest:
        raise ValueError(f"This needs a whole number from {lowest} to {highest}, written out.")
    return number


def as_float(value: Value) -> SQL:
    """Never so large or so small that a product or a quotient of two would make PostgreSQL raise."""
    if value.kind is Kind.EXACT:
        scaled: SQL = cast(value.sql, Double)
        return scaled / _float(f"1e{value.places}") if value.places else scaled
    if on_sqlite():
        return value.sql
    tiny = _float("1e-130")
    return (bounded(value.sql) + tiny) - tiny


def bounded(sql: SQL) -> SQL:
    return within(type_coerce(sql, Double), _float("-1e150"), _float("1e150"))


def with_places(value: Value, places: int, rounding: Rounding = "nearest") -> Value:
    """An exact number with that many decimal places."""
    if value.kind is Kind.EXACT:
        if places == value.places:
            return value
        units = shifted(value.units, places - value.places, rounding)
        return Value(Kind.EXACT, units, places, value.currency)
    scaled = within(as_float(value) * _float(f"1e{places}"), _float("-1e18"), _float("1e18"))
    # Doubled, so that cutting off the rest leaves whether there was a half.
    cut = (
        cast(scaled * _float("2"), BigInteger) if on_sqlite() else func.trunc(scaled * _float("2"))
    )
    doubled = whole(cut if on_sqlite() else cast(cut, BigInteger), 2 * MAX_STORED)
    if rounding in ("nearest", "down"):
        return Value(Kind.EXACT, whole_numbers.quotient(doubled, constant(2), rounding), places)
    down = whole_numbers.quotient(doubled, constant(2), "down")
    beyond = scaled < down.sql if rounding == "floor" else scaled > down.sql
    step = whole(cast(cast(beyond, Integer), BigInteger), 1)
    return Value(Kind.EXACT, down - step if rounding == "floor" else down + step, places)


def alike(values: Sequence[Value]) -> list[Value]:
    """All measurements, or all exact with the same places and currency."""
    values = _same_kind(values)
    if values[0].kind is Kind.FLOAT:
        return values
    currency, places = _one_currency(values), max(value.places for value in values)
    return [replace(with_places(value, places), currency=currency) for value in values]


def added(operation: Callable[[Any, Any], Any], left: Value, right: Value) -> Value:
    left, right = alike([left, right])
    if left.kind is Kind.FLOAT:
        return _measured(operation, left, right)
    return Value(Kind.EXACT, operation(left.units, right.units), left.places, left.currency)


@function("*")
def multiply(left: Value, right: Value) -> Value:
    left, right = _same_kind([left, right])
    if left.kind is Kind.FLOAT:
        return _measured(operator.mul, left, right)
    currency = _one_currency([left, right])
    if left.currency and right.currency:
        raise ValueError("Money cannot be multiplied by money.")
    return Value(Kind.EXACT, left.units * right.units, left.places + right.places, currency)


@function("/")
def divide(left: Value, right: Value) -> Value:
    left, right = _same_kind([left, right])
    if left.kind is Kind.FLOAT:
        return _measured(lambda one, by: one / func.nullif(by, 0, type_=Double), left, right)
    _one_currency([left, right])
    places = max(left.places, QUOTIENT_PLACES)
    dividend = shifted(left.units, places - left.places + right.places)
    currency = None if right.currency else left.currency
    return Value(Kind.EXACT, whole_numbers.quotient(dividend, right.units), places, currency)


@function("negative")
def negative(number: Value) -> Value:
    return added(operator.sub, written_number("0"), number)


@function("mod(number, by)")
def mod(number: Value, by: Value) -> Value:
    """What is left after dividing."""
    number, by = alike([_exact(as_number(number)), _exact(as_number(by))])
    units = whole_numbers.remainder(number.units, by.units)
    return Value(Kind.EXACT, units, number.places, number.currency)


@function("sign(number)")
def sign(number: Value) -> Value:
    """-1, 0 or 1."""
    return integer(func.sign(as_number(number).sql), 1)


@function("abs(number)")
def absolute(number: Value) -> Value:
    """The number without its minus sign."""
    return multiply(number, sign(number))


@function("power(number, exponent)", "pow")
def power(number: Value, exponent: Value) -> Value:
    """The number multiplied by itself, up to six times."""
    return reduce(multiply, [as_number(number)] * written_whole(exponent, 1, _MAX_POWER))


@function("round(number, places)")
def round_to(number: Value, places: Value | None = None) -> Value:
    """Rounds a half away from zero. Without places, to a whole number."""
    return _rounded(number, places, "nearest")


@function("trunc(number, places)", "rounddown")
def trunc(number: Value, places: Value | None = None) -> Value:
    """Rounds toward zero."""
    return _rounded(number, places, "down")


@function("roundup(number, places)")
def round_up(number: Value, places: Value | None = None) -> Value:
    """Rounds away from zero."""
    return multiply(_rounded(absolute(number), places, "ceil"), sign(number))


@function("floor(number)", "int")
def floor(number: Value) -> Value:
    """The whole number at or below it."""
    return _rounded(number, None, "floor")


@function("ceil(number)", "ceiling")
def ceil(number: Value) -> Value:
    """The whole number at or above it."""
    return _rounded(number, None, "ceil")


def _rounded(number: Value, places: Value | None, rounding: Rounding) -> Value:
    number, wanted = (
        as_number(number),
        written_whole(places, -MAX_PLACES, MAX_PLACES) if places else 0,
    )
    if number.kind is Kind.EXACT and wanted >= number.places:
        return number
    rounded = with_places(number, wanted, rounding)
    return with_places(rounded, 0) if wanted < 0 else rounded


def _same_kind(values: Sequence[Value]) -> list[Value]:
    values = list(map(as_number, values))
    if any(value.currency for value in values):
        return list(map(_exact, values))
    if all(value.kind is Kind.EXACT for value in values):
        return values
    return [one if one.kind is Kind.FLOAT else Value(Kind.FLOAT, as_float(one)) for one in values]


def _exact(value: Value) -> Value:
    return with_places(value, _MEASURED_PLACES) if value.kind is Kind.FLOAT else value


def _one_currency(values: Sequence[Value]) -> str | None:
    first, *others = sorted({value.currency for value in values if value.currency}) or [""]
    if others:
        raise ValueError(f"This mixes {first} with {others[0]}, and amounts are not exchanged.")
    return first or None


def _measured(operation: Callable[[SQL, SQL], SQL], left: Value, right: Value) -> Value:
    # Grouped, since the order of floating-point sums matters.
    return Value(Kind.FLOAT, cast(operation(as_float(left), as_float(right)), Double))


def _float(text: str) -> SQL:
    sql = literal_column(f"({float(text)!r})", Double)
    return sql if on_sqlite() else cast(sql, Double)
