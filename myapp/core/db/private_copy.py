"""A throw-away copy of a SQLite database, on which a long rehearsal holds up no other writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import cast

from sqlalchemy import StaticPool

from myapp.core.db import sqlite, sqlite_engine
from myapp.core.db.scope import connection, current_scope
from myapp.core.db.transactions import release_connection


@contextmanager
def on_private_copy() -> Iterator[None]:
    """The session uses the copy within the block. It is a temporary file with no name."""
    scope = current_scope()
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        original = connection().connection.driver_connection
        cast(sqlite3.Connection, original).backup(copy)
        sqlite.configure(copy, None)
        release_connection()
        scope.other_engine = sqlite_engine(creator=lambda: copy, poolclass=StaticPool)
        try:
            yield
        finally:
            scope.rollback()
            scope.other_engine = scope.stamp = None
