"""What the benchmark needs of a running product, whichever it is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import httpx2
import psutil

from benchmarks.peer.serving import Server

Door = Literal["REST", "MCP"]
Deal = dict[str, Any]


@dataclass(frozen=True)
class Request:
    path: str
    # Sent as JSON, in a POST.
    body: object = None

    @property
    def method(self) -> str:
        return "GET" if self.body is None else "POST"


@dataclass(frozen=True)
class Listing:
    limit: int = 25
    search: str | None = None
    # With a stage: those in it that have at least this amount, the largest first.
    stage: str | None = None
    at_least: int = 0
    total: bool = False


def rpc(method: str, **params: object) -> Request:
    return Request("/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def headers(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}


def client_for(url: str, token: str) -> httpx2.Client:
    return httpx2.Client(base_url=url, headers=headers(token), trust_env=False, timeout=3600)


class Service:
    """A server that load can be sent to."""

    name: str
    url: str
    # Not an admin's.
    token: str
    server: Server
    # The first process of its database server, if it has one.
    database: psutil.Process | None = None

    def send(self, request: Request) -> Any:
        """The result, without the envelope of MCP."""
        with client_for(self.url, self.token) as client:
            answer = client.request(request.method, request.path, json=request.body)
        result = answer.raise_for_status().json()
        if "jsonrpc" in result and "content" in (result := result["result"]):
            return json.loads(result["content"][0]["text"])
        return result

    def cpu_seconds(self) -> float:
        """Of all of its processes, the database's included, and of those that have ended."""
        seconds = 0.0
        for process in (*_family(self.server.process), *_family(self.database)):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])
        return seconds

    def megabytes(self) -> tuple[float, float]:
        """Its own processes' resident memory: added up, and with each shared page counted once."""
        sizes = [process.memory_full_info() for process in _family(self.server.process)]
        return sum(size.rss for size in sizes) / 1e6, sum(size.pss for size in sizes) / 1e6


class Product(Service, ABC):
    """One that keeps the deals."""

    # What a list calls its total.
    total_key: str

    @abstractmethod
    def load(self, file: Path) -> None:
        """Import the deals from a CSV file."""

    def after_load(self) -> None:
        """Do what PostgreSQL would soon do by itself, and whatever else the requests need."""

    def settle(self) -> None:
        """Wait for the background work that requests set off."""

    @abstractmethod
    def get(self, door: Door, number: int) -> Request: ...

    @abstractmethod
    def listing(self, door: Door, listing: Listing) -> Request: ...

    @abstractmethod
    def create(self, door: Door, deal: Deal) -> Request: ...

    @abstractmethod
    def create_all(self, deals: Sequence[Deal]) -> Request: ...

    @abstractmethod
    def deals_in(self, result: Any) -> list[Deal]:
        """The values of the records in a result, from either door."""

    @abstractmethod
    def count(self, model: str) -> int: ...


class Platform(Product):
    """One that also adds up, changes records by filter, follows relations and runs automations."""

    @abstractmethod
    def stage_totals(self) -> Request:
        """The number of deals in each stage, and the sum of their amounts."""

    @abstractmethod
    def totals_in(self, result: Any) -> dict[str, tuple[int, Decimal]]:
        """By stage, the number and the sum in a result."""

    @abstractmethod
    def postpone(self, owners: list[str], due: str) -> None:
        """Give these owners' deals another date, in one request."""

    @abstractmethod
    def count_due(self, due: str) -> int: ...

    @abstractmethod
    def add_shop(self, lines: int) -> None:
        """The customers, orders and lines of `benchmarks.shop`."""

    @abstractmethod
    def lines_of(self, country: str, *, total: bool) -> Request:
        """25 of the lines whose order's customer is there."""

    @abstractmethod
    def lines_in(self, result: Any) -> list[int]:
        """The numbers of the lines in a result."""

    @abstractmethod
    def following_up(self) -> AbstractContextManager[None]:
        """In this block a new deal over 1,000 gets a task, from an automation that logs each step."""


def _family(parent: psutil.Process | None) -> Iterator[psutil.Process]:
    if parent:
        yield parent
        yield from parent.children(recursive=True)
