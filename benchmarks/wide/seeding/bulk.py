from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import insert, select

from myapp.core.db import Base, db
from myapp.core.util import clock

Known = dict[str, Any]


def rows_of(kind: type[Base], **equal: object) -> list[dict[str, Any]]:
    found = db.session.connection().execute(select(kind).filter_by(**equal))
    return [row._asdict() for row in found]


def insert_all(kind: type[Base], rows: Iterable[Mapping[str, Any]]) -> None:
    rest = iter(rows)
    while batch := list(islice(rest, 10_000)):
        db.session.connection().execute(insert(kind), batch)


def moments(count: int, days: int = 365) -> list[datetime]:
    """Evenly spread over the last days, the oldest first."""
    step, now = timedelta(days=days) / count, clock.now()
    return [now - step * (count - number) for number in range(count)]
