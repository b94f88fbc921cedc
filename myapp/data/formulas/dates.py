"""Dates: their parts, differences and sums. A date and time falls on its day in the viewer's zone."""

import operator
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from sqlalchemy import (
    BigInteger,
    Date,
    DateTime,
    Engine,
    Integer,
    Text,
    case,
    cast,
    event,
    extract,
    func,
    literal,
    literal_column,
)

from myapp.core.db import on_sqlite
from myapp.core.errors import choices, quoted
from myapp.data.formulas import numbers
from myapp.data.formulas.functions import function
from myapp.data.formulas.values import Kind, Value, empty, integer, written_number, written_text
from myapp.data.formulas.whole_numbers import SQL, Whole, constant, in_range, quotient, whole
from myapp.data.parsing.notation import parse_moment
from myapp.data.types.dates import DateTimeType, DateType, from_micros, to_micros

_EPOCH = date(1970, 1, 1)
_FIRST_DAY, _LAST_DAY = (date.min - _EPOCH).days, (date.max - _EPOCH).days
_DAY = 86_400 * 10**6
_MICROS = {
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": 3600 * 10**6,
    "day": _DAY,
    "week": 7 * _DAY,
}
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
# PostgreSQL's dates begin in 4713 BC.
_MAX_MONTHS = 4000 * 12
_MOMENTS = (Kind.DAY, Kind.INSTANT)


def day_value(day: date) -> Value:
    return Value(Kind.DAY, literal(day.isoformat(), Text))


def as_moment(value: Value, zone: str | None = None) -> Value:
    """Written text with a time of day is an instant where it meets one, which gives it its zone."""
    if value.kind is Kind.EMPTY or value.written == "":
        return empty(Kind.DAY)
    if value.kind is Kind.TEXT and value.written:
        day, time = parse_moment(value.written)
        if time is None or zone is None:
            return day_value(day)
        micros = to_micros(datetime.combine(day, time, time.tzinfo or ZoneInfo(zone)))
        return Value(Kind.INSTANT, _instant(constant(micros)), zone=zone)
    if value.kind not in _MOMENTS:
        raise value.misfit("a date")
    return value


def as_day(value: Value) -> Value:
    value = as_moment(value)
    if value.kind is Kind.DAY:
        return value
    instant: Any = value.sql
    return Value(Kind.DAY, cast(DateTimeType().day(instant, value.zone), Text))


def alike(values: list[Value]) -> list[Value]:
    """All instants, or else all days."""
    zone = next((value.zone for value in values if value.kind is Kind.INSTANT), None)
    blank = replace(empty(Kind.INSTANT), zone=zone or "UTC")
    moments = [blank if one.kind is Kind.EMPTY else as_moment(one, zone) for one in values]
    return (
        moments if all(one.kind is Kind.INSTANT for one in moments) else list(map(as_day, values))
    )


def clock_time(value: Value) -> SQL:
    """Such as 18:05."""
    if value.kind is not Kind.INSTANT:
        raise value.misfit("a date and time")
    if on_sqlite():
        return func.local_time(value.sql, value.zone, type_=Text)
    moment = func.to_timestamp(func.floor(value.sql / 1_000_000))
    return func.to_char(func.timezone(value.zone, moment), "HH24:MI", type_=Text)


@function("+")
def plus(left: Value, right: Value) -> Value:
    if right.kind in _MOMENTS or left.kind is Kind.INTERVAL:
        left, right = right, left
    if left.kind in _MOMENTS or right.kind is Kind.INTERVAL:
        return _moved(left, right, 1)
    if any(one.kind is Kind.TEXT and one.written is None for one in (left, right)):
        raise ValueError("+ adds numbers. Join text with &.")
    return numbers.added(operator.add, left, right)


@function("-")
def minus(left: Value, right: Value) -> Value:
    if right.kind in _MOMENTS or (left.kind in _MOMENTS and right.kind is Kind.TEXT):
        return Value(Kind.EXACT, _day_number(left) - _day_number(right))
    if left.kind in _MOMENTS or right.kind is Kind.INTERVAL:
        return _moved(left, right, -1)
    return numbers.added(operator.sub, left, right)


@function("interval of")
def interval(count: Value, unit: Value) -> Value:
    if count.places:
        raise ValueError("An interval needs a whole number.")
    return Value(Kind.INTERVAL, count.units, written=_unit(unit))


