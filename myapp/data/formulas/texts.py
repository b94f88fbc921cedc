"""Text, and other values as text. Letter case is handled alike on both databases."""

import re
import sqlite3
from functools import reduce

from sqlalchemy import (
    Engine,
    Integer,
    Numeric,
    Text,
    case,
    cast,
    event,
    func,
    literal_column,
    select,
    type_coerce,
)

from myapp.accounts.models import User
from myapp.core.db import on_sqlite, position
from myapp.core.util import money
from myapp.data.formulas import dates, numbers
from myapp.data.formulas.functions import function
from myapp.data.formulas.values import Kind, Value, empty, integer, written_text, yes_or_no
from myapp.data.formulas.whole_numbers import SQL, constant, in_range

_MAX_POSITION = 2**30
_MEASURED_PLACES = 6
_LETTERS = [chr(code) for code in (*range(0x41, 0x250), *range(0x370, 0x530))]
# For each way, the letters that have a single other form.
_CASES = {
    way: {one: other for one in _LETTERS if len(other := getattr(one, way)()) == 1 and other != one}
    for way in ("lower", "upper")
}
_TRANSLATIONS = {way: str.maketrans(letters) for way, letters in _CASES.items()}
_GLOB = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}


@function("text(value)")
def as_text(value: Value) -> Value:
    """A number, date, person or linked record as text."""
    match value.kind:
        case Kind.TEXT:
            return value
        case Kind.EMPTY:
            return empty(Kind.TEXT)
        case Kind.EXACT | Kind.FLOAT:
            return _text(cast(_digits(value), Text), 140)
        case Kind.DAY:
            return _text(value.sql, 10)
        case Kind.INSTANT:
            return _text(dates.as_day(value).sql.concat(" ").concat(dates.clock_time(value)), 16)
        case Kind.YES_OR_NO:
            return _text(case({True: "Yes", False: "No"}, value=value.sql), 3)
        case Kind.PERSON:
            name = select(User.name).where(User.id == value.sql).correlate_except(User)
            return _text(name.scalar_subquery(), 200)
        case Kind.RECORD if value.title:
            return value.title()
    raise value.misfit("text")


@function("concat(text, text, …)", "concatenate")
def concat(first: Value, *others: Value) -> Value:
    """Joins texts, as & does. An empty value adds nothing."""
    parts = list(map(as_text, (first, *others)))
    filled = [one.sql if one.written is not None else func.coalesce(one.sql, "") for one in parts]
    return _text(reduce(lambda one, other: one.concat(other), filled), sum(p.length for p in parts))


@function("||")
def join(left: Value, right: Value) -> Value:
    left, right = as_text(left), as_text(right)
    return _text(left.sql.concat(right.sql), left.length + right.length)


@function("length(text)", "len")
def length(text: Value) -> Value:
    """How many characters it has."""
    return integer(func.length(as_text(text).sql), _MAX_POSITION)


@function("lower(text)")
def lower(text: Value) -> Value:
    """In small letters."""
    return _in_case(text, "lower")


@function("upper(text)")
def upper(text: Value) -> Value:
    """In capitals."""
    return _in_case(text, "upper")


@function("trim(text)")
def trim(text: Value) -> Value:
    """Without spaces at its ends."""
    text = as_text(text)
    return _text((func.trim if on_sqlite() else func.btrim)(text.sql), text.length)


@function("substr(text, start, count)", "substring", "mid")
def substr(text: Value, start: Value, count: Value | None = None) -> Value:
    """A part of it. The first character is number 1."""
    text, limits = as_text(text), [_position(start, 1), *([_position(count, 0)] if count else [])]
    return _text(func.substr(text.sql, *limits), _at_most(text, count))


@function("left(text, count)")
def left(text: Value, count: Value) -> Value:
    """Its first characters."""
    return substr(text, Value(Kind.EXACT, constant(1)), count)


@function("right(text, count)")
def right(text: Value, count: Value) -> Value:
    """Its last characters."""
    text, size = as_text(text), _position(count, 0)
    last = func.substr(text.sql, -size, size) if on_sqlite() else func.right(text.sql, size)
    return _text(last, _at_most(text, count))


