"""The queue of one process's writers, which keeps them from using up its threads and connections."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flask import has_request_context

from myapp.core.errors import DatabaseBusy

# How long a writer waits for others, in seconds.
REQUEST_TIMEOUT = 10
COMMAND_TIMEOUT = 30
_JOB_TIMEOUT = 3600
# Further requests wait only while the queue moves. See `core.web.capacity`.
MAX_STALLED_REQUESTS = 24
_STALLED_AFTER_SECONDS = 1.0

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
    def __init__(self, at_once: int) -> None:
        self._places = threading.Semaphore(at_once)
        self._waiting: set[int] = set()
        self._moved_at = time.monotonic()

    def try_enter(self) -> bool:
        entered = self._places.acquire(blocking=False)
        if entered:
            self._moved_at = time.monotonic()
        return entered

    def enter(self, deadline: float) -> None:
        """Wait for a place, or raise `DatabaseBusy`."""
        if has_request_context() and len(self._waiting) >= MAX_STALLED_REQUESTS:
            self._wait_while_moving(deadline)
        else:
            self._wait(deadline)
        self._moved_at = time.monotonic()

    def leave(self) -> None:
        self._places.release()

    def _wait(self, deadline: float) -> None:
        self._waiting.add(threading.get_ident())
        try:
            if not self._places.acquire(timeout=max(deadline - time.monotonic(), 0)):
                raise DatabaseBusy
        finally:
            self._waiting.discard(threading.get_ident())

    def _wait_while_moving(self, deadline: float) -> None:
        while (
            seconds := min(deadline, self._moved_at + _STALLED_AFTER_SECONDS) - time.monotonic()
        ) > 0:
            if self._places.acquire(timeout=seconds):
                return
        raise DatabaseBusy
