"""The one place that begins and commits. Operations only flush."""

import logging
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import cast

from sqlalchemy import event, func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from myapp.core.db import WRITE_WAIT_SECONDS, db, on_sqlite
from myapp.core.errors import Unavailable

log = logging.getLogger(__name__)

# Keys in `Session.info`.
CALLBACKS = "after_commit"
STAMP = "stamp"

_BUSY = "The database is busy with another change. Nothing was saved; try again in a moment."
_sync = getattr(os, "fdatasync", os.fsync)  # macOS has only the second.
_LOST_RACE = {"40001", "40P01"}  # PostgreSQL: serialization failure, deadlock.

# Waiting for SQLite's write lock means polling, so only one thread of each process does.
_sqlite_writer = threading.Lock()


def in_transaction() -> bool:
    return CALLBACKS in db.session.info


@contextmanager
def transaction(*, wait: bool = True) -> Iterator[None]:
    """Commit the block's writes, or none of them. Nested, it is a savepoint. Also a decorator.

    With `wait=False` a busy SQLite database raises `Unavailable` almost at once, for bookkeeping
    that must never hold up a read.
    """
    session = db.session()
    if CALLBACKS in session.info:
        with _savepoint(session):
            yield
        return
    _refuse_stray_changes(session)
    callbacks: list[Callable[[], object]] = []
    try:
        with _begun(session, WRITE_WAIT_SECONDS if wait else 0.05):
            session.expire_all()
            session.info.pop(STAMP, None)
            session.info[CALLBACKS] = callbacks
            try:
                yield
                session.commit()
            except BaseException:
                session.rollback()
                raise
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", "") in _LOST_RACE:
            raise Unavailable(_BUSY) from error
        raise
    finally:
        session.info.pop(CALLBACKS, None)
        session.info.pop(STAMP, None)
    for callback in callbacks:
        try:
            callback()
        except Exception:  # The change is committed, so the caller must hear of success.
            log.exception("An after-commit step failed")


@contextmanager
def _begun(session: Session, patience: float) -> Iterator[None]:
    connection = session.connection()
    if connection.dialect.name != "sqlite":
        connection.connection.cursor().execute("BEGIN")
        yield
        return
    deadline = time.monotonic() + patience
    if not _sqlite_writer.acquire(timeout=patience):
        raise Unavailable(_BUSY)
    try:
        _begin_immediate(
            cast(sqlite3.Connection, connection.connection.driver_connection), deadline
        )
        yield
    finally:
        _sqlite_writer.release()
    _make_durable(str(connection.engine.url.database))


def _make_durable(database: str) -> None:
    """What `synchronous=FULL` does, but outside the write lock, so that writers share the wait."""
    log_file = os.open(f"{database}-wal", os.O_RDWR)
    try:
        _sync(log_file)
    finally:
        os.close(log_file)


def _begin_immediate(connection: sqlite3.Connection, deadline: float) -> None:
    """SQLite's own wait backs off to 100 ms, which lets a busy process starve the others."""
    connection.execute("PRAGMA busy_timeout=0")
    try:
        for attempt in count(1):
            try:
                connection.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
                if time.monotonic() > deadline:
                    raise Unavailable(_BUSY) from None
            time.sleep(0.0001 if attempt < 2000 else 0.005)
    finally:
        connection.execute(f"PRAGMA busy_timeout={WRITE_WAIT_SECONDS * 1000}")


@contextmanager
def _savepoint(session: Session) -> Iterator[None]:
    callbacks = session.info[CALLBACKS]
    kept = len(callbacks)
    try:
        with session.begin_nested():
            yield
    except BaseException:
        del callbacks[kept:]
        session.info.pop(STAMP, None)
        raise


class _Rehearsed(Exception):
    pass


@contextmanager
def rehearsal() -> Iterator[None]:
    """Run writes for real and then take them back. No after-commit step runs."""
    try:
        with transaction():
            yield
            db.session.flush()
            raise _Rehearsed
    except _Rehearsed:
        pass


def after_commit(callback: Callable[[], object]) -> None:
    """Do something that cannot be rolled back, once the transaction has committed."""
    db.session.info[CALLBACKS].append(callback)


def lock(name: str, *, shared: bool = False) -> None:
    """Hold a named lock until the transaction ends. Read what it protects only after taking it."""
    if on_sqlite():  # One writer at a time already.
        return
    take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    db.session.execute(select(take(zlib.crc32(name.encode()))))
    db.session.info.pop(STAMP, None)


def release_connection() -> None:
    """Give the connection back before waiting on a model, a web request or a clock."""
    if in_transaction():
        raise RuntimeError("A transaction may not stay open while waiting on something else.")
    db.session.commit()
    db.session.info.pop(STAMP, None)


def _refuse_stray_changes(session: Session, *_flush: object) -> None:
    if CALLBACKS not in session.info and (session.new or session.dirty or session.deleted):
        raise RuntimeError("Rows may be changed only inside transaction().")


event.listen(db.session, "before_flush", _refuse_stray_changes)
