"""What a part of an expression is: its kind, and the SQL for it."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any

from sqlalchemy import BigInteger, Boolean, Double, Text, cast, false, func, literal, null
from sqlalchemy.types import TypeEngine

from myapp.core.errors import quoted
from myapp.core.util import money
from myapp.data.formulas.whole_numbers import SQL, Whole, constant, whole
from myapp.data.types.base import Field
from myapp.data.types.text import MAX_LONG_TEXT_BYTES, MAX_TEXT_BYTES

MAX_STORED: int = 10**money.MAX_DIGITS - 1
_MAX_LITERAL_DIGITS = 38
# Far below what either database refuses.
_MAX_TEXT_LENGTH = 50 * MAX_LONG_TEXT_BYTES


class Kind(Enum):
    """The values are for error messages."""

    EMPTY = "an empty value"
    EXACT = "a number"
    FLOAT = "a measurement"
    TEXT = "text"
    YES_OR_NO = "yes or no"
    DAY = "a date"
    INSTANT = "a date and time"
    INTERVAL = "an interval"
    PERSON = "a person"
    RECORD = "a record"
    CHOICES = "a list of choices"
    FILE = "a file"


SQL_TYPES: dict[Kind, TypeEngine[Any]] = dict.fromkeys(Kind, Text()) | {
    Kind.EXACT: BigInteger(),
    Kind.FLOAT: Double(),
    Kind.YES_OR_NO: Boolean(),
    Kind.INSTANT: BigInteger(),
    Kind.RECORD: BigInteger(),
}


@dataclass(frozen=True, eq=False)
class Value:
    kind: Kind
    # In the form that a field of its kind stores. A record is its row number.
    held: SQL | Whole
    # An exact number is a whole number of units, which have this many decimal places.
    places: int = 0
    currency: str | None = None
    # No text is longer.
    length: int = MAX_TEXT_BYTES
    # The viewer's time zone, for an instant.
    zone: str = "UTC"
    # The stored field whose value it is, unchanged.
    field: Field | None = None
    # Of a record: its model's id, and its title.
    model_id: int = 0
    title: "Callable[[], Value] | None" = None
    # Text as it was written, or an interval's unit.
    written: str | None = None
    # Of a date that was made from a count of days: its SQL then, and that count.
    counted: tuple[SQL, Whole] | None = None
    # To be told when written text turns out to name one of a field's choices.
    names_choice: Callable[[Field, str], None] = lambda _field, _choice: None

    def __post_init__(self) -> None:
        if self.length > _MAX_TEXT_LENGTH:
            raise ValueError("The text could become too long. Shorten its parts with left().")

    @property
    def sql(self) -> SQL:
        return self.held.sql if isinstance(self.held, Whole) else self.held

    @property
    def units(self) -> Whole:
        if not isinstance(self.held, Whole):
            raise self.misfit("a number")
        return self.held

    @property
    def described(self) -> str:
        return f"money in {self.currency}" if self.currency else self.kind.value

    def misfit(self, wanted: str) -> ValueError:
        return ValueError(f"This needs {wanted}, not {self.described}.")


def empty(kind: Kind = Kind.EMPTY) -> Value:
    sql = cast(null(), SQL_TYPES[kind])
    return Value(kind, whole(sql, 0) if kind is Kind.EXACT else sql, length=0)


def written_text(text: str) -> Value:
    return Value(Kind.TEXT, literal(text, Text), length=len(text), written=text)


def written_number(text: str) -> Value:
    try:
        sign, digits, exponent = Decimal(text).as_tuple()
    except InvalidOperation:
        raise ValueError(f"{quoted(text)} is not a number.") from None
    if not isinstance(exponent, int) or max(len(digits), abs(exponent)) > _MAX_LITERAL_DIGITS:
        raise ValueError(f"A number may have at most {_MAX_LITERAL_DIGITS} digits.")
    units = int("-" * sign + "".join(map(str, digits))) * 10 ** max(exponent, 0)
    return Value(Kind.EXACT, constant(units), places=max(-exponent, 0))


def integer(sql: SQL, bound: int) -> Value:
    return Value(Kind.EXACT, whole(cast(sql, BigInteger), bound))


def yes_or_no(sql: SQL) -> Value:
    return Value(Kind.YES_OR_NO, sql)


def kind_of(field: Field) -> Kind:
    kind = field.type
    if kind.is_number:
        return Kind.FLOAT if kind.digits(field) is None else Kind.EXACT
    tests = {
        Kind.RECORD: kind.has_target,
        Kind.PERSON: kind.is_person,
        Kind.FILE: kind.is_reference,
        Kind.CHOICES: kind.is_list,
        Kind.YES_OR_NO: kind.is_yes_or_no,
        Kind.DAY: kind.is_day,
        Kind.INSTANT: kind.is_instant,
    }
    return next((one for one, is_it in tests.items() if is_it), Kind.TEXT)


def stored_value(field: Field, column: SQL, zone: str) -> Value:
    kind = kind_of(field)
    if kind is Kind.EXACT:
        places = field.type.digits(field) or 0
        return Value(kind, whole(column, MAX_STORED), places, field.currency, field=field)
    if kind is Kind.YES_OR_NO:  # A box that was never touched is not ticked.
        return yes_or_no(func.coalesce(column, false()))
    if kind is Kind.TEXT and not field.type.stored_as_text:
        return Value(kind, field.type.text_sql(field, column))
    length = MAX_LONG_TEXT_BYTES if field.type.multiline else MAX_TEXT_BYTES
    return Value(kind, column, length=length, zone=zone, field=field)
