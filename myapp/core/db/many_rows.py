"""Statements on thousands of rows. Values go straight to the driver, so none may need converting."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ARRAY,
    BindParameter,
    ColumnElement,
    Table,
    Text,
    any_,
    bindparam,
    func,
    select,
    type_coerce,
)
from sqlalchemy.orm import QueryableAttribute

from myapp.core.db import on_sqlite
from myapp.core.db.direct import raise_as_sqlalchemy, run_sql
from myapp.core.db.scope import connection
from myapp.core.db.transactions import transaction
from myapp.core.util import codec


def among(
    column: ColumnElement[Any] | QueryableAttribute[Any],
    values: Collection[Any] | BindParameter[Any],
) -> ColumnElement[bool]:
    """`IN` with one parameter, however many numbers or texts there are.

    A cached statement gives a `bindparam`, and later fills it with `as_one_value`.
    """
    sent = values if isinstance(values, BindParameter) else bindparam(None, as_one_value(values))
    if on_sqlite():
        return column.in_(select(func.json_each(sent).table_valued("value").c.value))
    return column == any_(type_coerce(sent, ARRAY(_plain(column.expression))))


def as_one_value(values: Collection[Any]) -> object:
    return codec.dumps(list(values)) if on_sqlite() else list(values)


def insert_values(
    table: Table, values: Sequence[tuple[Any, ...]], columns: tuple[str, ...] = ()
) -> None:
    """Each in the order of `columns`, or else of the table's own."""
    if on_sqlite() or len(values) == 1:
        sql = insert_sql(table, on_sqlite(), columns)
        run_sql(sql, *values)
    else:
        _copy(f"COPY {_target(table, columns)} FROM STDIN", values)


@lru_cache(maxsize=256)
def insert_sql(table: Table, is_sqlite: bool, columns: tuple[str, ...] = ()) -> str:
    marks = ["?" if is_sqlite else "%s"] * len(columns or table.c)
    return f"INSERT INTO {_target(table, columns)} VALUES ({', '.join(marks)})"  # noqa: S608


def update_by_id(table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each has its `id`, and the same other columns."""
    # A table's own column names are of a subclass of `str`, which JSON does not take as keys.
    names = [str(name) for name in rows[0] if name != "id"]
    values = list(map(itemgetter(*names, "id"), rows))
    if on_sqlite() or len(rows) == 1:
        mark = "?" if on_sqlite() else "%s"
        listed = ", ".join(f"{name} = {mark}" for name in names)
        sql = f"UPDATE {table.name} SET {listed} WHERE id = {mark}"  # noqa: S608
        run_sql(sql, *values)
        return
    listed = ", ".join(f"{name} = sent.{name}" for name in names)
    dialect = connection().dialect
    types = ", ".join(f"{one} {table.c[one].type.compile(dialect)}" for one in rows[0])
    keys = [*names, "id"]
    run_sql(
        f"UPDATE {table.name} SET {listed} FROM json_to_recordset(%s::json) AS sent ({types}) "  # noqa: S608
        f"WHERE {table.name}.id = sent.id",
        (codec.dumps([dict(zip(keys, row, strict=True)) for row in values]),),
    )


def _plain(column: ColumnElement[Any]) -> Any:
    """An array's type takes no collation."""
    return Text() if column.type.python_type is str else column.type


def _target(table: Table, columns: Sequence[str]) -> str:
    return f"{table.name} ({', '.join(columns or table.c.keys())})"


@transaction()
def _copy(sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
    using = connection()
    driver: Any = using.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(sql) as copy:
            for row in rows:
                copy.write_row(row)
    except driver.Error as error:
        raise_as_sqlalchemy(using, "COPY", error)
