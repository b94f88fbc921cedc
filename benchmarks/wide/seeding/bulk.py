from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import Column, select

from myapp.core.db import Base, db
from myapp.core.db.many_rows import insert_values
from myapp.core.util import clock

Known = dict[str, Any]


def rows_of(kind: type[Base], **equal: object) -> list[dict[str, Any]]:
    table = Base.metadata.tables[kind.__tablename__]
    found = db.session.connection().execute(select(table).filter_by(**equal))
    return [row._asdict() for row in found]


def insert_all(kind: type[Base], rows: Iterable[Mapping[str, Any]]) -> None:
    """The rows have the same columns, and leave out only those that the database fills."""
    table, rest = Base.metadata.tables[kind.__tablename__], iter(rows)
    while batch := list(islice(rest, 10_000)):
        names = tuple(map(str, batch[0]))
        columns = [_as_stored(table.c[name], [row[name] for row in batch]) for name in names]
        insert_values(table, list(zip(*columns, strict=True)), names)


def _as_stored(column: Column[Any], values: list[Any]) -> list[Any]:
    """Most rows are copies of one, so each object is converted once."""
    dialect = db.session.connection().dialect
    if not (convert := column.type.dialect_impl(dialect).bind_processor(dialect)):
        return values
    stored = {key: convert(one) for key, one in {id(one): one for one in values}.items()}
    return [stored[id(one)] for one in values]


def moments(count: int, days: int = 365) -> list[datetime]:
    """Evenly spread over the last days, the oldest first."""
    step, now = timedelta(days=days) / count, clock.now()
    return [now - step * (count - number) for number in range(count)]
