"""Lets the short requests of one process run one after another.

SQLite gives up Python's global lock at every row, so threads that read together switch at every
row too. One at a time serves up to half as many lists again. Nobody waits for a slow request.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from myapp.core.db import on_sqlite

HOLD_SECONDS = 0.005

_lock = threading.Lock()
_holder = 0
_ends_at = 0.0


@contextmanager
def holding_request_lock() -> Iterator[None]:
    global _ends_at, _holder
    if on_sqlite() and _lock.acquire(timeout=max(_ends_at - time.monotonic(), 0)):
        _holder, _ends_at = threading.get_ident(), time.monotonic() + HOLD_SECONDS
    try:
        yield
    finally:
        release_request_lock()


def release_request_lock() -> None:
    """Let the next request begin, if this thread holds the lock, before it waits for something."""
    global _holder
    if _holder == threading.get_ident():
        _holder = 0
        _lock.release()
