"""What the benchmarks share: a temporary workspace, a real server, and tables."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from flask import Flask

from myapp.accounts.actors import host_actor
from myapp.accounts.operations.tokens import issue_token
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewToken, NewUser
from myapp.core.jobs.broker import WAKER
from myapp.core.settings import Settings
from myapp.factory import create_app
from tests.support.html_forms import csrf_token_in
from tests.support.programs import running, wait_for
from tests.support.servers import PATIENCE, Server, as_environment

_PASSWORD = "benchmark password"


@dataclass(frozen=True)
class Bench:
    """A workspace with an admin and a member. Tokens follow their owner's roles."""

    app: Flask
    settings: Settings
    admin_id: str
    member_token: str

    def environment(self) -> dict[str, str]:
        return {**os.environ, **as_environment(self.settings.model_dump())}


def forget_settings() -> None:
    """What the shell has set must not point a run at a real workspace, mail server or model."""
    for name in [name for name in os.environ if name.startswith("MONARK_")]:
        del os.environ[name]


@contextmanager
def workspace(database_url: str = "") -> Iterator[Bench]:
    """On SQLite, or on an empty PostgreSQL database. The rate limit is off."""
    forget_settings()
    with tempfile.TemporaryDirectory(prefix="monark-benchmark-") as folder:
        chosen = Settings.model_validate(
            {"data_dir": Path(folder), "database_url": database_url, "rate_limit": 0}
        )
        app = create_app(chosen)
        app.extensions[WAKER] = lambda: None
        with app.app_context():
            host = host_actor()
            admin, member = (
                add_user(
                    host, NewUser(email=f"{role}@example.com", roles=[role], password=_PASSWORD)
                ).id
                for role in ("admin", "member")
            )
            token = issue_token(host, member, NewToken())
        yield Bench(app, chosen, admin, token)


@contextmanager
def served(bench: Bench, *options: str, **environment: str) -> Iterator[str]:
    """Run `monark serve` on the workspace, and yield its address."""
    log = bench.settings.data_dir / "server.log"
    with running(Server(bench.environment() | environment, log, *options)) as server:
        wait_for(server.is_up, PATIENCE, "the server")
        yield server.url


def signed_in(url: str, role: str, *, timeout: float | None) -> httpx2.Client:
    """A browser of the admin or the member, which sends the CSRF token."""
    limits = httpx2.Limits(max_connections=None)
    client = httpx2.Client(base_url=url, trust_env=False, timeout=timeout, limits=limits)
    form = {"email": f"{role}@example.com", "password": _PASSWORD}
    client.post("/login", data=form | {"csrf_token": csrf_token_in(client.get("/login"))})
    client.headers["X-CSRFToken"] = csrf_token_in(client.get("/"))
    return client


def milliseconds(
    work: Callable[[], object], before: Callable[[], object] = lambda: None, rounds: int = 5
) -> float:
    """The median of a few rounds."""
    times = []
    for _ in range(rounds):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print_row(row)


def print_row(row: Sequence[object]) -> None:
    print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
