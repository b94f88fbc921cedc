"""How one person reads numbers, money, days and times. All that is shown to people comes from here."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from myapp.core.util.money import currency_digits, format_money

Number = int | float | Decimal


class Marks(NamedTuple):
    thousands: str
    decimal: str


class DateFormat(NamedTuple):
    pattern: str
    # How to read 01/02/2027, where the pattern settles that.
    day_first: bool | None
    twelve_hours: bool = False


NUMBER_FORMATS = {
    "point": Marks(",", "."),
    "comma": Marks(".", ","),
    "space": Marks("\u00a0", ","),
    "apostrophe": Marks("’", "."),
}
DATE_FORMATS = {
    "day-month": DateFormat("{0.day} {0:%b} {0.year:04}", day_first=True),
    "month-day": DateFormat("{0:%b} {0.day}, {0.year:04}", day_first=False, twelve_hours=True),
    "dmy": DateFormat("{0.day:02}/{0.month:02}/{0.year:04}", day_first=True),
    "dmy-points": DateFormat("{0.day:02}.{0.month:02}.{0.year:04}", day_first=True),
    "mdy": DateFormat("{0.month:02}/{0.day:02}/{0.year:04}", day_first=False, twelve_hours=True),
    "iso": DateFormat("{0.year:04}-{0.month:02}-{0.day:02}", day_first=None),
}
_MARK = re.compile(r"(?<=\d)[,.](?=\d)")


@dataclass(frozen=True)
class Formats:
    """`actor.formats`. Someone who has chosen no format is shown the first of each kind."""

    timezone: str = "UTC"
    numbers: str | None = None
    dates: str | None = None

    @property
    def marks(self) -> Marks:
        return NUMBER_FORMATS[self.numbers or "point"]

    @property
    def day_first(self) -> bool | None:
        return DATE_FORMATS[self.dates].day_first if self.dates else None

    def number(self, value: Number) -> str:
        return self._marked(f"{_without_trailing_zeros(value):,f}")

    def typed_number(self, value: Number) -> str:
        """As an input holds it: with no thousands, which would be in the way of editing."""
        return self._marked(f"{_without_trailing_zeros(value):f}")

    def money(self, minor: int, currency: str) -> str:
        return self._marked(format_money(minor, currency))

    def amount(self, major: Number, currency: str) -> str:
        """Money in major units, as results and records have it."""
        minor = Decimal(str(major)).scaleb(currency_digits(currency))
        return self.money(int(minor.to_integral_value(ROUND_HALF_UP)), currency)

    def day(self, day: date) -> str:
        return DATE_FORMATS[self.dates or "day-month"].pattern.format(day)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.timezone))

    def time(self, moment: datetime) -> str:
        local = self.local(moment)
        if self.dates and DATE_FORMATS[self.dates].twelve_hours:
            return f"{local.hour % 12 or 12}:{local:%M} {'AM' if local.hour < 12 else 'PM'}"
        return f"{local:%H:%M}"

    def moment(self, moment: datetime) -> str:
        return f"{self.day(self.local(moment))}, {self.time(moment)}"

    def moment_with_zone(self, moment: datetime) -> str:
        """For mail, and for whoever else cannot tell which zone is meant."""
        return f"{self.moment(moment)} ({self.timezone})"

    def _marked(self, text: str) -> str:
        if self.numbers in (None, "point"):
            return text
        thousands, decimal = self.marks
        return _MARK.sub(lambda mark: thousands if mark[0] == "," else decimal, text)


def _without_trailing_zeros(value: Number) -> Decimal:
    return Decimal(str(value)).normalize()
