"""Runs the statements of every request on the driver's own cursor.

SQLAlchemy builds and compiles them. Its way of running one takes longer than SQLite takes to answer,
and offers what these do without: column defaults, ORM objects, and results that stream.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from typing import Any, NoReturn, cast

from blinker import Signal
from sqlalchemy import ClauseElement, Connection, Dialect, Row, result_tuple
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

from myapp.core.db.scope import connection
from myapp.core.db.statement_cache import cached_statement, count_as_cached

AnyRow = Row[*tuple[Any, ...]]
Values = Mapping[str, object]
Parameters = Sequence[object] | Values

# Sent as `(connection, sql=…, parameters=…)`, in place of SQLAlchemy's `before_cursor_execute`.
executing = Signal()


def fetch_rows(statement: ClauseElement, values: Values | None = None) -> list[AnyRow]:
    """Of a SELECT that is built once and kept. It is compiled anew for each new object."""
    using = connection()
    prepared = _prepared(statement, using.dialect)
    cursor, rows = _execute(using, *prepared.with_values(values))
    return prepared.as_rows(cursor, rows)


def run(statement: ClauseElement, values: Values) -> int:
    """A write that is built once and kept, with a `bindparam` for each value. Counts its rows."""
    using = connection()
    cursor, _ = _execute(using, *_prepared(statement, using.dialect).with_values(values))
    return int(cursor.rowcount)


def fetch_sql(sql: str) -> list[tuple[Any, ...]]:
    return _execute(connection(), sql, ())[1]


def run_sql(sql: str, *rows: Parameters) -> int:
    """A write in the driver's own notation, once for each row of parameters. Counts its rows."""
    many = len(rows) > 1
    return int(_execute(connection(), sql, rows if many else rows[0], many=many)[0].rowcount)


def _execute(
    using: Connection, sql: str, parameters: Any, *, many: bool = False
) -> tuple[Any, list[tuple[Any, ...]]]:
    if executing.receivers:
        executing.send(using, sql=sql, parameters=parameters)
    driver: Any = using.connection.dbapi_connection
    try:
        cursor = driver.cursor()
        (cursor.executemany if many else cursor.execute)(sql, parameters)
        has_rows = isinstance(cursor, sqlite3.Cursor) or cursor.rownumber is not None
        return cursor, cursor.fetchall() if has_rows else []
    except driver.Error as error:
        raise_as_sqlalchemy(using, sql, error)


def raise_as_sqlalchemy(using: Connection, sql: str, error: Any) -> NoReturn:
    """A driver's error, so that callers catch one kind, and the pool drops a dead connection."""
    dialect = using.dialect
    if is_lost := dialect.is_disconnect(error, using.connection.dbapi_connection, None):
        using.invalidate(error)
    raise DBAPIError.instance(
        sql, None, error, dialect.loaded_dbapi.Error, connection_invalidated=is_lost
    ) from error


class _Prepared:
    def __init__(self, statement: ClauseElement, dialect: Dialect) -> None:
        self._dialect = dialect
        self._compiled = compiled = cast(SQLCompiler, statement.compile(dialect=dialect))
        self._columns = list(getattr(statement, "selected_columns", ()))
        self._expands = any(one.expanding or one.literal_execute for one in compiled.bind_names)
        self._converters = {
            name: convert
            for one, name in compiled.bind_names.items()
            if not one.expanding
            and (convert := one.type.dialect_impl(dialect).bind_processor(dialect))
        }
        self._make_row: Callable[[Iterable[Any]], AnyRow] | None = None
        count_as_cached(compiled.string)

    def with_values(self, values: Values | None) -> tuple[str, Parameters]:
        compiled, converters = self._compiled, self._converters
        named: MutableMapping[str, Any]
        if self._expands:
            state = compiled.construct_expanded_state(values, escape_names=False)
            sql, order, named = state.statement, state.positiontup, dict(state.parameters)
            converters = {**converters, **state.processors}
        else:
            sql, order = compiled.string, compiled.positiontup
            named = compiled.construct_params(values, escape_names=False)
        for name, convert in converters.items():
            if name in named:
                named[name] = convert(named[name])
        if order is not None:
            return sql, list(map(named.__getitem__, order))
        for name, escaped in compiled.escaped_bind_names.items():
            if name in named:
                named[escaped] = named[name]
        return sql, named

    def as_rows(self, cursor: Any, rows: list[tuple[Any, ...]]) -> list[AnyRow]:
        if self._make_row is None:
            self._make_row = self._row_maker(cursor.description)
        return list(map(self._make_row, rows))

    def _row_maker(self, described: Sequence[Sequence[Any]]) -> Callable[[Iterable[Any]], AnyRow]:
        make_row = result_tuple([column[0] for column in described])
        converters = [
            (place, convert)
            for place, (column, told) in enumerate(zip(self._columns, described, strict=True))
            if (
                convert := column.type.dialect_impl(self._dialect).result_processor(
                    self._dialect, told[1]
                )
            )
        ]

        def converted(stored: Iterable[Any]) -> AnyRow:
            values = list(stored)
            for place, convert in converters:
                values[place] = convert(values[place])
            return make_row(values)

        return converted if converters else make_row


_prepared = cached_statement(_Prepared)
