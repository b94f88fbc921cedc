"""Amounts and times as people and models write them, for billing and for what is sold through it."""

from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, WithJsonSchema

from myapp.core.errors import Invalid
from myapp.core.util.ids import new_secret
from myapp.core.util.money import currency_code, currency_digits, to_minor
from myapp.data.parsing.notation import parse_number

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


def amount_text(minor: int, currency: str | None) -> str:
    """An amount as it is typed, such as `52.20`."""
    return f"{Decimal(minor).scaleb(-currency_digits(currency)):f}" if currency else "0"
