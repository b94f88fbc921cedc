"""One request that changes the 10,000 deals that match a filter."""

import time
from collections.abc import Sequence
from datetime import date, timedelta

from benchmarks.peer.load import Work
from benchmarks.peer.product import Platform

NAME = "Change 10,000 by filter, records"
CHANGED, ROUNDS = 10_000, 2
_OWNERS = 50


def changes(products: Sequence[Platform], rows: int) -> list[Work]:
    """It leaves the deals changed, so it comes after the cases that compare their values."""
    owners = [f"owner{number}@example.com" for number in range(CHANGED * _OWNERS // rows)]
    matching = sum(number % _OWNERS < len(owners) for number in range(1, rows + 1))

    def run(product: Platform, turn: int) -> Work:
        due = str(date(2030, 1, 1) + timedelta(days=turn))
        started, cpu = time.monotonic(), product.cpu_seconds()
        product.postpone(owners, due)
        work = Work(matching, time.monotonic() - started, product.cpu_seconds() - cpu)
        if product.count_due(due) != matching:
            raise RuntimeError(f"{product.name} did not change just the deals that match.")
        return work

    rounds = [[run(product, turn) for product in products] for turn in range(ROUNDS)]
    return [sum(rest, first) for first, *rest in zip(*rounds, strict=True)]
