"""One caller's in-memory DuckDB: copies of what they may read, and their latest results."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import duckdb

from myapp.analysis.sql.limits import MAX_MEMORY_BYTES

_SETTINGS: dict[str, Any] = {
    # One thread leaves the other cores to the server, and gives the same order every time.
    "threads": 1,
    "memory_limit": f"{MAX_MEMORY_BYTES}B",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    # Division by zero is null, as in formulas. Infinity would spoil a sum and top a ranking.
    "ieee_floating_point_ops": False,
    "error_on_division_by_zero": False,
    # In DuckDB 2.0.1 it confuses a view's column with the table's, in a correlated aggregate.
    "disabled_optimizers": "aggregate_reuse",
}
_MAX_RESULTS = 64


@dataclass(frozen=True)
class Column:
    name: str
    # DuckDB's type for a value as it is sent.
    sent_as: str
    # SQL for the value, from `{sent}` and the record's `row_number`.
    value: str
    # Its places, if it is a decimal.
    places: int | None = None


@dataclass
class _Table:
    columns: dict[str, Column]
    # Whatever the parent needs to tell whether it is up to date. None while it is being loaded.
    version: Any = None
    view: str = ""


class Database:
    """Copies are in the schema `loaded`, and statements see them through views."""

    def __init__(self, timezone: str) -> None:
        self.connection = duckdb.connect(":memory:", config=_SETTINGS)
        self.run("SET GLOBAL TimeZone = ?", [timezone])
        self.run("SET enable_external_access = false; SET lock_configuration = true")
        self.run("CREATE SCHEMA loaded; CREATE SCHEMA results")
        self._tables: dict[str, _Table] = {}
        # The table of each result, least recently used first.
        self._results: dict[str, str] = {}
        self._numbers = count()
        self._bytes: int | None = 0

    def run(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def bytes_used(self) -> int:
        if self._bytes is None:
            self._bytes = self.run("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")[0][0]
        return self._bytes or 0

    def loaded(self, names: Sequence[str]) -> dict[str, Any]:
        return {
            name: {"version": table.version, "columns": list(table.columns)}
            for name in names
            if (table := self._tables.get(name)) and table.version
        }

    def keep_only(self, names: Sequence[str]) -> None:
        for name in self._tables.keys() - names:
            self._drop(name)
        while self._results:
            self._drop_oldest_result()
        self._bytes = None

    def create(self, name: str, columns: Sequence[Column]) -> None:
        self._drop(name)
        self._tables[name] = _Table({column.name: column for column in columns})
        nothing = ["[]"] * (len(columns) + 1)
        self.run(f"CREATE TABLE loaded.{_quoted(name)} AS {self._rows_sql(name)}", nothing)

    def remove(self, name: str, row_numbers: list[int]) -> None:
        self._tables[name].version = None
        chosen = "row_number IN (SELECT unnest(?::BIGINT[]))"
        self.run(f"DELETE FROM loaded.{_quoted(name)} WHERE {chosen}", [row_numbers])

    def append(self, name: str, arrays: Sequence[str]) -> None:
        """JSON arrays: the rows' numbers, and then one for each column."""
        self.run(f"INSERT INTO loaded.{_quoted(name)} {self._rows_sql(name)}", arrays)
        self._bytes = None

    def finish(self, name: str, version: object) -> None:
        self._tables[name].version = version

    def show(self, name: str, columns: Sequence[str], *, spare_places: int) -> None:
        """Give statements these columns of a table, in this order."""
        table = self._tables[name]
        stored = {column: f"c{position}" for position, column in enumerate(table.columns)}

        def selected(column: Column) -> str:
            value = stored[column.name]
            if column.places is not None:
                # Wider than 18 digits, or DuckDB would multiply in 64 bits, and overflow.
                value += f"::DECIMAL({19 + spare_places}, {column.places + spare_places})"
            return f"{value} AS {_quoted(column.name)}"

        listed = ", ".join(selected(table.columns[column]) for column in columns)
        view = f"SELECT {listed or 'NULL AS id'} FROM loaded.{_quoted(name)}"
        if view != table.view:
            self.run(f"CREATE OR REPLACE VIEW {_quoted(name)} AS {view}")
            table.view = view

    def cached_result(self, key: str) -> str | None:
        if table := self._results.pop(key, None):
            self._results[key] = table
        return table

    def store_result(self, key: str, sql: str, parameters: Sequence[object]) -> str:
        """Run a statement, and return the table that holds its result."""
        if earlier := self._results.pop(key, None):
            self.run(f"DROP TABLE {earlier}")
        if len(self._results) >= _MAX_RESULTS:
            self._drop_oldest_result()
        table = f"results.r{next(self._numbers)}"
        self.run(f"CREATE TABLE {table} AS\n{sql}", parameters)
        self._results[key], self._bytes = table, None
        return table

    def _drop_oldest_result(self) -> None:
        self.run(f"DROP TABLE {self._results.pop(next(iter(self._results)))}")

    def _drop(self, name: str) -> None:
        if self._tables.pop(name, None):
            quoted = _quoted(name)
            self.run(f"DROP VIEW IF EXISTS {quoted}; DROP TABLE IF EXISTS loaded.{quoted}")

    def _rows_sql(self, name: str) -> str:
        columns = list(self._tables[name].columns.values())
        arrays = ["unnest(from_json_strict(?, '[\"BIGINT\"]')) AS row_number"] + [
            f"unnest(from_json_strict(?, '[\"{column.sent_as}\"]')) AS sent{position}"
            for position, column in enumerate(columns)
        ]
        values = ["row_number"] + [
            f"{column.value.format(sent=f'sent{position}')} AS c{position}"
            for position, column in enumerate(columns)
        ]
        return f"SELECT {', '.join(values)} FROM (SELECT {', '.join(arrays)})"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
