"""A point in time as people and models write it, for settings such as a start or a deadline."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from pydantic.alias_generators import to_camel

from myapp.core.errors import Invalid, quoted
from myapp.core.schemas import Input
from myapp.data.parsing.notation import parse_moment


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


def changed_instant(
    args: Input, name: str, current: datetime | None, timezone: str, *, end_of_day: bool
) -> datetime | None:
    """null clears it. An empty text, which models send for what they leave out, does not."""
    if text := getattr(args, name):
        return instant(text, timezone, to_camel(name), end_of_day=end_of_day)
    return None if args.sent(name) and text is None else current


def typed_time(moment: datetime | None, timezone: str) -> str:
    """As a browser's input for a date and time holds it."""
    return f"{moment.astimezone(ZoneInfo(timezone)):%Y-%m-%dT%H:%M}" if moment else ""
