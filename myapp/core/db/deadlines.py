"""Stops a read that takes too long. One thread watches them all, so a quick read pays nothing."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from sqlalchemy.exc import DBAPIError

from myapp.core.db.scope import Scope, current_scope
from myapp.core.errors import DomainError

READ_SECONDS = 30
_WATCH_SECONDS = 0.25


class ReadTimedOut(DomainError):
    code, status = "timeout", 400


@dataclass(slots=True)
class _Read:
    deadline: float
    interrupted: bool = False


_reads: dict[Scope, _Read] = {}


class read_deadline:
    """Past the deadline, the block's statements are interrupted. Nested, the outer one holds."""

    def __enter__(self) -> None:
        self._scope = scope = current_scope()
        self._is_outer = scope not in _reads
        if self._is_outer:
            _start_watching()
            _reads[scope] = _Read(time.monotonic() + READ_SECONDS)

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._is_outer and _reads.pop(self._scope).interrupted and isinstance(error, DBAPIError):
            raise ReadTimedOut(
                f"This read was stopped at the limit of {READ_SECONDS} seconds. "
                "Narrow it with a filter, or ask for less at once."
            ) from None


@contextmanager
def no_read_deadline() -> Iterator[None]:
    """For an export, which takes as long as there are rows."""
    read = _reads.get(current_scope()) or _Read(0)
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
        for scope, read in _reads.copy().items():
            if now > read.deadline and _reads.get(scope) is read:
                read.interrupted = True
                scope.interrupt()
