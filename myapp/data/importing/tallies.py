"""Running totals of how well a column's values read as numbers, and as dates."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import get_args

from babel.numbers import is_currency

from myapp.core.util import clock
from myapp.data.parsing.notation import (
    CURRENCY_SIGNS,
    DateOrder,
    DecimalMark,
    date_orders,
    parse_moment,
    parse_share,
)
from myapp.data.parsing.zones import ABBREVIATION, offsets_of

# What a spreadsheet, or JavaScript, keeps of a number.
SAFE_DIGITS = 15
# Between two dates, as Notion writes it.
RANGE = " → "

# Digits that differ only in value read alike, so a million numbers have only a few shapes.
_TO_SHAPE = str.maketrans("23456789", "11111111")
_NO_LETTERS = re.compile(r"[^A-Za-z:/\n]{1,60}")
# CHF 12.50 and 12 USD. With a code in front and no decimals, as in TOP 10, it may be no amount.
_WITH_CODE = re.compile(r"-?([A-Z]{3})\s?(?=[^A-Za-z]*[.,])[^A-Za-z\n]+|[^A-Za-z\n]+\s([A-Z]{3})")
# With neither a decimal mark nor a sign, as in 1E5 or 0E0, it is a code.
_EXPONENT = re.compile(r"-?\d{1,30}([.,]\d{1,30}[eE][+-]?|[eE][+-])\d{1,3}")
_CODE = re.compile(r"\D*0\d.*|\+[\d ]*|.*\.|-0|\d{1,3}(\.\d{1,3}){3}")
_DATE = re.compile(
    r"\s*(\d{4}[-/.年] ?\d{1,2}[-/.月] ?\d|\d{1,2}[-/.] ?\d{1,2}[-/.] ?\d{4}"
    r"|\d{1,2}/\d{1,2}/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|([\w-]+\.?,? (den )?)?\d{1,2}\w{0,2}[-./ ]+(de )?[^\W\d]{3,12}[-./, ]+(del? )?\d\d"
    r"|(\w+,? )?[^\W\d]{3,12}\.? \d{1,2}\w{0,2},? \d{4}|\d{4}\.? [^\W\d]{3,12}\.? \d)"
)


@dataclass(frozen=True)
class Size:
    """The most digits before and after the decimal mark, and whether a mark is written at all."""

    whole: int = 0
    places: int = 0
    has_mark: bool = False

    def __or__(self, other: "Size") -> "Size":
        return Size(
            max(self.whole, other.whole),
            max(self.places, other.places),
            self.has_mark or other.has_mark,
        )


def _size(number: Decimal) -> Size:
    _, digits, exponent = number.as_tuple()
    zeros = len(digits) - len("".join(map(str, digits)).rstrip("0"))
    places = max(-int(exponent) - zeros, 0) if number else 0
    return Size(max(number.adjusted() + 1, 0) if number else 0, places, int(exponent) < 0)


def _currency_code(text: str) -> str | None:
    found = _WITH_CODE.fullmatch(text)
    return code if found and is_currency(code := found[1] or found[2]) else None


@lru_cache(maxsize=20_000)
def _readings(text: str) -> dict[DecimalMark, Decimal]:
    readings = {}
    if code := _currency_code(text):
        text = text.replace(code, "$")
    for mark in get_args(DecimalMark):
        with suppress(ValueError):
            readings[mark] = parse_share(text, mark)
    return readings


def _shapes(texts: Collection[str]) -> Counter[str]:
    plain = list(filter(_NO_LETTERS.fullmatch, texts))
    shapes = Counter("\n".join(plain).translate(_TO_SHAPE).split("\n") if plain else ())
    if len(plain) < len(texts):
        shapes.update(filter(_EXPONENT.fullmatch, texts))
        shapes.update(text.translate(_TO_SHAPE) for text in filter(_WITH_CODE.fullmatch, texts))
    return shapes


def is_number(text: str) -> bool:
    return any(map(_readings, _shapes([text])))


class NumberTally:
    def __init__(self) -> None:
        self.count = 0
        self._sizes: dict[DecimalMark, Size] = {".": Size(), ",": Size()}
        self.marks: set[DecimalMark] = set()
        self.signs: set[str] = set()
        self.has_code = False
        # Whether any is not a percentage.
        self.has_bare = False
        self.only_digits = True
        self.fits_floats = True
        self.unclear: str | None = None
        self._seen: set[str] = set()

    def size(self, marks: Sequence[DecimalMark]) -> Size:
        """Where the decimal mark is not known, enough for either."""
        return self._sizes[marks[0]] if len(marks) == 1 else self._sizes["."] | self._sizes[","]

    def add_texts(self, texts: Collection[str]) -> None:
        for shape, count in _shapes(texts).items():
            if readings := _readings(shape):
                self.count += count
                if shape not in self._seen:
                    self._add_shape(shape, readings, texts)
        if len(self._seen) > 10_000:
            self._seen.clear()
        long = (text for text in texts if len(text) > SAFE_DIGITS and is_number(text))
        self._check_floats(next(iter(_readings(text).values())) for text in long)

    def add_numbers(self, numbers: Collection[Decimal]) -> None:
        """Cells that the format marks as numbers, whatever the notation of the texts beside them."""
        self.count += len(numbers)
        texts = list(map(str, numbers))
        for shape in {text if "E" in text else text.translate(_TO_SHAPE) for text in texts}:
            for mark in self._sizes:
                self._sizes[mark] |= _size(Decimal(shape))
        self._check_floats(
            Decimal(text) for text in texts if len(text) > SAFE_DIGITS or "E" in text
        )

    def _add_shape(
        self, shape: str, readings: dict[DecimalMark, Decimal], texts: Collection[str]
    ) -> None:
        self._seen.add(shape)
        self.has_code = self.has_code or bool(_CODE.fullmatch(shape.strip()))
        self.has_bare = self.has_bare or "%" not in shape
        self.only_digits &= shape.strip("- ").isdigit()
        self.signs.update(sign for sign in (*CURRENCY_SIGNS, "%") if sign in shape)
        self.signs.update(filter(None, [_currency_code(shape)]))
        for mark, number in readings.items():
            self._sizes[mark] |= _size(number)
            self.fits_floats &= abs(number.adjusted()) < 300
        if len(readings) == 1:
            self.marks.update(readings)
        elif readings["."] != readings[","] and self.unclear is None:
            self.unclear = next(text for text in texts if text.translate(_TO_SHAPE) == shape)

    def _check_floats(self, numbers: Iterable[Decimal]) -> None:
        self.fits_floats = self.fits_floats and all(
            Decimal(repr(float(number))) == number for number in numbers
        )


def _moment(text: str) -> tuple[date, time | None] | None:
    if len(text) <= 60 and _DATE.match(text):
        with suppress(ValueError):
            if zone := unclear_zone(text):
                text = text.replace(zone, "UTC")
            return parse_moment(text, next(iter(date_orders(text)), None))
    return None


def unclear_zone(text: str) -> str | None:
    """The abbreviation that it ends with, if that has several meanings."""
    zone = None if text[-1:].isdigit() else ABBREVIATION.search(text)
    return zone[1] if zone and len(offsets_of(zone[1])) > 1 else None


def is_date(text: str) -> bool:
    return _moment(text) is not None


def lacks_century(text: str, day: date) -> bool:
    return str(day.year) not in text


class DateTally:
    def __init__(self) -> None:
        self.count = 0
        self.orders: set[DateOrder] = set()
        self.has_times = self.has_ranges = False
        self.zones: set[str] = set()
        self.unclear: str | None = None
        # Of the years to come that are written with two digits, the furthest, and its text.
        self.furthest_year = clock.now().year
        self.furthest: str | None = None

    def add_texts(self, texts: Collection[str]) -> None:
        for text in filter(_DATE.match, texts):
            if (moment := _moment(text)) is None:
                self.has_ranges = self.has_ranges or is_date(text.partition(RANGE)[0])
                continue
            day, time_of_day = moment
            if day.year > self.furthest_year and lacks_century(text, day):
                self.furthest_year, self.furthest = day.year, text
            if time_of_day and (zone := unclear_zone(text)):
                self.zones.add(zone)
            self.count += 1
            self.has_times = self.has_times or time_of_day not in (None, time.min)
            if len(orders := date_orders(text)) == 1:
                self.orders.update(orders)
            elif orders and self.unclear is None:
                self.unclear = text
