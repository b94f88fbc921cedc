"""Numbers and dates as people write them. What cannot be read raises `ValueError`."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Literal

from dateutil import parser

from myapp.core.errors import quoted
from myapp.data.parsing.months import with_month_named
from myapp.data.parsing.zones import ABBREVIATION, offsets_of

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]

# The currency of each sign, where it has only one.
CURRENCY_SIGNS = {"$": None, "¥": None, "€": "EUR", "£": "GBP", "₹": "INR"}

PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_PLAIN_WITH_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_SIGNS = "".join(CURRENCY_SIGNS)
_DECORATION = re.compile(rf"^([+-]?)\s*[{_SIGNS}]\s*|\s*[{_SIGNS}]$")
# An accounting format's zero, and its negative.
_ZERO = re.compile(rf"[{_SIGNS}]\s*-|-\s*[{_SIGNS}]")
_SIGN_BEFORE_BRACKET = re.compile(rf"^[{_SIGNS}]\s*(?=\()")
_SPELLING = str.maketrans(
    dict.fromkeys(" \u00a0\u202f\u2009’", "'")
    | dict(zip("−–－，．０１２３４５６７８９", "---,.0123456789", strict=True))
)
_GROUPED = {
    mark: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{group}']\d{{2,3}})*[{group}']\d{{3}}|\d*)([{mark}]\d+)?", re.ASCII
    )
    for mark, group in ((".", ","), (",", "."))
}
_NUMERIC_DATE = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})(?![\d:])", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})日?(?![\d:])", re.ASCII)
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)", re.ASCII)
# From 1927 to 2091. Outside that, a number is more likely a year or a mistake.
_DAY_NUMBER = re.compile(r"[1-6]\d{4}([.,]\d{1,20})?", re.ASCII)
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_ENGLISH_MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
# As in UTC+2, and in JavaScript's GMT+0200 (Central European Summer Time).
_NAMED_OFFSET = re.compile(
    r"(?<![a-z/])(?:UTC?|GMT|Z) ?([-+−–]) ?(\d\d?)(?::?(\d\d))?(?: \([^()]*\))?(?= \d{4}$|$)",
    re.IGNORECASE,
)
_ZONE_WITH_SIGN = re.compile(r"(?::\d\d|[ap]m) ?(?![ap]m)[a-z/]+ ?[-+] ?\d", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"\(((?:UTC|GMT)[-+−–][\d:]+)\)$")
# One time of day, with its offset. dateutil finds some meaning for any number beside it.
_CLOCK = re.compile(
    r"\d\d?(?=:|\s*[ap]\.?m)(?::\d\d?){0,2}(?:[.,]\d+)?(?:\s*[ap]\.?m\.?)?"
    r"(?:(?: ?\+\d| -\d|-\d\d)[\d:]*+(?!\s*[ap]\.?m)){0,2}",
    re.IGNORECASE,
)
# 9:00-10:00 also reads as nine o'clock in Hawaii. Programs write seconds or a T.
_FROM_TO = re.compile(r" (\d\d?):(\d\d)(?: ?[ap]m)?-(\d\d)(?::(\d\d))?$", re.IGNORECASE)


class Ambiguous(ValueError):
    """The text has two readings, and nothing says which is meant."""

    @classmethod
    def between(cls, text: str, low: object, high: object) -> "Ambiguous":
        return cls(f"{quoted(text)} could be {low} or {high}. Write the one that you mean.")


def parse_number(text: str, mark: DecimalMark | None = None) -> Decimal:
    """Read `1234.5`, `1,234.50`, `1.234,50`, `12,5` or `$ 12`. `mark` is the decimal mark, if known."""
    bare = text.strip()
    if mark != "," and PLAIN_NUMBER.fullmatch(bare):
        return Decimal(bare)
    if mark == "," and _PLAIN_WITH_COMMA.fullmatch(bare):
        return Decimal(bare.replace(",", "."))
    if _ZERO.fullmatch(bare):
        return Decimal(0)
    bare = _SIGN_BEFORE_BRACKET.sub("", bare)
    if bare.startswith("(") and bare.endswith(")"):  # How accountants write a negative.
        bare = "-" + bare[1:-1]
    elif bare.endswith("-"):  # And how their programs do.
        bare = "-" + bare[:-1]
    bare = _DECORATION.sub(r"\1", bare.replace("−", "-")).translate(_SPELLING)
    readings = {
        Decimal(re.sub(rf"[^-+\d{candidate}]", "", bare).replace(",", "."))
        for candidate in ([mark] if mark else [".", ","])
        if bare.strip("+-") and _GROUPED[candidate].fullmatch(bare)
    }
    if len(readings) > 1:
        raise Ambiguous.between(text, *sorted(readings, key=abs))
    if not readings:
        raise ValueError(f"{quoted(text)} is not a number.")
    return readings.pop()


def parse_share(text: str, mark: DecimalMark | None = None) -> Decimal:
    """A number, which may be written as a percentage: 5% is 0.05."""
    if (bare := text.rstrip()).endswith("%") and not any(sign in bare for sign in _SIGNS):
        return parse_number(bare[:-1], mark).scaleb(-2)
    return parse_number(text, mark)


def parse_moment(text: str, order: DateOrder | None = None) -> tuple[date, time | None]:
    """Read a date, and the time of day if it has one. `order` settles dates like 01/02/2027."""
    try:
        bare = _with_plain_offset(text.strip())
        if match := _YEAR_FIRST.match(bare):
            day, rest = date(*map(int, match.groups())), bare[match.end() :]
        elif match := _NUMERIC_DATE.match(bare):
            day, rest = _numeric_date(text, match, order), bare[match.end() :]
        elif named := with_month_named(bare):
            day, rest = date(_year(named[0]), named[1], named[2]), named[3]
        else:
            return _spelled_out(bare)
        rest = rest.removeprefix(".").lstrip("T ,")
        return day, _time_of_day(rest) if rest else None
    except Ambiguous:
        raise
    except (ValueError, OverflowError):
        raise ValueError(f"{quoted(text)} is not a date. Write it like 2027-03-21.") from None


def serial_date(text: str) -> str | None:
    """ISO text for 20270321, or for 46467.5 as spreadsheets count days. Otherwise None."""
    if match := _COMPACT_DATE.fullmatch(text):
        return "-".join(match.groups())
    if _DAY_NUMBER.fullmatch(text):
        seconds = round(Decimal(text.replace(",", ".")) * 86_400)
        return (_DAY_ZERO + timedelta(seconds=seconds)).isoformat()
    return None


def date_orders(text: str) -> tuple[DateOrder, ...]:
    """The orders that a date like 01/02/2027 can be read in. None, where order plays no part."""
    if not (match := _NUMERIC_DATE.match(text.strip())):
        return ()
    first, second = int(match[1]), int(match[2])
    if first == second or not 1 <= min(first, second) <= 12 or max(first, second) > 31:
        return ()
    return ("dmy",) if first > 12 else ("mdy",) if second > 12 else ("dmy", "mdy")


def _numeric_date(text: str, match: re.Match[str], order: DateOrder | None) -> date:
    first, second, year = int(match[1]), int(match[2]), _year(match[3])
    if order is None and len(date_orders(text)) > 1:
        raise Ambiguous(
            f"{quoted(text)} could have the day or the month first. Write it like 2027-03-21."
        )
    day_first = order == "dmy" if order else first > 12
    return date(year, second, first) if day_first else date(year, first, second)


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 69 else 1900)  # As POSIX has it.


def _with_plain_offset(text: str) -> str:
    """dateutil reads UTC+2 as POSIX does, two hours behind, where people mean two ahead."""
    if text[-1:] == "Z" or len(text) <= 10:  # As programs send them.
        return text
    if span := _FROM_TO.search(text):
        hour, minute, *end = (int(part or 0) for part in span.groups())
        if [hour, minute] < end:
            raise Ambiguous(f"{quoted(text)} is not a date as it stands: give one time of day.")
    if text[-1] == ")":
        text = _IN_BRACKETS.sub(r"\1", text)
    if not text[-1].isdigit() and (zone := ABBREVIATION.search(text)):
        if len(offsets := offsets_of(zone[1])) > 1:
            meanings = " or ".join(f"UTC{offset}" for offset in offsets)
            raise Ambiguous(
                f"{quoted(text)} is not a date as it stands: {zone[1]} could be {meanings}."
            )
        if offsets:
            return f"{text[: zone.start()]} {offsets[0]}"
    text = _NAMED_OFFSET.sub(
        lambda found: f"{'+' if found[1] == '+' else '-'}{found[2]:0>2}:{found[3] or '00'}", text
    )
    if _ZONE_WITH_SIGN.search(
        text
    ):  # CET+1 and Etc/GMT+2 mean different things to different people.
        raise ValueError(text)
    return text


def _time_of_day(text: str) -> time:
    if ":" not in text and not text.lower().endswith(("am", "pm")):
        raise ValueError(text)
    try:
        return time.fromisoformat(text)
    except ValueError:
        if _numbers_beside_clock(text):
            raise
        return parser.parse(text, tzinfos=_known_zone).timetz()


def _spelled_out(text: str) -> tuple[date, time | None]:
    """A date with its month in words. Read against two defaults, a missing part shows."""
    if len(text) > 60 or not _ENGLISH_MONTH.search(text):
        raise ValueError(text)
    if _numbers_beside_clock(text) > 2:  # A day and a year.
        raise ValueError(text)
    one, other = (
        parser.parse(text, default=default, tzinfos=_known_zone)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))  # noqa: DTZ001
    )
    if one.date() != other.date():
        raise ValueError(text)
    return one.date(), one.timetz() if one.hour == other.hour else None


def _numbers_beside_clock(text: str) -> int:
    return len(re.findall(r"\d+", _CLOCK.sub(" ", text, count=1)))


def _known_zone(name: str | None, offset: int | None) -> int | None:
    """By now a zone that can be read is an offset."""
    if (name and offset is None) or abs(offset or 0) >= 86_400:
        raise ValueError(name)
    return offset
