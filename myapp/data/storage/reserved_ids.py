"""Ids name tables and columns, so an operation that is run again must get the ones that it got."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from sqlalchemy import text

from myapp.core.db import db, on_sqlite
from myapp.data.models import FieldRow, ModelRow
from myapp.data.types.base import Field

# By table and key, and for a field its model's id.
Reserved = Mapping[tuple[str, str, int], int]

_reserved: ContextVar[Reserved] = ContextVar("reserved_ids", default=MappingProxyType({}))

_START = text(
    "INSERT INTO sqlite_sequence SELECT :name, 0 "
    "WHERE :name NOT IN (SELECT name FROM sqlite_sequence)"
)
_SKIP = text("UPDATE sqlite_sequence SET seq = max(seq, :last) WHERE name = :name")


def reserve(model_id: int, model_key: str, fields: Iterable[Field]) -> Reserved:
    """Keep ids from others after a rollback. PostgreSQL never gives one out twice anyway."""
    ids = {(FieldRow.__tablename__, field.key, model_id): field.id for field in fields}
    ids[ModelRow.__tablename__, model_key, 0] = model_id
    if on_sqlite():
        for name in {name for name, *_ in ids}:
            last = max(number for (table, *_), number in ids.items() if table == name)
            db.session.execute(_START, {"name": name})
            db.session.execute(_SKIP, {"name": name, "last": last})
    return ids


@contextmanager
def using(ids: Reserved) -> Iterator[None]:
    token = _reserved.set(ids)
    try:
        yield
    finally:
        _reserved.reset(token)


def id_for(kind: type[ModelRow | FieldRow], key: str, model_id: int = 0) -> int | None:
    """For a new row. With None the database numbers it."""
    return _reserved.get().get((kind.__tablename__, key, model_id))
