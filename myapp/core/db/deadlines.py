"""Stops a read that takes too long. One thread watches them all, so a quick read pays nothing."""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Engine, event
from sqlalchemy.exc import DBAPIError

from myapp.core.errors import DomainError

READ_SECONDS = 30
_WATCH_SECONDS = 0.25


class ReadTimedOut(DomainError):
    code, status = "timeout", 400


@dataclass(slots=True)
class _Read:
    deadline: float
    interrupted: bool = False


# By thread.
_reads: dict[int, _Read] = {}
# The thread of each connection that is out of the pool.
_borrowers: dict[Any, int] = {}
# Keeps a connection from passing to another thread while it is being interrupted.
_returning = threading.Lock()


def watch_connections(engine: Engine) -> None:
    event.listen(engine, "checkout", _note_borrower)
    event.listen(engine, "reset", _forget_borrower)
    event.listen(engine, "invalidate", _forget_borrower)


def _note_borrower(connection: Any, *_details: object) -> None:
    _borrowers[connection] = threading.get_ident()


def _forget_borrower(connection: Any, _record: object, _state: object) -> None:
    with _returning:
        _borrowers.pop(connection, None)


@contextmanager
def read_deadline() -> Iterator[None]:
    """Past the deadline, the block's statements are interrupted. Nested, the outer one holds."""
    thread = threading.get_ident()
    if thread in _reads:
        yield
        return
    _start_watching()
    read = _reads[thread] = _Read(time.monotonic() + READ_SECONDS)
    try:
        yield
    except DBAPIError:
        if not read.interrupted:
            raise
        raise ReadTimedOut(
            f"This read was stopped at the limit of {READ_SECONDS} seconds. "
            "Narrow it with a filter, or ask for less at once."
        ) from None
    finally:
        del _reads[thread]


@contextmanager
def no_read_deadline() -> Iterator[None]:
    """For an export, which takes as long as there are rows."""
    read = _reads.get(threading.get_ident()) or _Read(0)
    read.deadline = math.inf
    try:
        yield
    finally:
        read.deadline = time.monotonic() + READ_SECONDS


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, name="deadlines", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(_WATCH_SECONDS)
        now = time.monotonic()
        for thread, read in _reads.copy().items():
            if now > read.deadline:
                with _returning:
                    _interrupt(thread, read)


def _interrupt(thread: int, read: _Read) -> None:
    for connection, borrower in _borrowers.copy().items():
        if borrower == thread and _reads.get(thread) is read:
            read.interrupted = True
            with suppress(Exception):  # A connection that has broken runs nothing.
                if isinstance(connection, sqlite3.Connection):
                    connection.interrupt()
                else:
                    connection.cancel_safe(timeout=1)
