"""The one place that begins and commits. Operations only flush."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

from flask import has_request_context
from sqlalchemy import Engine, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from myapp.core.db import db, on_sqlite, postgresql, sqlite, writer_queue
from myapp.core.db.outages import outage_behind
from myapp.core.db.request_lock import release_request_lock
from myapp.core.db.writers import REQUEST_TIMEOUT, write_timeout
from myapp.core.errors import DomainError

log = logging.getLogger(__name__)

# Keys in `Session.info`.
CALLBACKS = "after_commit"
STAMP = "stamp"
_LOCKS = "locks"
_REHEARSING = "rehearsing"

READ_STAMP = "SELECT value FROM configuration_stamp"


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
        with _begun(session, write_timeout() if wait else 0.05):
            session.expire_all()
            session.info[CALLBACKS] = callbacks
            try:
                yield
                session.flush()
                release_request_lock()  # What is left is to wait for the disk.
                session.commit()
            except BaseException:
                session.rollback()
                raise
    except DomainError:
        raise
    except Exception as error:
        if outage := outage_behind(error):
            with suppress(DBAPIError):  # Which is how SQLAlchemy learns what a raw cursor met.
                session.rollback()
            raise outage from error
        raise
    finally:
        session.info.pop(CALLBACKS, None)
        _forget(session)
    for callback in callbacks:
        try:
            callback()
        except Exception:  # The change is committed, so the caller must hear of success.
            log.exception("An after-commit step failed")


@contextmanager
def _begun(session: Session, seconds: float) -> Iterator[None]:
    engine, deadline = cast(Engine, session.get_bind()), time.monotonic() + seconds
    queue = writer_queue(engine)
    if not queue.try_enter():
        release_request_lock()
        session.commit()  # Which leaves its connection to readers meanwhile.
        deadline = queue.enter(seconds)
    try:
        if engine.dialect.name == "sqlite":
            sqlite.begin(session.connection(), deadline)
            session.info.pop(STAMP, None)  # As after `lock`, since this is every lock at once.
        else:
            # A command or a job may wait for as long as a migration takes.
            postgresql.begin(
                session.connection(), REQUEST_TIMEOUT if has_request_context() else None
            )
        queue.note_begun()
        yield
    finally:
        queue.leave()
    if engine.dialect.name == "sqlite":
        sqlite.checkpoint(engine)


@contextmanager
def _savepoint(session: Session) -> Iterator[None]:
    callbacks = session.info[CALLBACKS]
    kept = len(callbacks)
    try:
        with session.begin_nested():
            yield
    except BaseException:
        del callbacks[kept:]
        _forget(session)
        raise


def _forget(session: Session) -> None:
    session.info.pop(STAMP, None)
    session.info.pop(_LOCKS, None)


class _Rehearsed(Exception):
    pass


@contextmanager
def rehearsal() -> Iterator[None]:
    """Run writes for real and then take them back. No after-commit step runs."""
    outer, db.session.info[_REHEARSING] = in_rehearsal(), True
    try:
        with transaction():
            yield
            db.session.flush()
            raise _Rehearsed
    except _Rehearsed:
        pass
    finally:
        db.session.info[_REHEARSING] = outer


def in_rehearsal() -> bool:
    return bool(db.session.info.get(_REHEARSING))


def after_commit(callback: Callable[[], object]) -> None:
    """Do something that cannot be rolled back, once the transaction has committed."""
    db.session.info[CALLBACKS].append(callback)


def lock(name: str, *, shared: bool = False) -> None:
    """Hold a named lock until the transaction ends. Read what it protects only after taking it."""
    session = db.session()
    held = session.info.setdefault(_LOCKS, set()) if CALLBACKS in session.info else set()
    if on_sqlite() or (name, shared) in held:  # SQLite has one writer at a time already.
        return
    session.flush()
    cursor, key = session.connection().connection.cursor(), zlib.crc32(name.encode())
    if shared:  # Every write of a record does this, so the stamp comes in the same round trip.
        cursor.execute(f"SELECT pg_advisory_xact_lock_shared({key}); {READ_STAMP}")
        cursor.nextset()
        session.info[STAMP] = cursor.fetchall()[0][0]
    else:
        cursor.execute(f"SELECT pg_advisory_xact_lock({key})")
        session.info.pop(STAMP, None)
    held.add((name, shared))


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
