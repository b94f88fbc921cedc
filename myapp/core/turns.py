"""Lets the short requests of one process run one after another.

SQLite gives up Python's global lock at every row, so threads that read together switch at every
row too. Taking turns serves up to half as many lists again. Nobody waits for a slow request.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from myapp.core.db import on_sqlite

TURN_SECONDS = 0.005

_turn = threading.Lock()
_holder = 0
_ends_at = 0.0


@contextmanager
def taking_turns() -> Iterator[None]:
    global _ends_at, _holder
    if on_sqlite() and _turn.acquire(timeout=max(_ends_at - time.monotonic(), 0)):
        _holder, _ends_at = threading.get_ident(), time.monotonic() + TURN_SECONDS
    try:
        yield
    finally:
        end_turn()


def end_turn() -> None:
    """Let the next request begin, if this thread has the turn, before it waits for something."""
    global _holder
    if _holder == threading.get_ident():
        _holder = 0
        _turn.release()
