"""A page of a stored result, as JSON values."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Context, Decimal
from typing import Any

from myapp.analysis.sql.database import Database
from myapp.core.util import codec

_TYPES = {
    "boolean": ("BOOLEAN",),
    "integer": (
        *("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"),
        *("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT"),
    ),
    "decimal": ("DECIMAL",),
    "number": ("FLOAT", "DOUBLE"),
    "date": ("DATE",),
    "datetime": ("TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_S", "TIMESTAMP_MS"),
    "object": ("STRUCT", "MAP"),
}
_TYPE_NAMES = {theirs: ours for ours, all_theirs in _TYPES.items() for theirs in all_theirs}
_EXACT = Context(prec=38)
_ROWS_AT_ONCE = 100


def page_of(
    database: Database, table: str, offset: int, max_rows: int, max_bytes: int
) -> dict[str, Any]:
    """`before` and `through` are checksums of the rows before this page, and of those up to its end."""
    relation = database.connection.sql(f"FROM {table}")
    columns = [
        {"name": name, "type": _type_name(str(kind))}
        for name, kind in zip(relation.columns, relation.types, strict=True)
    ]
    rows: list[list[Any]] = []
    for row in _rows(database, table, columns, offset, max_rows):
        text = codec.dump_bytes(row)
        max_bytes -= len(text) + text.count(b'"') + text.count(b"\\") + 1  # As MCP escapes it.
        if max_bytes < 0 and rows:
            break
        rows.append(row)
    total, end = len(rows), offset + len(rows)
    if offset or max_bytes < 0 or len(rows) == max_rows:
        total = database.run(f"SELECT count(*) FROM {table}")[0][0]
    return {
        "columns": columns,
        "rows": rows,
        "total": total,
        "before": _checksum(database, table, offset),
        "through": _checksum(database, table, end) if end < total else None,
    }


def _rows(
    database: Database, table: str, columns: list[dict[str, str]], offset: int, limit: int
) -> Iterator[list[Any]]:
    # Python has no type that keeps an interval's months, so DuckDB spells out what is not listed.
    selected = ", ".join(
        f"#{position}{'::VARCHAR' * (column['type'] == 'text')}"
        for position, column in enumerate(columns, 1)
    )
    with database.connection.cursor() as cursor:
        cursor.execute(f"SELECT {selected} FROM {table} LIMIT {limit:d} OFFSET {offset:d}")
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            yield from ([_json_value(value) for value in row] for row in rows)


def _checksum(database: Database, table: str, rows: int) -> str:
    if not rows:
        return ""
    first = f"(FROM {table} LIMIT {rows:d})"
    return f"{database.run(f'SELECT sum(hash(*COLUMNS(*))) FROM {first}')[0][0] or 0:x}"


def _type_name(duckdb_type: str) -> str:
    if duckdb_type.endswith("]"):
        return "list"
    return _TYPE_NAMES.get(duckdb_type.partition("(")[0], "text")


def _json_value(value: object) -> object:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None  # JSON has no infinity or NaN.
        case Decimal():
            plain = value.normalize(_EXACT)
            return int(plain) if plain == plain.to_integral_value() else plain
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
        case date() | time():
            return value.isoformat()
        case list() | tuple():
            return [_json_value(item) for item in value]
        case dict():
            return {str(key): _json_value(item) for key, item in value.items()}
    return str(value)
