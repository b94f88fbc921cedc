"""Stripe's minor units, which are not always ISO's. See docs.stripe.com/currencies."""

from decimal import Decimal

from myapp.core.util.money import currency_digits, format_money

# ISK and UGX have no decimals in ISO, but Stripe takes them with two, always 00. MGA has two in
# ISO, and none here.
_NO_DECIMALS = frozenset("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF".split())  # noqa: SIM905
# Stripe wants their last digit to be 0.
_THREE_DECIMALS = frozenset({"BHD", "JOD", "KWD", "OMR", "TND"})
# The least that Stripe charges, in its own units, where that is not 50. The minimum that binds is
# that of the account's payout currency, so Stripe may still refuse a small price in another one.
_MINIMUMS = {
    **dict.fromkeys(("AED", "MYR", "PLN", "RON"), 200),
    **dict.fromkeys(("NOK", "SEK"), 300),
    **dict.fromkeys(("MXN", "THB"), 1000),
    "CZK": 1500,
    "DKK": 250,
    "GBP": 30,
    "HKD": 400,
    "HUF": 17_500,
}
_USUAL_MINIMUM, _MAXIMUM = 50, 99_999_999


def _shift(currency: str) -> int:
    digits = 0 if currency in _NO_DECIMALS else 3 if currency in _THREE_DECIMALS else 2
    return digits - currency_digits(currency)


def fits_stripe(minor: int, currency: str) -> bool:
    step = 10 if currency in _THREE_DECIMALS else 1
    return Decimal(minor).scaleb(_shift(currency)) % step == 0


def to_stripe(minor: int, currency: str) -> int:
    """Refuses, with `ValueError`, what Stripe could only take rounded."""
    if not fits_stripe(minor, currency):
        raise ValueError(f"Stripe cannot move exactly {format_money(minor, currency)}.")
    return int(Decimal(minor).scaleb(_shift(currency)))


def can_be_charged(minor: int, currency: str) -> bool:
    least = _MINIMUMS.get(currency, _USUAL_MINIMUM)
    return fits_stripe(minor, currency) and least <= to_stripe(minor, currency) <= _MAXIMUM


def from_stripe(amount: int, currency: str) -> int:
    return round(Decimal(amount).scaleb(-_shift(currency)))
