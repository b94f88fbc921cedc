"""A number for a field that keeps so many places, or money in a currency. Raises `ValueError`."""

import re
from decimal import Decimal
from functools import cache

from babel import Locale, UnknownLocaleError, numbers

from myapp.core.errors import quoted
from myapp.core.util.formats import Formats
from myapp.data.parsing.notation import (
    CURRENCY_SIGNS,
    PLAIN_NUMBER,
    Ambiguous,
    DecimalMark,
    parse_number,
)

_CODE = re.compile(r"\b[A-Z]{3}(?![A-Za-z])")
# As in CA$12 and R$ 12.
_DOLLAR_WITH_COUNTRY = re.compile(r"[A-Z]{1,2}\$")
_UNCHOSEN = Formats()


def read_sent(text: str, places: int | None, currency: str | None = None) -> Decimal:
    """From an agent or a stored setting, whoever reads it: in plain digits a point is decimal."""
    if PLAIN_NUMBER.fullmatch(text.strip()):
        return Decimal(text)
    return read_typed(text, _UNCHOSEN, places, currency)


def read_typed(
    text: str, formats: Formats, places: int | None, currency: str | None = None
) -> Decimal:
    """From a person. Their format settles what reads both ways, such as 1.500."""
    bare = without_currency(text, currency) if currency else text
    return parse_number(bare, _mark_in(bare, formats, places, currency))


def without_currency(text: str, currency: str) -> str:
    """The amount alone. A sign or a code of another currency is refused."""
    bare = text.replace("￥", "¥")
    symbols = _symbols(currency)
    named = [*_CODE.findall(bare), *_DOLLAR_WITH_COUNTRY.findall(bare)]
    own = {currency, f"{currency[:2]}$", f"{currency[0]}$", *symbols}
    others = [name for name in named if name not in own and _is_money(name)]
    others += [
        sign for sign in CURRENCY_SIGNS if sign in bare and not any(sign in one for one in symbols)
    ]
    if others:
        meant = CURRENCY_SIGNS.get(others[0]) or others[0]
        raise ValueError(f"{quoted(text)} is in {meant}, and this amount is in {currency}.")
    for name in sorted(own, key=len, reverse=True):
        pattern = rf"^([-+−(]?)\s*{re.escape(name)}\s*|\s*{re.escape(name)}$"
        if name in bare and (stripped := re.sub(pattern, r"\1", bare.strip())) != bare.strip():
            return "0" if stripped == "-" else stripped  # How an accounting format shows zero.
    return bare


def _mark_in(
    text: str, formats: Formats, places: int | None, currency: str | None
) -> DecimalMark | None:
    """The decimal mark to read by, where the text has two readings. Otherwise None."""
    try:
        low, high = sorted((parse_number(text, "."), parse_number(text, ",")), key=abs)
    except ValueError:
        return None
    if low == high:
        return None
    mark: DecimalMark = "," if "," in text or "，" in text else "."
    as_thousands: DecimalMark = "." if mark == "," else ","
    is_own_decimal_mark = mark == formats.marks.decimal
    if places is None or places >= 3:
        if is_own_decimal_mark:
            return mark
        if formats.numbers and mark == formats.marks.thousands:
            return as_thousands
    # Three decimals are too many here. Yet $1.599 is more likely a slip than 1,599 dollars.
    elif not is_own_decimal_mark or (currency and mark == _thousands_mark(currency)):
        return as_thousands
    else:
        most = f"at most {places} decimal places" if places else "no decimal places"
        meant = formats.typed_number(high)
        raise Ambiguous(f"This may have {most}. If {quoted(text)} means {meant}, write that.")
    raise Ambiguous.between(text, formats.typed_number(low), formats.typed_number(high))


def _is_money(name: str) -> bool:
    return name.endswith("$") or numbers.is_currency(name)


@cache
def _home(currency: str) -> Locale:
    """An ISO 4217 code starts with its country's. The euro's larger countries write as Germany does."""
    try:
        return Locale.parse("de" if currency == "EUR" else f"und_{currency[:2]}")
    except (UnknownLocaleError, ValueError):
        return Locale("en")


@cache
def _symbols(currency: str) -> frozenset[str]:
    """As Monark shows it, and as it is written at home."""
    symbols = (numbers.get_currency_symbol(currency, one) for one in ("en", _home(currency)))
    return frozenset(symbol.replace("￥", "¥") for symbol in symbols)


def _thousands_mark(currency: str) -> str:
    return "." if numbers.get_decimal_symbol(_home(currency)) == "," else ","
