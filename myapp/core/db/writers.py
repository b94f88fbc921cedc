"""The queue of one process's writers, which keeps them from using up its threads and connections."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flask import has_request_context

from myapp.core.errors import DatabaseBusy

# How long a writer waits, in seconds, while no other gets to begin.
REQUEST_TIMEOUT = 10
COMMAND_TIMEOUT = 30
_JOB_TIMEOUT = 3600
# Further requests give up much sooner. See `core.web.capacity`.
MAX_STALLED_REQUESTS = 24
_STALLED_AFTER_SECONDS = 2

_in_job = ContextVar("in_job", default=False)


@contextmanager
def waiting_as_job() -> Iterator[None]:
    """A job that gave up on saving its result would send its mail or its request again."""
    token = _in_job.set(True)
    try:
        yield
    finally:
        _in_job.reset(token)


def write_timeout() -> float:
    if _in_job.get():
        return _JOB_TIMEOUT
    return REQUEST_TIMEOUT if has_request_context() else COMMAND_TIMEOUT


class WriterQueue:
    """A crowd that is being served waits its turn. One that is stuck is refused."""

    def __init__(self, at_once: int) -> None:
        self._places = threading.Semaphore(at_once)
        self._waiting: set[int] = set()
        self._moved_at = time.monotonic()

    def try_enter(self) -> bool:
        entered = self._places.acquire(blocking=False)
        if entered and self._waiting <= {threading.get_ident()}:
            self.note_begun()
        return entered

    def enter(self, seconds: float) -> float:
        """Wait for a place, and return the deadline for beginning. It may raise `DatabaseBusy`."""
        started = time.monotonic()

        def deadline() -> float:
            return min(max(started, self._moved_at) + seconds, started + 3 * seconds)

        if self.is_crowded:
            self._wait(lambda: min(deadline(), self._moved_at + _STALLED_AFTER_SECONDS))
        else:
            self.note_waiting()
            try:
                self._wait(deadline)
            finally:
                self.note_done_waiting()
        return deadline()

    @property
    def is_crowded(self) -> bool:
        """For a request that is not yet among those waiting."""
        is_full = len(self._waiting) >= MAX_STALLED_REQUESTS
        return is_full and threading.get_ident() not in self._waiting and has_request_context()

    def note_waiting(self) -> None:
        self._waiting.add(threading.get_ident())

    def note_done_waiting(self) -> None:
        self._waiting.discard(threading.get_ident())

    def note_begun(self) -> None:
        self._moved_at = time.monotonic()

    def leave(self) -> None:
        self._places.release()

    def _wait(self, deadline: Callable[[], float]) -> None:
        while not self._places.acquire(timeout=max(deadline() - time.monotonic(), 0)):
            if time.monotonic() >= deadline():
                raise DatabaseBusy
