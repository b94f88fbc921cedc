"""Numbers and dates as people write them. What cannot be read raises `ValueError`."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Literal

from dateutil import parser

from myapp.core.errors import quoted

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_DECORATION = re.compile(r"^([+-]?)\s*[$€£¥₹]\s*|\s*[$€£¥₹]$")
_SPACING = str.maketrans(dict.fromkeys(" \u00a0\u202f\u2009’", "'") | {"−": "-"})
_GROUPED = {
    mark: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{group}']\d{{2,3}})*[{group}']\d{{3}}|\d*)([{mark}]\d+)?", re.ASCII
    )
    for mark, group in ((".", ","), (",", "."))
}
_NUMERIC_DATE = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})(?![\d:])", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})日?(?![\d:])", re.ASCII)


class Ambiguous(ValueError):
    """The text has two readings, and nothing says which is meant."""


def parse_number(text: str, mark: DecimalMark | None = None) -> Decimal:
    """Read `1234.5`, `1,234.50`, `1.234,50`, `12,5` or `$ 12`. `mark` is the decimal mark, if known."""
    bare = text.strip()
    if mark != "," and _PLAIN_NUMBER.fullmatch(bare):
        return Decimal(bare)
    if bare.startswith("(") and bare.endswith(")"):  # How accountants write a negative.
        bare = "-" + bare[1:-1]
    bare = _DECORATION.sub(r"\1", bare).translate(_SPACING)
    readings = {
        Decimal(re.sub(rf"[^-+\d{candidate}]", "", bare).replace(",", "."))
        for candidate in ([mark] if mark else [".", ","])
        if bare.strip("+-") and _GROUPED[candidate].fullmatch(bare)
    }
    if len(readings) > 1:
        low, high = sorted(readings, key=abs)
        raise Ambiguous(f"{quoted(text)} could be {low} or {high}. Write the one that you mean.")
    if not readings:
        raise ValueError(f"{quoted(text)} is not a number.")
    return readings.pop()


def parse_moment(text: str, order: DateOrder | None = None) -> tuple[date, time | None]:
    """Read a date, and the time of day if it has one. `order` settles dates like 01/02/2027."""
    bare = text.strip()
    try:
        if match := _YEAR_FIRST.match(bare):
            day = date(*map(int, match.groups()))
        elif match := _NUMERIC_DATE.match(bare):
            day = _numeric_date(text, match, order)
        else:
            return _spelled_out(bare)
        rest = bare[match.end() :].lstrip("T ,")
        return day, _time_of_day(rest) if rest else None
    except Ambiguous:
        raise
    except (ValueError, OverflowError):
        raise ValueError(f"{quoted(text)} is not a date. Write it like 2027-03-21.") from None


def _numeric_date(text: str, match: re.Match[str], order: DateOrder | None) -> date:
    first, second, year = map(int, match.groups())
    if len(match[3]) == 2:
        year += 2000 if year < 69 else 1900  # As POSIX has it.
    if order is None and first != second and 1 <= first <= 12 and 1 <= second <= 12:
        raise Ambiguous(
            f"{quoted(text)} could have the day or the month first. Write it like 2027-03-21."
        )
    day_first = order == "dmy" if order else first > 12
    return date(year, second, first) if day_first else date(year, first, second)


def _time_of_day(text: str) -> time:
    if ":" not in text and not text.lower().endswith(("am", "pm")):
        raise ValueError(text)
    try:
        return time.fromisoformat(text)
    except ValueError:
        return parser.parse(text, tzinfos=_known_zone).timetz()


def _spelled_out(text: str) -> tuple[date, time | None]:
    """A date with its month in words. Read against two defaults, a missing part shows."""
    if not re.search(r"[^\W\d]{3}", text) or len(text) > 60:
        raise ValueError(text)
    one, other = (
        parser.parse(text, default=default, tzinfos=_known_zone)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))  # noqa: DTZ001
    )
    if one.date() != other.date():
        raise ValueError(text)
    return one.date(), one.timetz() if one.hour == other.hour else None


def _known_zone(name: str | None, offset: int | None) -> int | None:
    """Abbreviations such as CST name several zones, so only offsets and UTC are read."""
    if name and offset is None:
        raise ValueError(name)
    return offset
