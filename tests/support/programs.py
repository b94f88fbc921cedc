"""Throw-away PostgreSQL and Redis servers, and finding the other programs that tests run."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def need(config, name, found):
    """The program's path. Without it the test skips, or fails under --require-programs."""
    if not found:
        give_up = pytest.fail if config.getoption("--require-programs") else pytest.skip
        give_up(f"{name} is not installed")
    return found


def find_chromium():
    """The shell comes first: it draws no window around each page, which is half of the work."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def find_nginx():
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def find_postgres():
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3])
    )
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=30, what="the condition"):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    """A server in an empty folder, or an earlier one's. Only a durable one syncs its commits."""

    def __init__(self, bin_folder, folder, *, durable=False):
        self.bin_folder, self.folder, self.port = bin_folder, Path(folder), free_port()
        # Without a database name.
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}"
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_connections=200"
        self._options += "" if durable else " -c fsync=off"
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = ("-U", "postgres", "-A", "trust", "-E", "UTF8", f"--locale={locale}", "--no-sync")
        if not (self.folder / "data").exists():
            self._run("initdb", *options)

    def start(self):
        self._run("pg_ctl", "-l", self.folder / "log", "-o", self._options, "-w", "start")

    @property
    def is_running(self):
        return (self.folder / "data/postmaster.pid").exists()

    def stop(self, mode="immediate"):
        """`immediate` is a crash: nothing more is written, and the next start replays the log."""
        if self.is_running:
            self._run("pg_ctl", "-m", mode, "-w", "stop")

    def _run(self, program, *arguments):
        command = [self.bin_folder / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )


class Redis:
    def __init__(self, program):
        self.program, self.port = program, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), what="Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running(server):
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def postgres_server(bin_folder, *, durable=False):
    """Yields the server's URL, without a database name."""
    with (
        tempfile.TemporaryDirectory(prefix="monark-postgres-") as folder,
        running(Postgres(bin_folder, folder, durable=durable)) as server,
    ):
        yield server.url


@contextmanager
def redis_server(program):
    with running(Redis(program)) as server:
        yield server.url
