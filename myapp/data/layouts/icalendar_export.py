from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, islice

from myapp.core.preferences import ORGANIZATION_ID
from myapp.data.layouts.calendar import every_dated, moment_of
from myapp.data.layouts.layout import Layout

_END = b"END:VCALENDAR\r\n"


def icalendar_chunks(layout: Layout) -> Iterator[bytes]:
    """One event for each dated record: all day for a date, and an instant in UTC for a time."""
    from icalendar import Calendar, Event  # Slow to import, and seldom needed.

    name = f"{layout.access.model.name}: {layout.field.label}"
    calendar = Calendar({"PRODID": "-//Monark//Records//EN", "VERSION": "2.0"})
    calendar.add("X-WR-CALNAME", name)
    cards = every_dated(layout)
    first = list(islice(cards, 1))  # A bad filter is refused before the file begins.
    yield calendar.to_ical().removesuffix(_END)
    for card in chain(first, cards):
        moment = moment_of(layout, card)
        event = Event()
        # Stable, so that importing the file again updates events instead of doubling them.
        event.add("UID", f"{card['id']}.{layout.field.column}@{ORGANIZATION_ID.get()}")
        event.add("SEQUENCE", card["version"])
        event.add("DTSTAMP", card["updatedAt"])
        event.add("DTSTART", moment.astimezone(UTC) if isinstance(moment, datetime) else moment)
        event.add("SUMMARY", card["title"])
        event.add("URL", card["url"])
        yield event.to_ical()
    yield _END
