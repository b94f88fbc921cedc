"""Amounts and times as people and models write them, for billing and for what is sold through it."""

from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, WithJsonSchema

from myapp.core.errors import Invalid, quoted
from myapp.core.ids import new_secret
from myapp.core.money import currency_code, currency_digits, to_minor
from myapp.data.notation import parse_moment, parse_number

MAJOR_UNITS = "In major units of the currency: 52.2 USD, 500 JPY, 1.234 KWD."
# A price times a quantity, or a year of them added up, still fits a 64-bit integer.
MAX_AMOUNT = 10**11


def _number(value: object) -> object:
    return parse_number(value) if isinstance(value, str) else value


def _in_range(amount: Decimal) -> Decimal:
    if amount < 0:
        raise ValueError("This cannot be negative.")
    if amount >= MAX_AMOUNT:
        raise ValueError(f"This must be less than {MAX_AMOUNT:,}.")
    return amount


Amount = Annotated[
    Decimal, BeforeValidator(_number), AfterValidator(_in_range), WithJsonSchema({"type": "number"})
]
Currency = Annotated[str, AfterValidator(currency_code)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
# Made when a form is shown, so that sending the form twice acts once.
RequestKey = Annotated[str, Field(default_factory=new_secret, min_length=16, max_length=64)]


def minor_units(amount: Decimal, currency: str, argument: str) -> int:
    try:
        return to_minor(amount, currency)
    except ValueError as error:
        raise Invalid.at(argument, f"In {currency}, {error}") from None


def instant(text: str, timezone: str, argument: str, *, end_of_day: bool = False) -> datetime:
    """With no offset it is in `timezone`. A bare date is the start of that day, or its end."""
    try:
        day, time_of_day = parse_moment(text)
    except ValueError as error:
        raise Invalid.at(argument, str(error)) from None
    if not 1900 < day.year < 3000:
        raise Invalid.at(argument, f"{quoted(text)} is out of range.")
    if time_of_day is None:
        time_of_day = time(23, 59) if end_of_day else time.min
    zone = time_of_day.tzinfo or ZoneInfo(timezone)
    return datetime.combine(day, time_of_day, zone).astimezone(UTC)


def amount_text(minor: int, currency: str | None) -> str:
    """An amount as it is typed, such as `52.20`."""
    return f"{Decimal(minor).scaleb(-currency_digits(currency)):f}" if currency else "0"
