"""The database as it is, found by reflection: it may be at any revision, of either kind."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    MetaData,
    Table,
    Text,
    cast,
    event,
    func,
    inspect,
    select,
    text,
)
from sqlalchemy.types import UserDefinedType

from myapp.core.db import Base, db, migrate, on_sqlite
from myapp.core.db.scope import current_scope
from myapp.core.errors import NotFound
from myapp.data.models import Lease, ModelRow
from myapp.data.storage.tables import table_name

REVISIONS_TABLE = "alembic_version"

_RECORDS = re.compile(r"records_\d+(_g\d+)?")
# An FTS5 table, and those in which SQLite keeps its contents.
_SEARCH = re.compile(r".*_search(_data|_idx|_config|_docsize|_content)?")


class _JsonText(UserDefinedType[str]):
    """PostgreSQL's JSON, read and written as the plain text that SQLite keeps."""

    cache_ok = True

    def column_expression(self, colexpr: ColumnElement[str]) -> ColumnElement[str]:
        return cast(colexpr, Text)


@contextmanager
def snapshot() -> Iterator[str]:
    """Read one unchanging state, while others go on writing. Yields its revision."""
    connection = db.session.connection()
    if on_sqlite():
        connection.exec_driver_sql("BEGIN")
    else:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        if (revision := migrate.current_revision()) is None:
            raise NotFound("This database holds no workspace.")
        yield revision
    finally:
        current_scope().rollback()


@contextmanager
def locks_released() -> Iterator[None]:
    """Within a snapshot. On PostgreSQL a new field waits for a table's readers, and all others for it."""
    connection = db.session.connection()
    connection.exec_driver_sql("SAVEPOINT reading")
    yield
    connection.exec_driver_sql("ROLLBACK TO reading")
    connection.exec_driver_sql("RELEASE reading")


def table_names() -> list[str]:
    """Those that hold data. Search indexes can be rebuilt from them."""
    names = inspect(db.session.connection()).get_table_names()
    if Lease.__tablename__ in names:  # Long work's drafts, and the tables that it has replaced.
        in_use = set(
            starmap(table_name, db.session.execute(select(ModelRow.id, ModelRow.generation)))
        )
        names = [name for name in names if name in in_use or not _RECORDS.match(name)]
    return [name for name in names if name != REVISIONS_TABLE and not _SEARCH.fullmatch(name)]


def lost_a_table() -> bool:
    """Since the snapshot began. PostgreSQL then lists it only when asked for by schema."""
    inspector = inspect(db.session.connection())
    at_the_start = inspector.get_table_names(inspector.default_schema_name)
    return not set(at_the_start) <= set(inspector.get_table_names())


def search_tables() -> list[str]:
    if not on_sqlite():
        return []
    names = inspect(db.session.connection()).get_table_names()
    return [name for name in names if name.endswith("_search")]


def is_ours(name: str) -> bool:
    return name in Base.metadata.tables or holds_records(name)


def holds_records(name: str) -> bool:
    return bool(_RECORDS.fullmatch(name))


def reflect(names: list[str]) -> dict[str, Table]:
    metadata = MetaData()
    event.listen(metadata, "column_reflect", _treat_json_as_text)
    metadata.reflect(db.session.connection(), only=names)
    return {name: metadata.tables[name] for name in names}


def _treat_json_as_text(_inspector: object, _table: Table, column: dict[str, Any]) -> None:
    if isinstance(column["type"], JSON):
        column["type"] = _JsonText()


def counter_of(table: Table) -> int | None:
    if on_sqlite():
        counter = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        return db.session.execute(counter, {"name": table.name}).scalar()
    sequence = _sequence_of(table)
    return db.session.scalar(select(func.pg_sequence_last_value(sequence))) if sequence else None


def set_counter(table: Table, counter: int | None) -> None:
    """New rows go on from where the backed-up workspace was, so that no id is used twice."""
    if (key := table.autoincrement_column) is None:
        return
    last = max(counter or 0, db.session.scalar(select(func.max(key))) or 0)
    if on_sqlite() and counter:
        values = {"name": table.name, "last": last}
        db.session.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        db.session.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
    elif not on_sqlite() and last and (sequence := _sequence_of(table)):
        db.session.execute(select(func.setval(sequence, last)))


def _sequence_of(table: Table) -> str | None:
    if (key := table.autoincrement_column) is None:
        return None
    name: str | None = db.session.scalar(select(func.pg_get_serial_sequence(table.name, key.name)))
    return name
