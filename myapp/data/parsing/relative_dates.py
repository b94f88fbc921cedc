"""Dates that are counted from today, such as `@today-7` and `@last-month`."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from myapp.core.errors import quoted

NOW = "@now"
_SHIFTS = {"last": -1, "this": 0, "next": 1}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    **{unit: relativedelta(months=months) for unit, months in _MONTHS.items()},
}
# With what a person reads for each.
PERIODS = {f"@{step}-{unit}": f"{step} {unit}" for unit in ("week", *_MONTHS) for step in _SHIFTS}
# An address turns a bare + into a space.
_DAY = re.compile(r"@today(?:(?: *([+-]) *| +)([0-9]{1,5}))?")


class Days(NamedTuple):
    first: date
    last: date


def is_now(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == NOW


def days_from_today(text: str) -> int | None:
    """None if the text names no single day in that way."""
    match = _DAY.fullmatch(text.strip().lower())
    return int(f"{match[1] or ''}{match[2] or 0}") if match else None


def start_of(day: date, unit: str) -> date:
    """The first day of the period, one of `STEPS`, that holds it. A week starts on Monday."""
    if months := _MONTHS.get(unit):
        return day.replace(month=day.month - (day.month - 1) % months, day=1)
    return day - timedelta(days=day.weekday() * (unit == "week"))


def relative_days(text: str, today: date) -> Days:
    if (offset := 0 if is_now(text) else days_from_today(text)) is not None:
        return Days(day := today + timedelta(days=offset), day)
    if (period := PERIODS.get(text.strip().lower().replace("_", "-"))) is None:
        raise ValueError(
            f"{quoted(text)} is not a date. Valid: @now, @today, @today-7, @today+30, and @this-, "
            "@last- or @next- with week, month, quarter or year."
        )
    step, unit = period.split()
    first = start_of(today, unit) + STEPS[unit] * _SHIFTS[step]
    return Days(first, first + STEPS[unit] - timedelta(days=1))


def in_words(text: str) -> str:
    """Any other text stays as it is."""
    if (offset := days_from_today(text)) is None:
        return "now" if is_now(text) else PERIODS.get(text, text)
    days = f"{abs(offset)} day{'s' * (abs(offset) > 1)}"
    return "today" if not offset else f"{days} ago" if offset < 0 else f"{days} from today"
