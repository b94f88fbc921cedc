"""SQLite under several processes: its connections, its one write lock, and its log file."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, Engine

from myapp.core.db.writers import COMMAND_TIMEOUT
from myapp.core.errors import DatabaseBusy, Unavailable

OLDEST_VERSION = (3, 36)

# Most commits rewrite the same few pages, so a longer log has little more to copy back.
_LOG_BYTES = 2**25
_PRAGMAS = (
    "journal_mode=WAL",
    # A commit is on disk before anyone can see it.
    "synchronous=FULL",
    "wal_autocheckpoint=0",  # See `checkpoint`.
    f"journal_size_limit={_LOG_BYTES}",
    # In kB, for each connection. The system's own cache has the rest, once for all of them.
    "cache_size=-512",
    "foreign_keys=ON",
)

# After a checkpoint that a long reader has held up, such as an export or another program.
_CHECKPOINT_PAUSE_SECONDS = 2

_checkpointing = threading.Lock()
_no_checkpoint_before = 0.0
_translation = lru_cache(maxsize=64)(str.maketrans)


def check_version() -> None:
    """Python uses the system's SQLite, and an old one would fail on some later statement."""
    if sqlite3.sqlite_version_info < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise Unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Monark needs {oldest} or later. "
            "Use a newer Python, or PostgreSQL."
        )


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


def begin(connection: Connection, deadline: float, before_waiting: Callable[[], None]) -> None:
    """SQLite's own wait backs off to 100 ms, which lets a busy process starve the others."""
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    with _waiting(driver, milliseconds=0):
        for attempt in count(1):
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
                if time.monotonic() > deadline:
                    raise DatabaseBusy from None
            before_waiting()
            time.sleep(0.0001 if attempt < 2000 else 0.005)


def checkpoint(engine: Engine) -> None:
    """Copy a long log back, and start it anew. The automatic kind never catches up under load."""
    global _no_checkpoint_before
    if time.monotonic() < _no_checkpoint_before or not _checkpointing.acquire(blocking=False):
        return
    try:
        if _log_file(engine.url.database).stat().st_size <= _LOG_BYTES or _restart_log(engine):
            return
    except (OSError, sqlite3.OperationalError):
        pass  # Commits stand, also where a full disk leaves them in the log for now.
    finally:
        _checkpointing.release()
    _no_checkpoint_before = time.monotonic() + _CHECKPOINT_PAUSE_SECONDS


@lru_cache(maxsize=4)
def _log_file(database: str | None) -> Path:
    return Path(f"{database}-wal")


def _restart_log(engine: Engine) -> bool:
    with closing(engine.raw_connection()) as pooled:
        driver = cast(sqlite3.Connection, pooled.driver_connection)
        # The first pass holds up no writer, and leaves little for the second, which does.
        driver.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        with _waiting(driver, milliseconds=20):
            ((busy, *_),) = driver.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
    return not busy


@contextmanager
def _waiting(connection: sqlite3.Connection, *, milliseconds: int) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout={milliseconds}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout={COMMAND_TIMEOUT * 1000}")
