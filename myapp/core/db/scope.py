"""What one request, job or command holds of the database: a connection, and a transaction's state.

The ORM's session is made only when something asks for it, since that costs more than reading a
record does. It then works on the same connection.
"""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flask import Flask, g
from sqlalchemy import Connection, Engine
from sqlalchemy.orm import Session

# Keeps a connection from passing to another thread while it is being interrupted.
_returning = threading.Lock()
current_globals = g._get_current_object


class Scope:
    session: Session | None = None
    # Out of the pool, from first use until `release`.
    held: Connection | None = None
    # Stands in for the workspace's own engine.
    other_engine: Engine | None = None
    # The stamp of the configuration, once it has been read.
    stamp: str | None = None
    # What to do after the commit. None outside a transaction.
    callbacks: list[Callable[[], object]] | None = None
    # The named locks that the transaction holds, and whether each is shared.
    locks: frozenset[tuple[str, bool]] = frozenset()
    # Whether its transaction is one savepoint of a transaction that others write in too.
    shares_commit = False
    rehearsing = False
    in_snapshot = False

    def __init__(self, engine: Engine) -> None:
        self.engine, self.is_sqlite = engine, engine.dialect.name == "sqlite"

    def borrow(self) -> Connection:
        if self.held is None:
            self.held = (self.other_engine or self.engine).connect()
        return self.held

    def begun(self) -> Connection:
        """This sends no BEGIN. It has a session join, and leave the commit to `committing`."""
        held = self.borrow()
        if not held.in_transaction():
            held.begin()
        return held

    def rollback(self) -> None:
        """Also gives the connection back."""
        try:
            if self.session:
                self.session.rollback()
            if self.held:
                self.held.rollback()
        finally:
            self.give_back()

    def release(self) -> None:
        """Give the connection back, outside a transaction. The session keeps its objects."""
        if self.session:
            self.session.commit()
        self.give_back()

    def give_back(self) -> None:
        """The session has let go of the connection already. What is not committed is rolled back."""
        with _returning:
            held, self.held = self.held, None
        if held:
            held.close()

    def interrupt(self) -> None:
        """From another thread: stop the statement that is running, if any."""
        with _returning, suppress(Exception):  # A connection that has broken runs nothing.
            driver: Any = self.held and self.held.connection.driver_connection
            if isinstance(driver, sqlite3.Connection):
                driver.interrupt()
            elif driver:
                driver.cancel_safe(timeout=1)


def give_scopes(app: Flask, engine: Engine) -> None:
    """One for each of the app's contexts."""

    class Globals(app.app_ctx_globals_class):  # type: ignore[name-defined, misc]
        def __init__(self) -> None:
            self.__dict__["database"] = Scope(engine)

    app.app_ctx_globals_class = Globals


def current_scope() -> Scope:
    scope: Scope = current_globals().database
    return scope


def connection() -> Connection:
    """For statements that need no ORM."""
    scope = current_scope()
    # A session makes its savepoints only when it is asked for the connection.
    return scope.session.connection() if scope.session else scope.held or scope.borrow()
