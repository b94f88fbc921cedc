"""Numbers new rows and inserts them. They go straight to the driver: no column needs converting."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Table
from sqlalchemy.exc import DBAPIError, IntegrityError, OperationalError

from myapp.core.db import db, on_sqlite
from myapp.core.db.transactions import transaction
from myapp.core.errors import TooLarge
from myapp.data.record_ids import new_rows

Row = dict[str, Any]

_LIMIT_EXCEEDED = "54000"


class _Insert(NamedTuple):
    sql: str
    copy_sql: str
    values_of: Callable[[Row], tuple[Any, ...]]


@contextmanager
def refusing_wide_rows() -> Iterator[None]:
    """PostgreSQL keeps a row's short values in one page of 8 kB, which about 330 of them fill."""
    try:
        yield
    except OperationalError as error:
        refusal: Any = error.orig
        if getattr(refusal, "sqlstate", None) != _LIMIT_EXCEEDED or refusal.diag.constraint_name:
            raise
        raise TooLarge(
            "A record would hold more values than PostgreSQL has room for, since archived fields "
            "keep theirs. Empty some archived fields in the model's settings, and try again."
        ) from None


@refusing_wide_rows()
def insert_numbered(table: Table, rows: Sequence[Row]) -> None:
    """Give each row its `id`. On PostgreSQL another process may draw the same, so it tries again."""
    while True:
        for row, number in zip(rows, new_rows(len(rows)), strict=True):
            row["id"] = number
        if _inserted(table, rows):
            return


@refusing_wide_rows()
def insert_all(table: Table, rows: Sequence[Row]) -> None:
    """Rows that have their ids, into a table that nobody else writes to."""
    insert_values(table, list(map(_insert(table, on_sqlite()).values_of, rows)))


def insert_values(table: Table, values: Sequence[tuple[Any, ...]]) -> None:
    """Each in the order of the table's columns."""
    connection, insert = db.session.connection(), _insert(table, on_sqlite())
    if on_sqlite() or len(values) == 1:
        connection.exec_driver_sql(insert.sql, list(values))
    else:
        _copy(insert.copy_sql, values)


def _inserted(table: Table, rows: Sequence[Row]) -> bool:
    connection, insert = db.session.connection(), _insert(table, on_sqlite())
    values = list(map(insert.values_of, rows))
    if len(rows) == 1:
        unless_taken = f"{insert.sql} ON CONFLICT (id) DO NOTHING"
        return connection.exec_driver_sql(unless_taken, values[0]).rowcount == 1
    try:
        insert_values(table, values)
    except IntegrityError as error:
        refusal: Any = error.orig
        if on_sqlite() or refusal.diag.constraint_name != f"{table.name}_pkey":
            raise
        return False
    return True


@transaction()
def _copy(sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
    driver: Any = db.session.connection().connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(sql) as copy:
            for row in rows:
                copy.write_row(row)
    except driver.Error as error:
        raise DBAPIError.instance("COPY", None, error, driver.Error) from error


@lru_cache(maxsize=256)
def _insert(table: Table, is_sqlite: bool) -> _Insert:
    names = table.c.keys()
    target, marks = f"{table.name} ({', '.join(names)})", ["?" if is_sqlite else "%s"] * len(names)
    sql = f"INSERT INTO {target} VALUES ({', '.join(marks)})"  # noqa: S608
    return _Insert(sql, f"COPY {target} FROM STDIN", itemgetter(*names))