@function("replace(text, old, new)", "substitute")
def replace(text: Value, old: Value, new: Value) -> Value:
    """With each old part replaced."""
    text, old, new = as_text(text), as_text(old), as_text(new)
    # SQLite would not look at the new text where the old is ''.
    replaced = func.replace(text.sql, old.sql, func.coalesce(new.sql, ""))
    return _text(replaced, text.length * max(new.length, 1))


@function("find(part, text)")
def find(part: Value, text: Value) -> Value:
    """Where the part starts, from 1, or else 0. Letter case counts."""
    return integer(position(as_text(text).sql, as_text(part).sql), _MAX_POSITION)


def has_part(text: Value, part: Value) -> SQL:
    return position(lower(text).sql, lower(part).sql) > 0


@function("starts_with(text, part)")
def starts_with(text: Value, part: Value) -> Value:
    """Whether it starts so, in any letter case."""
    return yes_or_no(position(lower(text).sql, lower(part).sql) == 1)


@function("ends_with(text, part)")
def ends_with(text: Value, part: Value) -> Value:
    """Whether it ends so, in any letter case."""
    return yes_or_no(lower(right(text, length(part))).sql == lower(part).sql)


@function("like")
def like(text: Value, pattern: Value) -> Value:
    if pattern.written is None:
        raise ValueError("like needs a pattern in quotes, such as 'A%'.")
    if on_sqlite():  # Its LIKE ignores the case of some letters.
        glob = re.sub(r"[%_*?[]", lambda found: _GLOB[found[0]], pattern.written)
        return yes_or_no(as_text(text).sql.bool_op("GLOB")(glob).self_group())
    return yes_or_no(as_text(text).sql.like(pattern.written.replace("\\", "\\\\")))


@function("ilike")
def ilike(text: Value, pattern: Value) -> Value:
    return like(lower(text), lower(pattern))


def unless_blank(text: SQL) -> SQL:
    return func.nullif(text, literal_column("''"), type_=Text)


def _text(sql: SQL, longest: int) -> Value:
    return Value(Kind.TEXT, type_coerce(sql, Text), length=longest)


def _in_case(text: Value, way: str) -> Value:
    """The databases' own lower() and upper() know only ASCII, or depend on the locale."""
    text = as_text(text)
    if text.written is not None:
        return written_text(text.written.translate(_TRANSLATIONS[way]))
    if on_sqlite():
        return _text(func.in_case(text.sql, way), text.length)
    return _text(
        func.translate(text.sql, "".join(_CASES[way]), "".join(_CASES[way].values())), text.length
    )


def _position(number: Value, lowest: int) -> SQL:
    units = numbers.as_whole(number)
    if units.constant is not None and lowest <= units.constant <= _MAX_POSITION:
        return literal_column(str(units.constant), Integer)
    return cast(in_range(units, lowest, _MAX_POSITION).sql, Integer)


def _at_most(text: Value, count: Value | None) -> int:
    written = numbers.as_whole(count).constant if count else None
    return text.length if written is None else min(text.length, max(written, 0))


def _digits(number: Value) -> SQL:
    """Money has its currency's places. Other numbers have no zeros at the end."""
    if number.kind is Kind.FLOAT:
        number = numbers.with_places(number, _MEASURED_PLACES)
    if number.currency:
        number = numbers.with_places(number, money.currency_digits(number.currency))
    if not number.places:
        return number.sql
    if on_sqlite():
        return func.with_point(number.sql, number.places, bool(number.currency))
    scaled = cast(number.sql, Numeric) * literal_column(f"1e-{number.places}", Numeric)
    return scaled if number.currency else func.trim_scale(scaled)


def _with_point(units: int | str | None, places: int, keeps_zeros: bool) -> str | None:
    if units is None:
        return None
    digits = str(abs(int(units))).zfill(places + 1)
    text = f"{'-' * (int(units) < 0)}{digits[:-places]}.{digits[-places:]}"
    return text if keeps_zeros else text.rstrip("0").rstrip(".")


def _changed_case(text: str | None, way: str) -> str | None:
    return text and text.translate(_TRANSLATIONS[way])


@event.listens_for(Engine, "connect")
def _teach_texts(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.create_function("with_point", 3, _with_point, deterministic=True)
        connection.create_function("in_case", 2, _changed_case, deterministic=True)
