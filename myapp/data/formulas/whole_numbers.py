"""Arithmetic on whole numbers of any size, as SQL that never raises and never rounds unasked.

Each number has a bound, so most need nothing beyond 64 bits. Past that PostgreSQL takes NUMERIC.
SQLite slips into floating point, which shows in the result's type: just those rows are then worked
out again in Python. `types.wide` says how such a result is held.
"""

import operator
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Engine,
    Numeric,
    case,
    cast,
    event,
    func,
    literal_column,
    type_coerce,
)

from myapp.core.db import on_sqlite
from myapp.core.db.complexity import complexity
from myapp.data.formulas.syntax import TOO_COMPLEX
from myapp.data.types.wide import MAX_WIDE_DIGITS, for_sqlite, wide_aggregate

SQL = ColumnElement[Any]
Rounding = Literal["nearest", "down", "floor", "ceil"]

MAX_64_BITS = 2**63 - 1
# More than one record will ever be linked to.
MAX_LINKED = 10**9
_HALF = 10**9
_MAX_OPERANDS = 100  # SQLite allows a function 127 arguments.


@dataclass(frozen=True, eq=False)
class Whole:
    # In the database's own arithmetic.
    native: SQL
    # No value is further from zero.
    bound: int
    # The same sum in postfix order, for `_calculate`.
    steps: tuple[str | int | SQL, ...]
    # Whether a step may have passed 64 bits.
    overflows: bool = False
    # Whether it holds a subquery, which must not be run twice.
    is_costly: bool = False

    @property
    def is_wide(self) -> bool:
        return self.bound > MAX_64_BITS

    @property
    def constant(self) -> int | None:
        return self.steps[0] if len(self.steps) == 1 and isinstance(self.steps[0], int) else None

    @cached_property
    def sql(self) -> SQL:
        """The exact value."""
        if not self.overflows:
            return self.native
        if not on_sqlite():
            return self.native if self.is_wide else cast(self.native, BigInteger)
        operands: dict[int, SQL] = {}
        program = []
        for step in self.steps:
            if not isinstance(step, str | int):
                operands[id(step)] = step
                step = f"#{list(operands).index(id(step))}"
            program.append(str(step))
        if len(operands) > _MAX_OPERANDS:
            raise ValueError(TOO_COMPLEX)
        exact = func.calculate(_word(" ".join(program)), *operands.values(), type_=BigInteger)
        if self.is_costly:
            return exact
        return case((func.typeof(self.native) == _word("real"), exact), else_=self.native)

    def __add__(self, other: "Whole") -> "Whole":
        return _arithmetic("+", self, other, self.bound + other.bound)

    def __sub__(self, other: "Whole") -> "Whole":
        return _arithmetic("-", self, other, self.bound + other.bound)

    def __mul__(self, other: "Whole") -> "Whole":
        if other.constant == 1:
            return self
        return _arithmetic("*", self, other, self.bound * other.bound)


def whole(sql: SQL, bound: int) -> Whole:
    """From SQL whose value is exact."""
    sql = type_coerce(sql, BigInteger)
    return Whole(sql, _checked(bound), (sql,), is_costly=complexity(sql).has_subquery)


def constant(number: int) -> Whole:
    is_wide = _checked(abs(number)) > MAX_64_BITS
    sql: SQL = literal_column(f"({number})" if number < 0 else str(number), BigInteger)
    if on_sqlite():
        sql = type_coerce(_word(str(number)), BigInteger) if is_wide else sql
    elif not is_wide:  # PostgreSQL would take a small one for 32 bits.
        sql = cast(sql, BigInteger)
    return Whole(sql, abs(number), (number,))


