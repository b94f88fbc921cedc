"""Takes each measure of every product in turn."""

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import TypeVar

from benchmarks.peer.cases import Case, new_deals
from benchmarks.peer.load import CONNECTIONS, Probe, Work, drive
from benchmarks.peer.product import Product, Service

P = TypeVar("P", bound=Product)
S = TypeVar("S", bound=Service)

# The products take turns, so that a slow minute of the machine falls on all of them.
ROUNDS = 2
WARM_UP_SECONDS = 2


def requests(case: Case[P], products: Sequence[P], seconds: int) -> list[Work]:
    trials = {product: case.trial(product) for product in products}

    def run(product: P, seconds: int) -> Work:
        if case.first_adds:
            product.send(product.create("REST", case.first_adds))
        before = product.count("deals") if case.adds_deals else 0
        work = drive(product, trials[product].probes, seconds)
        product.settle()
        if case.adds_deals and product.count("deals") - before < work.count:
            raise RuntimeError(f"{product.name} kept fewer deals than it said it had created.")
        # wrk drops the requests under way, which are half done on average. That matters when slow.
        return replace(work, count=(work.count + CONNECTIONS / 2) * trials[product].share)

    return _in_turns(products, run, seconds)


def one_request(service: Service, probe: Probe, seconds: int) -> Work:
    return _in_turns([service], lambda one, seconds: drive(one, [probe], seconds), seconds)[0]


def automation_runs(products: Sequence[Product], seconds: int) -> list[Work]:
    """From the first deal until the last task, so runs left waiting count against the rate."""
    deals_before = {product: product.count("deals") for product in products}

    def tasks_once_done(product: Product) -> int:
        deadline = time.monotonic() + 120
        while (tasks := product.count("tasks")) != product.count("deals") - deals_before[product]:
            if time.monotonic() > deadline:
                raise RuntimeError(f"In {product.name}, a deal got no task, or more than one.")
            time.sleep(0.1)
        return tasks

    def run(product: Product, seconds: int) -> Work:
        probes, tasks = new_deals("REST", product).probes, tasks_once_done(product)
        started, cpu = time.monotonic(), product.cpu_seconds()
        drive(product, probes, seconds)
        done = tasks_once_done(product) - tasks
        return Work(done, time.monotonic() - started, product.cpu_seconds() - cpu)

    return _in_turns(products, run, seconds)


def import_seconds(product: Product, file: Path, rows: int) -> float:
    started = time.monotonic()
    product.load(file)
    seconds = time.monotonic() - started
    if product.count("deals") != rows:
        raise RuntimeError(f"{product.name} did not import every row.")
    product.after_load()
    return seconds


def command_seconds(command: Sequence[str]) -> float:
    def once() -> float:
        started = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        return time.monotonic() - started

    return statistics.median(once() for _ in range(5))


def _in_turns(products: Sequence[S], run: Callable[[S, int], Work], seconds: int) -> list[Work]:
    for product in products:
        run(product, WARM_UP_SECONDS)
    rounds = [[run(product, seconds) for product in products] for _ in range(ROUNDS)]
    return [reduce(add, works) for works in zip(*rounds, strict=True)]
