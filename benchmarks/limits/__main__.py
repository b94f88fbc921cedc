"""Tries each limit on a real server or command, under a cap on memory and time. It needs Linux.

python -m benchmarks.limits [--large] [--only WORDS] [--database-url URL]
"""

import argparse
import re
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
import psutil

from benchmarks import harness
from benchmarks.limits import imports, requests
from benchmarks.limits.doors import MB, WORKS, Case, Doors, Refused, open_doors
from tests.support.models import StandInModel
from tests.support.servers import run_monark, serving

# For each process, of memory that it has asked for, whether or not it has touched it.
MEMORY_CAP = 2048 * MB
SECONDS = {"cheap": 300, "usual": 300, "large": 3600}


class Meter:
    """The CPU time of the server and of commands, and how far their memory rises."""

    def __init__(self) -> None:
        self._us, self._done = psutil.Process(), threading.Event()
        self._cpu_before, self._before = self._cpu(), self._memory()
        self._peak = self._before
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()

    def stop(self) -> tuple[float, int]:
        self._done.set()
        self._watcher.join()
        return self._cpu() - self._cpu_before, (self._peak - self._before) // MB

    def _watch(self) -> None:
        started = time.monotonic()
        while not self._done.wait(0.05 + (time.monotonic() - started) / 200):  # Looking is costly.
            self._peak = max(self._peak, self._memory())

    def _memory(self) -> int:
        """Without mapped files, such as the database, which the system can take back."""
        return sum(one.rss - one.shared for one in self._each("memory_info"))

    def _cpu(self) -> float:
        ended = self._us.cpu_times()
        living = sum(sum(one[:4]) for one in self._each("cpu_times"))
        return float(living + ended.children_user + ended.children_system)

    def _each(self, figure: str) -> Iterator[Any]:
        for process in self._us.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                yield getattr(process, figure)()


@contextmanager
def time_cap(seconds: int) -> Iterator[None]:
    def give_up(*_arguments: object) -> None:
        raise TimeoutError(f"No answer in {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def try_case(case: Case, doors: Doors) -> bool:
    case.file(doors.file)
    meter = Meter()
    try:
        with time_cap(SECONDS[case.cost]):
            answer = case.answer(doors)
    except (TimeoutError, httpx2.HTTPError) as error:
        answer = repr(error)
    finally:
        seconds, megabytes = meter.stop()
        doors.file.unlink(missing_ok=True)
    passed = case.accepts(answer)
    told = WORKS if case.expected == WORKS else f"names “{case.expected}”"
    harness.print_row(
        [case.limit, case.tried, told if passed else f"FAILED: {answer[-300:]}", seconds, megabytes]
    )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also the cases that take minutes")
    parser.add_argument("--only", default="", help="a pattern for the cases to run")
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    options = parser.parse_args()
    cases = [
        case
        for case in (*requests.CASES, *imports.CASES)
        if re.search(options.only, f"{case.limit}: {case.tried}")
        and (options.large or case.cost != "large")
    ]
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    model = StandInModel("openai")
    with harness.workspace(options.database_url) as bench, serving(model) as model.url:

        def command(arguments: list[str], given: str) -> str:
            ended = run_monark(bench.environment(), *arguments, stdin=given)
            if ended.returncode:
                raise Refused(ended.stderr)
            return str(ended.stdout)

        settings = model.environment() | {"MONARK_RATE_LIMIT": "100"}
        with harness.served(bench, "--workers", "1", **settings) as url:
            web = harness.signed_in(url, "admin", timeout=None)
            doors = open_doors(bench.app, web, command, model)
            harness.print_table(["Limit", "Tried", "Answer", "CPU, s", "Memory added, MB"], [])
            failures = sum(not try_case(case, doors) for case in cases)
    sys.exit(f"{failures} failed." if failures else 0)


if __name__ == "__main__":
    main()
