"""The one place that begins and commits. Operations only flush."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from flask import has_request_context
from sqlalchemy import Connection, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from myapp.core.db import db, postgresql, sqlite, writer_queue
from myapp.core.db.outages import outage_behind
from myapp.core.db.request_lock import release_request_lock
from myapp.core.db.scope import Scope, connection, current_scope
from myapp.core.db.writers import REQUEST_TIMEOUT, write_timeout
from myapp.core.errors import DomainError

log = logging.getLogger(__name__)

READ_STAMP = "SELECT value FROM configuration_stamp"

Callbacks = list[Callable[[], object]]


def in_transaction() -> bool:
    return current_scope().callbacks is not None


@contextmanager
def transaction(*, wait: bool = True) -> Iterator[None]:
    """Commit the block's writes, or none of them. Nested, it is a savepoint. Also a decorator.

    With `wait=False` a busy SQLite database raises `Unavailable` almost at once, for bookkeeping
    that must never hold up a read.
    """
    scope = current_scope()
    if scope.callbacks is not None:
        with _savepoint(scope, scope.callbacks):
            yield
        return
    with committing(scope, write_timeout() if wait else 0.05), writing(scope) as callbacks:
        yield
    call_back(callbacks)


@contextmanager
def committing(scope: Scope, seconds: float) -> Iterator[Connection]:
    """The database's own transaction, once this writer's turn has come."""
    _refuse_stray_changes(scope.session)
    engine, deadline = scope.other_engine or scope.engine, time.monotonic() + seconds
    queue = writer_queue(engine)
    if not queue.try_enter():
        release_request_lock()
        scope.release()  # Readers may need the connection meanwhile.
        deadline = queue.enter(seconds)
    try:
        begun = _begin(scope, deadline)
        queue.note_begun()
        yield begun
        release_request_lock()  # What is left is to wait for the disk.
        begun.commit()
    except BaseException as error:
        with suppress(DBAPIError):  # The first error is the one that names the cause.
            scope.rollback()
        raise_outage_behind(error)
        raise
    finally:
        queue.leave()
        scope.stamp = None
    scope.give_back()
    if scope.is_sqlite:
        sqlite.checkpoint(engine)


@contextmanager
def writing(scope: Scope) -> Iterator[Callbacks]:
    """Inside `committing`: the block that may write. It yields what is to follow the commit."""
    if scope.session:
        scope.session.expire_all()
    if scope.is_sqlite:  # As after `lock`, since its one write lock is every lock at once.
        scope.stamp = None
    scope.callbacks = []
    try:
        yield scope.callbacks
        if scope.session:
            scope.session.commit()  # Which only flushes, and tells its listeners.
    finally:
        scope.callbacks = None
        _forget(scope)


def call_back(callbacks: Callbacks) -> None:
    for callback in callbacks:
        try:
            callback()
        except Exception:  # The change is committed, so the caller must hear of success.
            log.exception("An after-commit step failed")


def raise_outage_behind(error: BaseException) -> None:
    if not isinstance(error, DomainError) and (outage := outage_behind(error)):
        raise outage from error


def _begin(scope: Scope, deadline: float) -> Connection:
    begun = scope.begun()
    if scope.is_sqlite:
        sqlite.begin(begun, deadline, before_waiting=release_request_lock)
    else:
        # A command or a job may wait for as long as a migration takes.
        postgresql.begin(begun, REQUEST_TIMEOUT if has_request_context() else None)
    return begun


@contextmanager
def _savepoint(scope: Scope, callbacks: Callbacks) -> Iterator[None]:
    kept = len(callbacks)
    try:
        with db.session.begin_nested():
            yield
    except BaseException:
        del callbacks[kept:]
        _forget(scope)
        raise


def _forget(scope: Scope) -> None:
    scope.stamp, scope.locks = None, frozenset()


class _Rehearsed(Exception):
    pass


@contextmanager
def rehearsal() -> Iterator[None]:
    """Run writes for real and then take them back. No after-commit step runs."""
    scope = current_scope()
    outer, scope.rehearsing = scope.rehearsing, True
    try:
        with transaction():
            yield
            db.session.flush()
            raise _Rehearsed
    except _Rehearsed:
        pass
    finally:
        scope.rehearsing = outer


def in_rehearsal() -> bool:
    return current_scope().rehearsing


def after_commit(callback: Callable[[], object]) -> None:
    """Do something that cannot be rolled back, once the transaction has committed."""
    if (callbacks := current_scope().callbacks) is None:
        raise RuntimeError("There is no transaction whose commit this could follow.")
    callbacks.append(callback)


def lock(name: str, *, shared: bool = False) -> None:
    """Hold a named lock until the transaction ends. Read what it protects only after taking it."""
    scope = current_scope()
    if scope.is_sqlite or (name, shared) in scope.locks:  # SQLite has one writer at a time already.
        return
    if scope.session:
        scope.session.flush()
    cursor, key = connection().connection.cursor(), zlib.crc32(name.encode())
    if shared:  # Every write of a record does this, so the stamp comes in the same round trip.
        cursor.execute(f"SELECT pg_advisory_xact_lock_shared({key}); {READ_STAMP}")
        cursor.nextset()
        scope.stamp = cursor.fetchall()[0][0]
    else:
        cursor.execute(f"SELECT pg_advisory_xact_lock({key})")
        scope.stamp = None
    if scope.callbacks is not None:
        scope.locks |= {(name, shared)}


def release_connection() -> None:
    """Give the connection back before waiting on a model, a web request or a clock."""
    scope = current_scope()
    if scope.callbacks is not None:
        raise RuntimeError("A transaction may not stay open while waiting on something else.")
    scope.release()
    scope.stamp = None


def _refuse_stray_changes(session: Session | None, *_flush: object) -> None:
    if session and not in_transaction() and (session.new or session.dirty or session.deleted):
        raise RuntimeError("Rows may be changed only inside transaction().")


event.listen(db.session, "before_flush", _refuse_stray_changes)
