"""Runs the statements of every request on the driver's own cursor.

SQLAlchemy builds and compiles them. Its way of running one takes longer than SQLite takes to answer,
and offers what these do without: column defaults, ORM objects, and results that stream.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from operator import itemgetter
from typing import Any, NoReturn, cast

from blinker import Signal
from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Connection,
    Dialect,
    Label,
    Row,
    Select,
    result_tuple,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

from myapp.core.db.scope import connection
from myapp.core.db.statement_cache import cached_statement, count_as_cached

AnyRow = Row[*tuple[Any, ...]]
Values = Mapping[str, object]
Parameters = Sequence[object] | Values

# Sent as `(connection, sql=…, parameters=…)`, in place of SQLAlchemy's `before_cursor_execute`.
executing = Signal()

_ONCE = "read_repeats_once"


def reading_repeats_once(query: Select[Any]) -> Select[Any]:
    """For `fetch_rows`, where no clause names a column by its label or its place.

    The rows are the same, but the driver, which is slow for each value, has fewer to read.
    """
    return query.execution_options(**{_ONCE: True})


def fetch_rows(statement: ClauseElement, values: Values | None = None) -> list[AnyRow]:
    """Of a SELECT that is built once and kept. It is compiled anew for each new object."""
    using = connection()
    prepared = _prepared(statement, using.dialect)
    cursor, rows = _execute(using, *prepared.with_values(values))
    return prepared.as_rows(cursor, rows)


def run(statement: ClauseElement, *rows: Values) -> int:
    """A write that is built once and kept, once for each row of values. Counts its rows.

    Values are for its parameters and its columns, and every row has the same keys.
    """
    prepared = _prepared(statement, connection().dialect, tuple(rows[0]))
    filled = list(map(prepared.with_values, rows))
    return run_sql(filled[0][0], *(parameters for _, parameters in filled))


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
    def __init__(
        self, statement: ClauseElement, dialect: Dialect, keys: Sequence[str] = ()
    ) -> None:
        self._dialect, self._spread = dialect, None
        self._columns = list(getattr(statement, "selected_columns", ()))
        if isinstance(statement, Select) and _ONCE in statement.get_execution_options():
            statement, self._spread = _without_repeats(statement)
        compiled = cast(SQLCompiler, statement.compile(dialect=dialect, column_keys=list(keys)))
        if compiled.insert_prefetch or compiled.update_prefetch:
            raise ValueError("A column's default is not filled in here. Give its value.")
        self._compiled = compiled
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
        spread = self._spread
        if self._make_row is None:
            described = cursor.description
            self._make_row = self._row_maker(spread(described) if spread else described)
        return list(map(self._make_row, map(spread, rows) if spread else rows))

    def _row_maker(self, described: Sequence[Sequence[Any]]) -> Callable[[Iterable[Any]], AnyRow]:
        names = (getattr(column, "name", "") for column in self._columns)
        make_row = result_tuple(list(names))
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


def _without_repeats(query: Select[Any]) -> tuple[Select[Any], Callable[[Any], Any] | None]:
    """The shorter query, and what makes one of its rows into one of the longer."""
    columns = list(query.selected_columns)
    sources = [one.element if isinstance(one, Label) else one for one in columns]
    first: dict[int, ColumnElement[Any]] = {}
    for source, column in zip(sources, columns, strict=True):
        first.setdefault(id(source), column)
    if len(first) == len(columns):
        return query, None
    places = {source: place for place, source in enumerate(first)}
    shorter = query.with_only_columns(*first.values(), maintain_column_froms=True)
    return shorter, itemgetter(*(places[id(source)] for source in sources))


_prepared = cached_statement(_Prepared)