def shifted(number: Whole, places: int, rounding: Rounding = "nearest") -> Whole:
    """Times ten to the power of `places`, which may be negative."""
    if places >= 0:
        return number * constant(10**places)
    unit: int = 10**-places
    if rounding in ("nearest", "down"):
        return quotient(number, constant(unit), rounding)
    if on_sqlite():
        away = (
            (number.native < 0, 1 - unit) if rounding == "floor" else (number.native > 0, unit - 1)
        )
        moved = number.native + case((away[0], constant(away[1]).native), else_=_small(0))
        native = moved // constant(unit).native
    else:
        native = getattr(func, rounding)(number.native * literal_column(f"1e{places}", Numeric))
    return _step(rounding, native, number.bound // unit + 1, number, constant(unit), overflows=True)


def quotient(number: Whole, by: Whole, rounding: Rounding = "nearest") -> Whole:
    """Empty where `by` is zero. A half rounds away from zero."""
    dividend = number * constant(2) if rounding == "nearest" else number
    if on_sqlite():
        native = dividend.native // by.sql
        native = native - native // _small(2) if rounding == "nearest" else native
    else:
        native = func.div(dividend.native, func.nullif(by.native, _small(0)))
        if rounding == "nearest":
            native = func.round(native * literal_column("0.5", Numeric))
    bound = number.bound // abs(by.constant or 1) + 1
    overflows = dividend.overflows or dividend.is_costly or by.is_costly or not on_sqlite()
    return _step(rounding, native, bound, number, by, overflows=overflows)


def remainder(number: Whole, by: Whole) -> Whole:
    """It has the sign of `number`."""
    native = number.native % func.nullif(by.sql, _small(0), type_=BigInteger)
    return _step("%", native, min(number.bound, by.bound), number, by)


def sign(number: Whole) -> Whole:
    return whole(cast(func.sign(number.sql), BigInteger), 1)


def compared(test: Callable[[Any, Any], Any], left: Whole, right: Whole) -> SQL:
    if on_sqlite() and (left.is_wide or right.is_wide):
        left, right = sign(left if right.constant == 0 else left - right), constant(0)
    result: SQL = test(left.sql, right.sql)
    return result


def within(sql: SQL, below: SQL, above: SQL) -> SQL:
    """Empty unless strictly between the two. It mentions the value only once."""
    least, greatest = (func.min, func.max) if on_sqlite() else (func.least, func.greatest)
    return func.nullif(
        func.nullif(least(greatest(sql, below), above), above), below, type_=sql.type
    )


def in_range(number: Whole, lowest: int, highest: int) -> Whole:
    """Empty outside it."""
    if lowest <= -number.bound and number.bound <= highest:
        return number
    kept = within(number.sql, constant(lowest - 1).sql, constant(highest + 1).sql)
    return whole(kept if on_sqlite() else cast(kept, BigInteger), max(-lowest, highest))


def total(number: Whole, over_rows: Callable[[SQL], SQL]) -> Whole:
    """`over_rows` makes the subquery for an aggregate. The sum of nothing is zero."""
    zero, bound = _small(0), number.bound * MAX_LINKED
    if bound <= MAX_64_BITS:
        return whole(over_rows(cast(func.coalesce(func.sum(number.sql), zero), BigInteger)), bound)
    exact = over_rows(wide_aggregate("sum", number.sql))
    if not on_sqlite() or number.is_costly:
        return whole(func.coalesce(exact, zero), bound)
    # In halves, since SQLite's sum raises where it overflows.
    half = _small(_HALF)
    native = func.sum(number.native // half) * half + func.sum(number.native % half)
    quick = case({"integer": native, "null": zero}, value=func.typeof(native))
    return whole(func.coalesce(over_rows(quick), exact), bound)


def _arithmetic(symbol: str, left: Whole, right: Whole, bound: int) -> Whole:
    if left.constant is not None and right.constant is not None:
        return constant(_OPERATIONS[symbol](left.constant, right.constant))
    first = left.native
    if bound > MAX_64_BITS and not on_sqlite():
        first = type_coerce(cast(first, Numeric), BigInteger)
    return _step(symbol, _OPERATIONS[symbol](first, right.native), bound, left, right)


def _step(
    name: str, native: SQL, bound: int, left: Whole, right: Whole, *, overflows: bool = False
) -> Whole:
    return Whole(
        type_coerce(native, BigInteger),
        _checked(bound),
        (*left.steps, *right.steps, name),
        overflows
        or bound > MAX_64_BITS
        or any(one.overflows or one.is_wide for one in (left, right)),
        left.is_costly or right.is_costly,
    )


def _checked(bound: int) -> int:
    if bound >= 10**MAX_WIDE_DIGITS:
        raise ValueError(
            f"The result could have more than {MAX_WIDE_DIGITS} digits. Multiply fewer fields."
        )
    return bound


def _small(number: int) -> SQL:
    return literal_column(str(number), BigInteger)


def _word(text: str) -> SQL:
    return literal_column(f"'{text}'")


def _toward_zero(number: int, by: int) -> int:
    return abs(number) // abs(by) * (1 if (number < 0) == (by < 0) else -1)


_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": lambda number, by: number - by * _toward_zero(number, by),
    "down": _toward_zero,
    "floor": operator.floordiv,
    "ceil": lambda number, by: -(-number // by),
    "nearest": lambda number, by: _toward_zero(2 * number, by) - _toward_zero(number, by),
}
_steps_of = lru_cache(maxsize=256)(str.split)


def _calculate(program: str, *operands: int | str | None) -> int | str | None:
    if None in operands:
        return None
    stack: list[int] = []
    try:
        for step in _steps_of(program):
            if operation := _OPERATIONS.get(step):
                stack[-2:] = [operation(*stack[-2:])]
            else:
                stack.append(int(operands[int(step[1:])] or 0 if step[0] == "#" else step))
    except ZeroDivisionError:
        return None
    return for_sqlite(stack[0])


@event.listens_for(Engine, "connect")
def _teach_arithmetic(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.create_function("calculate", -1, _calculate, deterministic=True)
