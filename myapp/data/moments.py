"""A point in time as people and models write it, for settings such as a start or a deadline."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from myapp.core.errors import Invalid, quoted
from myapp.data.notation import parse_moment


def instant(text: str, timezone: str, argument: str, *, end_of_day: bool = False) -> datetime:
    """With no offset it is in `timezone`. A bare date is the start of that day, or its end."""
    try:
        day, time_of_day = parse_moment(text)
    except ValueError as error:
        raise Invalid.at(argument, str(error)) from None
    if not 1900 < day.year < 3000:
        raise Invalid.at(argument, f"{quoted(text)} is out of range.")
    if time_of_day is None:
        time_of_day = time(23, 59) if end_of_day else time.min
    zone = time_of_day.tzinfo or ZoneInfo(timezone)
    return datetime.combine(day, time_of_day, zone).astimezone(UTC)
