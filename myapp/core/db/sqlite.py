"""SQLite under several processes: its connections, its one write lock, and its log file."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, Engine

from myapp.core.errors import DatabaseAway, DatabaseBusy

WRITE_WAIT_SECONDS = 30
# Most commits rewrite the same few pages, so a longer log has little more to copy back.
_LOG_BYTES = 2**25
_PRAGMAS = (
    "journal_mode=WAL",
    # `writing` does both of these itself.
    "synchronous=NORMAL",
    "wal_autocheckpoint=0",
    f"journal_size_limit={_LOG_BYTES}",
    # In kB, for each connection. The system's own cache has the rest, once for all of them.
    "cache_size=-512",
    "foreign_keys=ON",
)

_sync = getattr(os, "fdatasync", os.fsync)  # macOS has only the second.
# Waiting for the write lock means polling, so only one thread of each process does.
_writer = threading.Lock()
_translation = lru_cache(maxsize=64)(str.maketrans)


def configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("unicode_lower", 1, _lower, deterministic=True)
    connection.create_function("translate", 3, _translate, deterministic=True)


def _lower(text: str | None) -> str | None:
    return text and text.lower()


def _translate(text: str | None, letters: str, replacements: str) -> str | None:
    """As PostgreSQL has it."""
    return text and text.translate(_translation(letters, replacements))


@contextmanager
def writing(connection: Connection, patience: float) -> Iterator[None]:
    """Hold the write lock for a block that commits, and return once the commit is on disk.

    This is what `synchronous=FULL` promises, but the next writer does not wait for the disk too.
    """
    deadline, log = time.monotonic() + patience, Path(f"{connection.engine.url.database}-wal")
    if not _writer.acquire(timeout=patience):
        raise DatabaseBusy
    try:
        _begin(cast(sqlite3.Connection, connection.connection.driver_connection), deadline)
        yield
        if log.stat().st_size > _LOG_BYTES:
            # The commit stands, also where a full disk leaves it in the log for now.
            with suppress(sqlite3.OperationalError):
                _checkpoint(connection.engine)
    finally:
        _writer.release()
    try:
        with log.open("r+b", buffering=0) as file:
            _sync(file.fileno())
    except OSError as error:
        # Others see the commit already, so "nothing was saved" would be false.
        raise DatabaseAway from error


def _begin(connection: sqlite3.Connection, deadline: float) -> None:
    """SQLite's own wait backs off to 100 ms, which lets a busy process starve the others."""
    with _waiting(connection, milliseconds=0):
        for attempt in count(1):
            try:
                connection.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
                if time.monotonic() > deadline:
                    raise DatabaseBusy from None
            time.sleep(0.0001 if attempt < 2000 else 0.005)


def _checkpoint(engine: Engine) -> None:
    """The automatic kind lets other processes write meanwhile, so under load it never catches up."""
    with closing(engine.raw_connection()) as pooled:
        connection = cast(sqlite3.Connection, pooled.driver_connection)
        with _waiting(connection, milliseconds=10):
            connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()


@contextmanager
def _waiting(connection: sqlite3.Connection, *, milliseconds: int) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout={milliseconds}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout={WRITE_WAIT_SECONDS * 1000}")
