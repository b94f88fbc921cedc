"""Short writes that are waiting for SQLite's one write lock share a transaction, and its sync.

The first to arrive leads. Once it has the lock, its thread runs each write of the group in a
savepoint, in the context of the request that asked for it. Nobody is answered before the commit.
"""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Generic, TypeVar, cast

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from myapp.core.db import writer_queue
from myapp.core.db.request_lock import release_request_lock
from myapp.core.db.scope import Scope, current_scope
from myapp.core.db.transactions import (
    Callbacks,
    call_back,
    committing,
    raise_outage_behind,
    transaction,
    writing,
)
from myapp.core.db.writers import write_timeout

R = TypeVar("R")

# A write that joins gives up with its leader, so it may not have come much later.
JOINABLE_SECONDS = 0.1

_joining = threading.Lock()
# By engine, the group whose leader is still waiting for the lock.
_forming: dict[Engine, "_Group"] = {}


class _Write(Generic[R]):
    result: R
    callbacks: Callbacks
    error: BaseException | None = None

    def __init__(self, work: Callable[[], R], scope: Scope) -> None:
        self.work, self.scope, self.context = work, scope, copy_context()
        self.ended = threading.Lock()
        self.ended.acquire()

    def run(self) -> None:
        with writing(self.scope) as self.callbacks:
            self.result = self.work()


class _Group:
    def __init__(self, leader: _Write[Any]) -> None:
        self.writes, self.joinable_until = [leader], time.monotonic() + JOINABLE_SECONDS


def in_group_commit(work: Callable[[], R]) -> R:
    """As in `transaction()`, for work that takes about a millisecond, and may run on another thread."""
    scope = current_scope()
    if not scope.is_sqlite or scope.callbacks is not None or scope.other_engine:
        with transaction():
            return work()
    if scope.session:
        scope.session.commit()  # So that it joins whichever connection the leader has.
    write, queue = _Write(work, scope), writer_queue(scope.engine)
    with _joining:
        group, may_wait = _forming.get(scope.engine), not queue.is_crowded
        if may_wait:  # A leader too, or the writes that join it could crowd it out.
            queue.note_waiting()
        if group and may_wait and time.monotonic() < group.joinable_until:
            scope.give_back()
            group.writes.append(write)
        else:
            group = _forming[scope.engine] = _Group(write)
    if group.writes[0] is write:
        _lead(group, scope)
    else:
        release_request_lock()
        write.ended.acquire()
    queue.note_done_waiting()
    if write.error:
        scope.rollback()
        raise_outage_behind(write.error)
        raise write.error
    call_back(write.callbacks)
    return write.result


def _lead(group: _Group, scope: Scope) -> None:
    try:
        with committing(scope, write_timeout()) as begun:
            _close(group, scope)
            if len(group.writes) == 1:
                group.writes[0].run()
            else:
                for write in group.writes:
                    write.context.run(_run_in_savepoint, write, begun)
    except BaseException as error:
        _close(group, scope)
        for write in group.writes:  # In place of a refusal too, which may rest on an undone write.
            write.error = error
    finally:
        for write in group.writes:
            write.ended.release()


def _close(group: _Group, scope: Scope) -> None:
    with _joining:
        if _forming.get(scope.engine) is group:
            del _forming[scope.engine]


def _run_in_savepoint(write: _Write[Any], begun: Connection) -> None:
    """What is raised from here ends the whole group."""
    scope, driver = write.scope, cast(sqlite3.Connection, begun.connection.dbapi_connection)
    driver.execute("SAVEPOINT one_write")
    own, scope.held, scope.shares_commit = scope.held, begun, True
    try:
        write.run()
    except Exception as error:
        write.error = error
        if scope.session:
            with suppress(DBAPIError):  # Its own savepoint may be gone with the transaction.
                scope.session.rollback()
        if not driver.in_transaction:  # SQLite has rolled back all of it, as on a full disk.
            raise
        driver.execute("ROLLBACK TO one_write")
    finally:
        scope.held, scope.shares_commit = own, False
    driver.execute("RELEASE one_write")
