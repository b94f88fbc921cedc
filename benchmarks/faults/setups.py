"""The two ways to install Monark, each with the faults that it can have."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import psycopg

from tests.support import programs
from tests.support.cluster import cluster, single_server

DISK_MEGABYTES = 512


@dataclass(frozen=True)
class Fault:
    name: str
    # The fault lasts for as long as the block does.
    cause: Callable[[], AbstractContextManager[None]]
    # A door that must be refused before the fault ends: a full disk may take a while to be felt.
    felt_by: str | None = None
    # Whether Monark mends it alone, at once, so that the clock starts with the fault.
    is_instant: bool = False


Setup = Iterator[tuple[Any, list[Fault]]]


@contextmanager
def on_sqlite(folder: Path, environment: dict[str, str]) -> Setup:
    with (
        small_disk(folder / "data") as data,
        single_server(folder, environment, data_dir=data, rate_limit=0) as site,
    ):
        (server,) = site.servers

        @contextmanager
        def children_killed() -> Iterator[None]:
            for child in psutil.Process(server.process.pid).children(recursive=True):
                child.kill()
            yield

        @contextmanager
        def supervisor_killed() -> Iterator[None]:
            server.process.kill()
            server.process.wait()
            yield
            server.start()

        yield (
            site,
            [
                Fault("Disk full", lambda: filled(data), felt_by="create"),
                Fault("Web processes and worker killed", children_killed, is_instant=True),
                Fault("All of `serve` killed", lambda: stopped(server)),
                Fault("Only the supervisor killed", supervisor_killed, is_instant=True),
            ],
        )


@contextmanager
def on_cluster(folder: Path, environment: dict[str, str]) -> Setup:
    found = {
        "nginx": programs.find_nginx(),
        "Redis": shutil.which("redis-server"),
        "PostgreSQL": programs.find_postgres(),
    }
    if missing := [name for name, program in found.items() if not program]:
        raise SystemExit(f"Install {' and '.join(missing)}, or run only the part named sqlite.")
    with (
        small_disk(folder / "data") as data,
        small_disk(folder / "postgres") as disk,
        programs.running(programs.Postgres(found["PostgreSQL"], disk, durable=True)) as postgres,
        programs.running(programs.Redis(found["Redis"])) as redis,
        cluster(
            found["nginx"],
            folder,
            environment,
            data_dir=data,
            database_url=(url := f"{postgres.url}/postgres"),
            redis_url=redis.url,
        ) as site,
    ):

        @contextmanager
        def log_without_room() -> Iterator[None]:
            """The load alone would take minutes to need another file of PostgreSQL's log."""
            with filled(disk):
                with suppress(psycopg.Error), psycopg.connect(url, autocommit=True) as connection:
                    while True:
                        connection.execute("SELECT txid_current(), pg_switch_wal()")
                programs.wait_for(lambda: not postgres.is_running, what="PostgreSQL to give up")
                yield
            postgres.start()

        yield (
            site,
            [
                Fault("One web server killed", lambda: stopped(site.servers[0])),
                Fault("One worker killed", lambda: stopped(site.workers[0])),
                Fault("PostgreSQL restarted", lambda: stopped(postgres, "fast")),
                Fault("PostgreSQL crashed", lambda: stopped(postgres, "immediate")),
                Fault("PostgreSQL's disk full", lambda: filled(disk), felt_by="create"),
                Fault("No room for PostgreSQL's log", log_without_room),
                Fault("Data folder full", lambda: filled(data), felt_by="upload"),
                Fault("Redis killed", lambda: stopped(redis)),
            ],
        )


@contextmanager
def stopped(service: Any, *how: str) -> Iterator[None]:
    """Afterwards it is started again, as a service manager would."""
    service.stop(*how)
    yield
    service.start()


@contextmanager
def small_disk(path: Path) -> Iterator[Path]:
    """Only this process and its children see it: the command has a mount namespace of its own."""
    path.mkdir()
    options = f"size={DISK_MEGABYTES}m,mode=700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "monark", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    if not disk.is_mount():
        raise RuntimeError(f"{disk} is not a disk of its own.")
    ballast, block = disk / "ballast", bytes(2**20)
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while os.write(file.fileno(), block):
            pass
    try:
        yield
    finally:
        ballast.unlink()
