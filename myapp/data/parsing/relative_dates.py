"""Dates that are counted from today, such as `@today-7` and `@last-month`."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from myapp.core.errors import quoted

NOW = "@now"
_STEPS = {"last": -1, "this": 0, "next": 1}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
# With what a person reads for each.
PERIODS = {f"@{step}-{unit}": f"{step} {unit}" for unit in ("week", *_MONTHS) for step in _STEPS}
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


def relative_days(text: str, today: date) -> Days:
    """A week starts on Monday."""
    if (offset := 0 if is_now(text) else days_from_today(text)) is not None:
        return Days(day := today + timedelta(days=offset), day)
    if (period := PERIODS.get(text.strip().lower().replace("_", "-"))) is None:
        raise ValueError(
            f"{quoted(text)} is not a date. Valid: @now, @today, @today-7, @today+30, and @this-, "
            "@last- or @next- with week, month, quarter or year."
        )
    step, unit = period.split()
    if months := _MONTHS.get(unit):
        start = today.replace(month=today.month - (today.month - 1) % months, day=1)
        length = relativedelta(months=months)
    else:
        start, length = today - timedelta(days=today.weekday()), relativedelta(weeks=1)
    first = start + length * _STEPS[step]
    return Days(first, first + length - timedelta(days=1))


def in_words(text: str) -> str:
    """Any other text stays as it is."""
    if (offset := days_from_today(text)) is None:
        return "now" if is_now(text) else PERIODS.get(text, text)
    days = f"{abs(offset)} day{'s' * (abs(offset) > 1)}"
    return "today" if not offset else f"{days} ago" if offset < 0 else f"{days} from today"
