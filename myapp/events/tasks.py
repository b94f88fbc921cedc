"""Housekeeping. Pages and tools do not wait for it, but mail and automations do."""

from myapp.events.area import events
from myapp.events.seats import release_expired_holds

events.every(seconds=30)(release_expired_holds)
