"""What a spreadsheet's number format, such as `[$€-407] #,##0.00`, says of its number."""

import locale
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from babel import numbers

from myapp.data.parsing.notation import CURRENCY_SIGNS

_TAG = re.compile(r"\[\$([^\]-]+)(?:-([^\]]*))?\]")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]')
_BETWEEN_DIGITS = str.maketrans("", "", "- ()")
_FIRST_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])*')


@dataclass(frozen=True)
class NumberFormat:
    # A code, or a sign such as $ that several currencies have.
    currency: str | None = None
    is_percent: bool = False
    # Of the number itself, so 5.0% has three. None where that is not fixed.
    places: int | None = None
    # The length that zeros fill it to, as in a postcode.
    width: int = 0
    # Those zeros with what stands between them, such as 00000-0000.
    mask: str = ""

    def padded(self, number: int) -> str:
        digits = f"{number:0{self.width}}"
        extra, rest = digits[: -self.width], iter(digits[-self.width :])
        return extra + "".join(next(rest) if sign == "0" else sign for sign in self.mask)


def currencies(formats: Iterable[NumberFormat]) -> set[str]:
    return {one.currency for one in formats if one.currency}


@lru_cache(maxsize=1024)
def number_format(code: str) -> NumberFormat:
    section = _FIRST_SECTION.findall(code)[0]
    bare = _LITERAL.sub("", section)
    written = _LITERAL.sub(lambda found: found[1] or found[2] or "", section).strip()
    currency, width = _currency(section, written), written.count("0")
    if width > 1 and not currency and bare.translate(_BETWEEN_DIGITS) == "0" * width:
        return NumberFormat(width=width, mask=written)
    is_percent, places = "%" in bare, None
    # Not a fraction, an exponent, or thousands that are scaled away.
    if "0" in bare and not re.search(r"[/Ee]|[0#],(?![0#])", bare):
        point = re.search(r"\.([0#?]+)", bare)
        places = (len(point[1]) if point else 0) + 2 * is_percent
    return NumberFormat(currency, is_percent, places)


def _currency(section: str, written: str) -> str | None:
    if tag := _TAG.search(section):
        sign, place = tag[1].strip(), tag[2] or ""
        return _of_sign(sign) or _of_place(place) or sign
    sign = re.sub(r"[-+#0?.,()\s]", "", written)
    return _of_sign(sign) or (sign if sign.endswith(tuple(CURRENCY_SIGNS)) else None)


def _of_sign(sign: str) -> str | None:
    return CURRENCY_SIGNS.get(sign) or (sign if numbers.is_currency(sign) else None)


def _of_place(place: str) -> str | None:
    """By a Windows locale number such as 409, or by a tag such as en-US."""
    if re.fullmatch("[0-9A-Fa-f]{3,8}", place):
        place = locale.windows_locale.get(int(place, 16) & 0xFFFF, "")
    territory = re.search(r"[-_]([A-Z]{2})$", place)
    return next(iter(numbers.get_territory_currencies(territory[1])), None) if territory else None
