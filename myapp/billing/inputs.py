"""Amounts and times as people and models write them, for billing and for what is sold through it."""

from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field, PlainValidator, StringConstraints, WithJsonSchema

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.util.formats import Formats
from myapp.core.util.ids import new_secret
from myapp.core.util.money import currency_code, currency_digits, to_minor
from myapp.data.parsing.amounts import read_sent, read_typed

MAJOR_UNITS = "In major units of the currency: 52.2 USD, 500 JPY, 1.234 KWD."
# A price times a quantity, or a year of them added up, still fits a 64-bit integer.
MAX_AMOUNT = 10**11


def _number_or_text(value: object) -> Decimal | str:
    if isinstance(value, bool) or not isinstance(value, Decimal | int | float | str):
        raise ValueError("This must be a number.")
    return value if isinstance(value, str) else Decimal(str(value))


# Text is read once the currency is known, by `minor_units`.
Amount = Annotated[
    Decimal | str, PlainValidator(_number_or_text), WithJsonSchema({"type": "number"})
]
Currency = Annotated[str, AfterValidator(currency_code)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
# Made when a form is shown, so that sending the form twice acts once.
RequestKey = Annotated[str, Field(default_factory=new_secret, min_length=16, max_length=64)]


def minor_units(actor: Actor, amount: Decimal | str, currency: str | None, argument: str) -> int:
    """Text from a page is read in the person's number format. Only zero needs no currency."""
    places = currency_digits(currency) if currency else None
    try:
        if isinstance(amount, str) and actor.is_agent:
            amount = read_sent(amount, places, currency)
        elif isinstance(amount, str):
            amount = read_typed(amount, actor.formats, places, currency)
    except ValueError as error:
        raise Invalid.at(argument, str(error)) from None
    if not amount.is_finite() or amount >= MAX_AMOUNT:
        raise Invalid.at(argument, f"This must be less than {MAX_AMOUNT:,}.")
    if amount < 0:
        raise Invalid.at(argument, "This cannot be negative.")
    if amount and not currency:
        raise Invalid.at("currency", "A price needs a currency, such as USD.")
    try:
        return to_minor(amount, currency) if currency else 0
    except ValueError as error:
        raise Invalid.at(argument, f"In {currency}, {error}") from None


def amount_text(minor: int, currency: str | None, formats: Formats) -> str:
    """An amount as it is typed, such as `52.20`."""
    exact = f"{Decimal(minor).scaleb(-currency_digits(currency)):f}" if currency else "0"
    return exact.replace(".", formats.marks.decimal)
