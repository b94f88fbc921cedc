"""Steady requests while an action runs, and the worst that each kind met."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx2


@dataclass
class Stream:
    method: str
    path: str
    per_second: int
    body: Any = None
    worst_ms: float = 0
    statuses: Counter[int] = field(default_factory=Counter)

    @property
    def refused(self) -> int:
        return sum(count for status, count in self.statuses.items() if status >= 400)

    def send(self, client: httpx2.Client) -> None:
        began = time.perf_counter()
        try:
            status = client.request(self.method, self.path, json=self.body).status_code
        except httpx2.TransportError:
            status = 599
        self.statuses[status] += 1
        self.worst_ms = max(self.worst_ms, (time.perf_counter() - began) * 1000)


@contextmanager
def under_load(client: httpx2.Client, *streams: Stream) -> Iterator[None]:
    """Requests leave on time, whether or not earlier ones have been answered."""
    over = threading.Event()
    with ThreadPoolExecutor(64) as senders, ThreadPoolExecutor(len(streams)) as timers:

        def keep_sending(stream: Stream) -> None:
            while not over.wait(1 / stream.per_second):
                senders.submit(stream.send, client)

        for stream in streams:
            timers.submit(keep_sending, stream)
        try:
            yield
        finally:
            over.set()
