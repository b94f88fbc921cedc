import sqlite3
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import wtforms
from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Date,
    Engine,
    Integer,
    Text,
    cast,
    event,
    func,
    or_,
)
from wtforms import widgets

from myapp.core.db import on_sqlite
from myapp.core.db.statement_cache import Parameters
from myapp.core.errors import quoted
from myapp.core.json_schema import Schema
from myapp.core.util import clock
from myapp.core.util.formats import Formats
from myapp.data.parsing.notation import date_orders, parse_moment
from myapp.data.parsing.relative_dates import Days, is_now, relative_days
from myapp.data.types.base import (
    OPERATOR_LABELS,
    Context,
    Field,
    FieldType,
    Labels,
    is_relative,
    single,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def moments_by_micros(times: Iterable[int]) -> dict[int, datetime]:
    return {micros: _EPOCH + _MICROSECOND * micros for micros in times}


def _read(value: object, context: Context) -> tuple[Days, time | None]:
    text = single(value, "a date")
    if is_relative(text):
        return relative_days(text, clock.today(context.actor.timezone)), None
    day, time_of_day = parse_moment(text)
    return Days(day, day), time_of_day


def _require_one_day(value: object, days: Days) -> None:
    if days.first != days.last:
        raise ValueError(f"{quoted(value)} is several days, which only a filter takes.")


def _within_spans(column: Column[Any], parameters: Parameters) -> ColumnElement[bool]:
    spans = zip(parameters[::2], parameters[1::2], strict=True)
    # PostgreSQL takes no COLLATE, which a day's parameter has, inside BETWEEN.
    return or_(*((column >= first) & (column <= last) for first, last in spans))


class DateType(FieldType):
    """A calendar day, the same in every time zone. Kept as ISO text."""

    name, label, icon = "date", "Date", "calendar3"
    metrics = ("min", "max")
    periods = ("day", "week", "month", "quarter", "year")
    operator_labels = OPERATOR_LABELS | {
        "lt": "is before",
        "lte": "is on or before",
        "gt": "is after",
        "gte": "is on or after",
    }
    default_hint = "A date such as 2027-03-21, or @today, or @today+30."

    def parse(self, field: Field, value: Any, context: Context) -> Any:
        days = self.operand(field, value, context)
        _require_one_day(value, days)
        return days.first.isoformat()

    def operand(self, field: Field, value: Any, context: Context) -> Any:
        days, time_of_day = _read(value, context)
        if time_of_day and time_of_day.replace(tzinfo=None) != time.min:
            raise ValueError(
                f"{quoted(value)} has a time of day, but this field keeps only a date."
            )
        return days

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op != "in":
            return [str(days.first if op in ("lt", "gte") else days.last) for days in operands]
        if all(days.first == days.last for days in operands):
            return super().compared(field, op, [str(days.first) for days in operands])
        return [str(end) for days in operands for end in days]

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        if op == "in" and len(parameters) > 1:
            return _within_spans(column, parameters)
        return super().condition(field, column, op, parameters, context)

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return formats.day(date.fromisoformat(shown))

    def json_schema(self, field: Field) -> Schema:
        return {"type": "string", "format": "date"}

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return wtforms.StringField(**settings, widget=widgets.DateInput())

    def from_widget(self, field: Field, typed: Any, formats: Formats) -> Any:
        if formats.day_first is None or len(date_orders(typed)) < 2:
            return typed
        day, time_of_day = parse_moment(typed, "dmy" if formats.day_first else "mdy")
        return f"{day}T{time_of_day}" if time_of_day else str(day)

    def local(self, shown: Any, timezone: str) -> date | datetime:
        return date.fromisoformat(shown)

    def day(self, column: Column[Any], timezone: str) -> ColumnElement[Any]:
        """SQL for the value's day as ISO text."""
        return column

    def period(self, column: Column[Any], period: str, timezone: str) -> ColumnElement[Any]:
        """2027-03-21, 2027-03, 2027-Q1 or 2027. A week is named by its Monday."""
        day = self.day(column, timezone)
        if period == "day":
            return day
        if period == "week":
            if on_sqlite():
                return func.date(day, "weekday 0", "-6 days")
            return func.to_char(func.date_trunc("week", cast(day, Date)), "YYYY-MM-DD")
        if period == "quarter":
            quarter = (cast(func.substr(day, 6, 2), Integer) + 2) // 3
            return func.substr(day, 1, 4, type_=Text) + "-Q" + cast(quarter, Text)
        return func.substr(day, 1, {"month": 7, "year": 4}[period])


class DateTimeType(DateType):
    """An instant, kept as microseconds since 1970. With no offset it is in the actor's zone."""

    name, label, icon = "datetime", "Date and time", "clock"
    column_type = BigInteger()
    shown_as_stored = False

    def parse(self, field: Field, value: Any, context: Context) -> int:
        if is_now(value):
            return to_micros(clock.when_asked())
        if is_relative(value):
            _require_one_day(value, _read(value, context)[0])
        return self.operand(field, value, context).start

    def operand(self, field: Field, value: Any, context: Context) -> range:
        """The instants that a value stands for: one, or all of some days."""
        if is_now(value):
            return range(now := to_micros(clock.now()), now + 1)
        (day, last_day), time_of_day = _read(value, context)
        if not 1 < day.year < 9999:  # Beyond these, some zones have no such day.
            raise ValueError(f"{quoted(value)} is out of range.")
        zone = (time_of_day and time_of_day.tzinfo) or ZoneInfo(context.actor.timezone)
        start = datetime.combine(day, time_of_day or time.min, zone)
        # By the clock on the wall, so a day may have 23 or 25 hours.
        midnight = datetime.combine(last_day + timedelta(days=1), time.min, zone)
        end = to_micros(start) + 1 if time_of_day else to_micros(midnight)
        return range(to_micros(start), end)

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op == "in":
            return [end for span in operands for end in (span.start, span.stop - 1)]
        return [span.start if op in ("lt", "gte") else span.stop - 1 for span in operands]

    def show(self, field: Field, stored: int, labels: Labels) -> str:
        return from_micros(stored).isoformat().replace("+00:00", "Z")

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return formats.moment(datetime.fromisoformat(shown))

    def json_schema(self, field: Field) -> Schema:
        return {"type": "string", "format": "date-time"}

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return wtforms.StringField(**settings, widget=widgets.DateTimeLocalInput())

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> str:
        local = self.local(shown, formats.timezone)
        return local.replace(tzinfo=None).isoformat(timespec="minutes")

    def local(self, shown: Any, timezone: str) -> datetime:
        return datetime.fromisoformat(shown).astimezone(ZoneInfo(timezone))

    def day(self, column: Column[Any], timezone: str) -> ColumnElement[Any]:
        if on_sqlite():
            return func.local_day(column, timezone)
        moment = func.to_timestamp(func.floor(column / 1_000_000))
        return func.to_char(func.timezone(timezone, moment), "YYYY-MM-DD")


def _local_day(micros: int | None, timezone: str) -> str | None:
    return (
        None
        if micros is None
        else from_micros(micros).astimezone(ZoneInfo(timezone)).date().isoformat()
    )


@event.listens_for(Engine, "connect")
def _teach_time_zones(connection: object, _record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.create_function("local_day", 2, _local_day, deterministic=True)
