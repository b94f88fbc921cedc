"""What the benchmarks share: a temporary workspace, a real server, timing and tables."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
from flask import Flask
from flask.testing import FlaskClient

from myapp.accounts.actors import host_actor
from myapp.accounts.operations.tokens import issue_token
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewToken, NewUser
from myapp.core.jobs.broker import WAKER
from myapp.core.settings import Settings
from myapp.factory import create_app

PASSWORD = "benchmark password"


@dataclass(frozen=True)
class Bench:
    """A workspace with an admin and a member. Tokens follow their owner's roles."""

    app: Flask
    settings: Settings
    admin_id: str
    member_id: str
    admin_token: str
    member_token: str

    def environment(self) -> dict[str, str]:
        values = self.settings.model_dump()
        return os.environ | {f"MONARK_{name.upper()}": str(value) for name, value in values.items()}

    def signed_in(self, who: str = "member") -> FlaskClient:
        """A client for pages, in this process."""
        client = self.app.test_client()
        token = csrf_token(client.get("/login").text)
        client.post(
            "/login",
            data={"email": f"{who}@example.com", "password": PASSWORD, "csrf_token": token},
        )
        return client


def csrf_token(page: str) -> str:
    return str(re.findall(r'name="csrf-token" content="([^"]+)"', page)[0])


@contextmanager
def workspace(database_url: str = "", **settings: str) -> Iterator[Bench]:
    """On SQLite, or on an empty PostgreSQL database. The rate limit is off."""
    with tempfile.TemporaryDirectory(prefix="monark-benchmark-") as folder:
        chosen = Settings.model_validate(
            {"data_dir": Path(folder), "database_url": database_url, "rate_limit": 0, **settings}
        )
        app = create_app(chosen)
        app.extensions[WAKER] = lambda: None
        with app.app_context():
            host = host_actor()
            ids = [
                add_user(
                    host, NewUser(email=f"{role}@example.com", roles=[role], password=PASSWORD)
                ).id
                for role in ("admin", "member")
            ]
            tokens = [issue_token(host, user_id, NewToken()) for user_id in ids]
        yield Bench(app, chosen, ids[0], ids[1], tokens[0], tokens[1])


@contextmanager
def served(bench: Bench, *options: str, **environment: str) -> Iterator[str]:
    """Run `monark serve` on the workspace, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "myapp", "serve", "--port", str(port), *options]
    with (
        (bench.settings.data_dir / "server.log").open("w") as log,
        subprocess.Popen(
            command, env=bench.environment() | environment, stdout=log, stderr=log
        ) as server,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            _wait_until_up(url, server)
            yield url
        finally:
            server.terminate()


def _wait_until_up(url: str, server: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{url}/healthz", trust_env=False).is_success:
                return
        time.sleep(0.1)
    raise RuntimeError("The server did not start.")


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print_row(row)


def print_row(row: Sequence[object]) -> None:
    print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
