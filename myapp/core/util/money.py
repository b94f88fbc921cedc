"""Money: major units outside, minor units in the database. Bad input raises `ValueError`."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from babel import numbers

from myapp.core.errors import quoted

MAX_DIGITS = 18  # What a 64-bit integer always holds.
_POWERS = [int(10**digits) for digits in range(MAX_DIGITS + 1)]

# Where ISO 4217 and the CLDR data in Babel disagree. CLDR describes everyday display.
_ISO_DIGITS = {"IQD": 3} | dict.fromkeys(
    "AFN ALL COP HUF IDR IRR KPW LAK LBP MGA MMK PKR RSD SLL SOS SYP YER".split(),  # noqa: SIM905
    2,
)


@cache
def _known_currencies() -> frozenset[str]:
    return frozenset(numbers.list_currencies()) - {"XXX", "XTS"}


def currency_code(text: str) -> str:
    code = text.strip().upper()
    if code not in _known_currencies():
        raise ValueError(f"{quoted(text)} is not a currency. Use an ISO 4217 code such as USD.")
    return code


def currency_digits(currency: str) -> int:
    return _ISO_DIGITS.get(currency, numbers.get_currency_precision(currency))


def to_units(amount: Decimal | float | int, digits: int) -> int:
    """`amount` times ten to the `digits`, refused unless that is exact."""
    exact = Decimal(str(amount))
    if not exact.is_finite():
        raise ValueError("This must be a number.")
    if not exact:
        return 0
    if exact.adjusted() + digits >= MAX_DIGITS:
        raise ValueError(f"This may have at most {MAX_DIGITS - digits} digits before the point.")
    if exact != exact.quantize(Decimal(1).scaleb(-digits)):
        places = f"at most {digits} decimal places" if digits else "no decimal places"
        raise ValueError(f"{quoted(amount)} cannot be kept exactly: this may have {places}.")
    return int(exact.scaleb(digits))


def from_units(units: int, digits: int) -> float | int | Decimal:
    number: float | int | Decimal = each_from_units([units], digits)[0]
    return number


def each_from_units(column: Sequence[int | None], digits: int) -> Sequence[Any]:
    """The exact JSON numbers. A float prints exactly up to 15 digits, and is much faster."""
    if not digits:
        return column
    power = _POWERS[digits]
    return [
        None
        if units is None
        else units / power
        if -(10**15) < units < 10**15
        else Decimal(f"{units}e-{digits}")
        for units in column
    ]


def to_minor(amount: Decimal | float | int, currency: str) -> int:
    return to_units(amount, currency_digits(currency))


def to_major(minor: int, currency: str) -> float | int | Decimal:
    return from_units(minor, currency_digits(currency))


def format_money(minor: int, currency: str) -> str:
    digits = currency_digits(currency)
    pattern = "¤#,##0" + ("." + "0" * digits if digits else "")
    amount = Decimal(f"{minor}e-{digits}")
    return numbers.format_currency(amount, currency, pattern, locale="en", currency_digits=False)