@function("date_add(date, count, 'day')", "dateadd")
def date_add(moment: Value, count: Value, unit: Value | None = None) -> Value:
    """Adds minutes, hours, days, weeks, months, quarters or years. The count may be negative."""
    if unit is None:
        return _moved(moment, count, 1)
    return _moved(moment, Value(Kind.INTERVAL, numbers.as_whole(count), written=_unit(unit)), 1)


@function("date_diff('day', start, end)", "datediff")
def date_diff(unit: Value, start: Value, end: Value) -> Value:
    """How many whole minutes, hours, days, weeks, months, quarters or years lie between."""
    name = _unit(unit)
    if name in _DAYS:
        passed, size = _day_number(end) - _day_number(start), _DAYS[name]
    elif name in _MONTHS:
        # With 32 days to each month, one is whole when its day of the month is reached.
        passed, size = _calendar_place(end) - _calendar_place(start), 32 * _MONTHS[name]
    else:
        start, end = alike([start, end])
        passed, size = _micros(end) - _micros(start), _MICROS[name]
    return Value(Kind.EXACT, passed if size == 1 else quotient(passed, constant(size), "down"))


@function("datetime_diff(end, start, 'day')")
def datetime_diff(end: Value, start: Value, unit: Value) -> Value:
    """The same as date_diff, in the order that Airtable has."""
    return date_diff(unit, start, end)


@function("date(year, month, day)", "make_date")
def to_date(first: Value, month: Value | None = None, day: Value | None = None) -> Value:
    """That date. With one argument, the day on which a date and time falls."""
    if month is None:
        return as_day(first)
    years, one = numbers.as_whole(first) - constant(2000), constant(1)
    months = years * constant(12) + numbers.as_whole(month) - one
    start = _add_months(day_value(date(2000, 1, 1)), months)
    return _from_day_number(_day_number(start) + numbers.as_whole(day or written_number("1")) - one)


@function("date_trunc('month', date)")
def date_trunc(unit: Value, moment: Value) -> Value:
    """The first day of the date's week, month, quarter or year."""
    name, day = _unit(unit), as_day(moment)
    if name in _DAYS:
        text: Any = day.sql
        return Value(Kind.DAY, cast(DateType().period(text, name, "UTC"), Text))
    if name not in _MONTHS:
        raise ValueError("The unit must be a day or longer.")
    if name == "quarter":
        starts = {number: f"-{3 * number - 2:02}-01" for number in (1, 2, 3, 4)}
        return Value(Kind.DAY, _part(day, 1, 4).concat(case(starts, value=quarter(day).sql)))
    kept, rest = (7, "-01") if name == "month" else (4, "-01-01")
    return Value(Kind.DAY, _part(day, 1, kept).concat(written_text(rest).sql))


@function("year(date)")
def year(moment: Value) -> Value:
    """Such as 2027."""
    return integer(_part(moment, 1, 4), 9999)


@function("quarter(date)")
def quarter(moment: Value) -> Value:
    """From 1 to 4."""
    return Value(Kind.EXACT, quotient(month(moment).units + constant(2), constant(3), "down"))


@function("month(date)")
def month(moment: Value) -> Value:
    """From 1 to 12."""
    return integer(_part(moment, 6, 2), 12)


