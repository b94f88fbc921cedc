"""The time. Call `clock.now()` through the module, so that tests can move it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

_asked_at = ContextVar[datetime | None]("asked_at", default=None)


def now() -> datetime:
    return datetime.now(UTC)


def today(timezone: str) -> date:
    return now().astimezone(ZoneInfo(timezone)).date()


def when_asked() -> datetime:
    """What "now" means in a written value. Rules and filters go by `now`."""
    return _asked_at.get() or now()


@contextmanager
def as_asked_at(moment: datetime | None) -> Iterator[None]:
    """For a write that waits for an OK, so that it stores the very time that its card shows."""
    token = _asked_at.set(moment)
    try:
        yield
    finally:
        _asked_at.reset(token)
