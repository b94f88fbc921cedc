"""Numbers new rows and inserts them. They go straight to the driver: no column needs converting."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Table
from sqlalchemy.exc import IntegrityError, OperationalError

from myapp.core.db import on_sqlite
from myapp.core.db.direct import run_sql
from myapp.core.db.many_rows import insert_sql, insert_values
from myapp.core.errors import TooLarge
from myapp.data.record_ids import new_rows

Row = dict[str, Any]

_LIMIT_EXCEEDED = "54000"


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
    if rows[0]["id"] is not None:  # An import numbers them earlier, so that they can be linked to.
        insert_all(table, rows)
        return
    while True:
        for row, number in zip(rows, new_rows(len(rows)), strict=True):
            row["id"] = number
        if _inserted(table, rows):
            return


@refusing_wide_rows()
def insert_all(table: Table, rows: Sequence[Row]) -> None:
    """Rows that have their ids."""
    insert_values(table, list(map(_values_of(table), rows)))


def _inserted(table: Table, rows: Sequence[Row]) -> bool:
    values = list(map(_values_of(table), rows))
    if len(rows) == 1:
        unless_taken = f"{insert_sql(table, on_sqlite())} ON CONFLICT (id) DO NOTHING"
        return run_sql(unless_taken, values[0]) == 1
    try:
        insert_values(table, values)
    except IntegrityError as error:
        refusal: Any = error.orig
        if on_sqlite() or refusal.diag.constraint_name != f"{table.name}_pkey":
            raise
        return False
    return True


@lru_cache(maxsize=256)
def _values_of(table: Table) -> Callable[[Row], tuple[Any, ...]]:
    return itemgetter(*table.c.keys())