@function("week(date)", "weeknum")
def week(moment: Value) -> Value:
    """The ISO week, from 1 to 53."""
    day = as_day(moment).sql
    if not on_sqlite():
        return integer(extract("week", cast(day, Date)), 53)
    thursday = cast(func.strftime("%j", day, "-3 days", "weekday 4"), Integer)
    return integer((thursday + 6) // 7, 53)


@function("day(date)")
def day_of_month(moment: Value) -> Value:
    """The day of the month."""
    return integer(_part(moment, 9, 2), 31)


@function("weekday(date)", "isodow")
def weekday(moment: Value) -> Value:
    """1 for Monday to 7 for Sunday."""
    return integer((_day_number(moment) - constant(_FIRST_DAY)).sql % 7 + 1, 7)


@function("hour(time)")
def hour(moment: Value) -> Value:
    """From 0 to 23, on the viewer's clock."""
    return integer(func.substr(clock_time(moment), 1, 2), 23)


@function("minute(time)")
def minute(moment: Value) -> Value:
    """From 0 to 59."""
    return integer(func.substr(clock_time(moment), 4, 2), 59)


def _moved(moment: Value, by: Value, direction: int) -> Value:
    moment = as_moment(moment)
    is_interval = by.kind is Kind.INTERVAL
    count = (by.units if is_interval else numbers.as_whole(by)) * constant(direction)
    unit = str(by.written) if is_interval else "day"
    if unit in _MONTHS:
        if moment.kind is Kind.INSTANT:
            raise ValueError("Months are added to a date. Drop the time of day with date().")
        return _add_months(moment, count * constant(_MONTHS[unit]))
    if moment.kind is Kind.DAY and unit in _DAYS:
        start = _counted(moment) or _day_number(moment)
        return _from_day_number(start + count * constant(_DAYS[unit]))
    later = _micros(moment) + count * constant(_MICROS[unit])
    return Value(Kind.INSTANT, _instant(later), zone=moment.zone)


def _add_months(day: Value, months: Whole) -> Value:
    """A day that the month lacks becomes its last."""
    count = in_range(months, -_MAX_MONTHS, _MAX_MONTHS).sql
    if on_sqlite():
        return Value(Kind.DAY, func.add_months(day.sql, count, type_=Text))
    later = cast(day.sql, Date).op("+")(func.make_interval(0, cast(count, Integer)))
    return _from_day_number(_days_since_epoch(later))


def _unit(value: Value) -> str:
    name, known = (value.written or "").lower().removesuffix("s"), [*_MICROS, *_MONTHS]
    if name not in known:
        given = f"{quoted(value.written)} is not a unit." if value.written else "A unit is missing."
        raise ValueError(f"{given} Valid, in quotes: {choices(known)}.")
    return name


def _part(moment: Value, start: int, length: int) -> SQL:
    return func.substr(as_day(moment).sql, start, length, type_=Text)


def _calendar_place(moment: Value) -> Whole:
    months = year(moment).units * constant(12) + month(moment).units
    return months * constant(32) + day_of_month(moment).units


def _micros(moment: Value) -> Whole:
    if moment.kind is not Kind.INSTANT:
        raise ValueError("Hours, minutes and seconds need a date and time, not a date.")
    return whole(moment.sql, _LAST_DAY * _DAY)


def _instant(micros: Whole) -> SQL:
    """Empty in the first and the last year, where some zones have no such day."""
    return in_range(micros, (_FIRST_DAY + 365) * _DAY, (_LAST_DAY - 365) * _DAY).sql


def _day_number(moment: Value) -> Whole:
    if counted := _counted(moment):
        return in_range(counted, _FIRST_DAY, _LAST_DAY)
    return _days_since_epoch(as_day(moment).sql)


def _counted(moment: Value) -> Whole | None:
    """The number that a day was made from, before its range was checked. It nests far less."""
    return moment.counted[1] if moment.counted and moment.counted[0] is moment.held else None


def _days_since_epoch(day: SQL) -> Whole:
    if on_sqlite():
        days = func.julianday(day).op("-")(literal_column("2440587.5"))
    else:
        days = cast(day, Date).op("-")(literal_column("DATE '1970-01-01'"))
    return whole(cast(days, BigInteger), 2 * _LAST_DAY)


def _from_day_number(number: Whole) -> Value:
    days = in_range(number, _FIRST_DAY, _LAST_DAY)
    if on_sqlite():
        text: SQL = func.date(days.sql * 86_400, "unixepoch", type_=Text)
    else:
        day: SQL = literal_column("DATE '1970-01-01'").op("+")(cast(days.sql, Integer))
        text = func.to_char(cast(day, DateTime), "YYYY-MM-DD", type_=Text)
    return Value(Kind.DAY, text, counted=(text, number))


def _months_later(day: str | None, months: int | None) -> str | None:
    if day is None or months is None:
        return None
    try:
        return (date.fromisoformat(day) + relativedelta(months=months)).isoformat()
    except ValueError:
        return None


def _local_time(micros: int | None, zone: str) -> str | None:
    return None if micros is None else f"{from_micros(micros).astimezone(ZoneInfo(zone)):%H:%M}"


@event.listens_for(Engine, "connect")
def _teach_calendar(connection: object, _record: object) -> None:
    taught: dict[str, Callable[..., Any]] = {"add_months": _months_later, "local_time": _local_time}
    if isinstance(connection, sqlite3.Connection):
        for name, does in taught.items():
            connection.create_function(name, 2, does, deterministic=True)
