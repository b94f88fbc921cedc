"""Short transactions, with room between them for other writers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from myapp.core.db import on_sqlite
from myapp.core.db.transactions import transaction

T = TypeVar("T")

STEP_SECONDS = 0.05
FIRST_ROWS = 25
MAX_ROWS = 5000
# Longer than a writer that waits in another process sleeps between its tries.
_PAUSE_SECONDS = 0.006


class Pace:
    """How many rows fit one step. It is found by trying: rows, indexes and disks all differ."""

    def __init__(self) -> None:
        self.rows = FIRST_ROWS

    @contextmanager
    def step(self) -> Iterator[None]:
        with transaction():
            began = time.monotonic()
            yield
            took = max(time.monotonic() - began, 1e-6)
        self.rows = max(1, min(int(self.rows * min(STEP_SECONDS / took, 2)), MAX_ROWS))
        _let_others_write()

    def slices(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        start = 0
        while part := items[start : start + self.rows]:
            start += len(part)
            yield part


def _let_others_write() -> None:
    if on_sqlite():
        time.sleep(_PAUSE_SECONDS)
