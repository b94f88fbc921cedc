"""An event as an iCalendar file."""

from myapp.core.preferences import ORGANIZATION_ID
from myapp.core.util import clock
from myapp.core.web.urls import absolute_url
from myapp.events.models import Event


def calendar_file(event: Event) -> bytes:
    """Its UID never changes and its sequence rises, so adding it again updates the entry."""
    import icalendar  # Slow to import, and seldom needed.

    entry = icalendar.Event()
    properties = {
        "uid": f"{event.id}@{ORGANIZATION_ID.get()}",
        "sequence": event.version,
        "dtstamp": clock.now(),
        "dtstart": event.starts_at,
        "dtend": event.ends_at,
        "summary": event.name,
        "location": event.location,
        "description": event.description,
        "url": absolute_url(event.path),
    }
    for name, value in properties.items():
        if value:
            entry.add(name, value)
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//Monark//Events//EN")
    calendar.add("version", "2.0")
    calendar.add_component(entry)
    return bytes(calendar.to_ical())
