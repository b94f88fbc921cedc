"""Ranges of days, the range before each, and the periods that dates are grouped by."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from myapp.core.errors import Invalid
from myapp.core.util.formats import Formats
from myapp.data.parsing.relative_dates import STEPS, relative_days, start_of

RANGES = {
    "all": "All time",
    "7-days": "Last 7 days",
    "30-days": "Last 30 days",
    "90-days": "Last 90 days",
    "12-months": "Last 12 months",
    "month": "Month to date",
    "quarter": "Quarter to date",
    "year": "Year to date",
    "last-month": "Last month",
    "last-quarter": "Last quarter",
    "last-year": "Last year",
}
CUSTOM = "custom"
_DAY = timedelta(1)
_EARLIEST, _LATEST = date(1000, 1, 1), date(9000, 1, 1)


@dataclass(frozen=True)
class DateRange:
    first: date
    last: date
    # How far back the range before it lies.
    step: relativedelta

    @property
    def previous(self) -> "DateRange":
        last = self.last - self.step
        if (self.last + _DAY).day == 1 and not self.step.days:  # Months differ in length.
            last += relativedelta(day=31)
        return DateRange(self.first - self.step, last, self.step)

    def text(self, formats: Formats) -> str:
        return f"{formats.day(self.first)} to {formats.day(self.last)}"


def named_range(name: str, today: date) -> DateRange | None:
    """None is all time."""
    if name == "all":
        return None
    if name not in RANGES:
        raise Invalid.at("range", "There is no such range.")
    if name in STEPS:
        return DateRange(start_of(today, name), today, STEPS[name])
    if name.startswith("last-"):
        return _of_days(*relative_days(f"@{name}", today))
    if name == "12-months":
        return DateRange(today.replace(day=1) - relativedelta(months=11), today, STEPS["year"])
    days = int(name.partition("-")[0])
    return DateRange(today - timedelta(days - 1), today, relativedelta(days=days))


def chosen_range(sent: Mapping[str, str], today: date, default: str = "all") -> DateRange | None:
    """From an address: `range`, or else `from` and `to`."""
    name = sent.get("range") or (CUSTOM if sent.get("from") or sent.get("to") else default)
    if name != CUSTOM:
        return named_range(name, today)
    try:
        first, last = (date.fromisoformat(sent.get(end, "")) for end in ("from", "to"))
    except ValueError:
        raise Invalid("A date range needs its first day and its last.") from None
    if not _EARLIEST <= first <= last <= _LATEST:
        raise Invalid("A date range must end on or after its first day, in the years 1000 to 8999.")
    return _of_days(first, last)


def range_query(dates: DateRange | None) -> dict[str, str]:
    return {"from": str(dates.first), "to": str(dates.last)} if dates else {}


def _of_days(first: date, last: date) -> DateRange:
    """Whole months are set against as many whole months."""
    after = last + _DAY
    is_months = first.day == after.day == 1
    step = relativedelta(after, first) if is_months else relativedelta(days=(after - first).days)
    if after - first >= first - date.min:  # The calendar starts too late for a range before it.
        step = relativedelta(days=(first - date.min).days)
    return DateRange(first, last, step)


def period_text(start: date, period: str, formats: Formats) -> str:
    if period == "month":
        return f"{start:%b} {start.year}"
    if period == "quarter":
        return f"Q{(start.month + 2) // 3} {start.year}"
    if period == "year":
        return str(start.year)
    return f"Week of {formats.day(start)}" if period == "week" else formats.day(start)
