"""Each model's own table, and the statements that change its shape."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Integer,
    MetaData,
    Table,
    Text,
    func,
    select,
    text,
)
from sqlalchemy.exc import OperationalError

from myapp.core.db import RowNumber, db, on_sqlite
from myapp.core.errors import ModelBusy
from myapp.core.search.index import SearchIndex
from myapp.data.types.alphabet import SORT_KEYS
from myapp.data.types.base import BYTEWISE_TEXT, Field, FieldType

if TYPE_CHECKING:
    from alembic.operations import Operations

TERMS = "terms"
PERSONAL_TERMS = "personal_terms"
# They follow from the other columns.
DERIVED = (TERMS, PERSONAL_TERMS, SORT_KEYS)


# An estimate from this many entries of each index takes milliseconds, however large the table.
_ANALYZED_ROWS = 20_000
_LOCK_NOT_AVAILABLE = "55P03"


def table_name(model_id: int, generation: int) -> str:
    return f"records_{model_id}_g{generation}" if generation else f"records_{model_id}"


@lru_cache(maxsize=1024)
def record_table(name: str, columns: tuple[tuple[str, FieldType], ...]) -> SearchIndex:
    """The table, with its search index. SQLAlchemy caches compiled SQL by table object."""
    table = Table(
        name,
        MetaData(),
        Column("id", RowNumber, primary_key=True, autoincrement=False),
        Column("version", Integer, nullable=False),
        # Times are microseconds since 1970.
        Column("created_at", BigInteger, nullable=False),
        Column("updated_at", BigInteger, nullable=False),
        Column("deleted_at", BigInteger),
        Column("created_by", BYTEWISE_TEXT),
        # Only one that somebody chose. Otherwise it follows the title.
        Column("slug", BYTEWISE_TEXT),
        # Ids of the roles that the record is limited to, separated by spaces.
        Column("roles", Text),
        Column(SORT_KEYS, Text),
        *(Column(column, kind.column_type) for column, kind in columns),
        Column(TERMS, Text, nullable=False),
        Column(PERSONAL_TERMS, Text, nullable=False),
    )
    return SearchIndex(table, (TERMS, PERSONAL_TERMS))


def create_table(search: SearchIndex) -> None:
    search.table.create(db.session.connection())
    create_indexes(search)


def create_indexes(search: SearchIndex) -> None:
    table = search.table
    search.create(db.session.connection())
    live = table.c.deleted_at.is_(None)
    create_index(table, "recent", [table.c.updated_at, table.c.id], live)
    create_index(table, "trash", [table.c.deleted_at, table.c.id], table.c.deleted_at.is_not(None))
    create_index(table, "limited", [table.c.roles], live & table.c.roles.is_not(None))
    create_index(table, "slug", [table.c.slug], live & table.c.slug.is_not(None), unique=True)


def drop_table(search: SearchIndex) -> None:
    with altering():
        search.drop(db.session.connection())
        search.table.drop(db.session.connection())


def add_column(table: Table, field: Field) -> None:
    with altering():
        _operations().add_column(table.name, Column(field.column, field.type.column_type))


def set_unique(table: Table, field: Field, unique: bool) -> None:
    """Records in the trash do not hold on to their values."""
    if unique:
        # Without the empty ones, the index of a new field is quick to make.
        column = table.c[field.column]
        filled = table.c.deleted_at.is_(None) & column.is_not(None)
        create_index(table, f"{field.column}_unique", [column], filled, unique=True)
    else:
        with altering():
            _operations().drop_index(f"{table.name}_{field.column}_unique", if_exists=True)


@contextmanager
def altering() -> Iterator[None]:
    """On PostgreSQL this would wait for an export or a backup, and everyone else behind it."""
    if on_sqlite():
        yield
        return
    connection = db.session.connection()
    usual = connection.scalar(select(func.current_setting("lock_timeout")))
    connection.exec_driver_sql("SET LOCAL lock_timeout = '250ms'")
    try:
        yield
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        raise ModelBusy from None
    connection.execute(select(func.set_config("lock_timeout", usual, True)))


def index_definitions(table_name: str) -> dict[str, str]:
    """By name, the statements that made a table's indexes."""
    listing = (
        "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = :table"
        if on_sqlite()
        else "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = :table"
    )
    return {row[0]: row[1] for row in db.session.execute(text(listing), {"table": table_name})}


def copy_automatic_indexes(source: Table, target: Table) -> None:
    for name, definition in index_definitions(source.name).items():
        if name.startswith(f"{source.name}_auto_"):
            db.session.connection().exec_driver_sql(definition.replace(source.name, target.name))


def analyze(table: Table) -> None:
    """After a new index or many new rows, so that the planner picks well."""
    connection = db.session.connection()
    if on_sqlite():
        connection.exec_driver_sql(f"PRAGMA analysis_limit = {_ANALYZED_ROWS}")
    connection.exec_driver_sql(f"ANALYZE {table.name}")


def analyze_unless_busy(names: Sequence[str]) -> None:
    """PostgreSQL plans badly for a small table that it has not looked at, and comes round late."""
    if names and not on_sqlite():
        db.session.connection().exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(names)}")


def create_index(
    table: Table,
    name: str,
    keys: list[ColumnElement[Any]],
    where: ColumnElement[bool],
    *,
    unique: bool = False,
    concurrently: bool = False,
) -> None:
    # As text, because an Index object would attach itself to the shared table.
    dialect = db.session.connection().dialect

    def sql(expression: ColumnElement[Any]) -> str:
        options = {"include_table": False, "literal_binds": True}
        return str(expression.compile(dialect=dialect, compile_kwargs=options))

    listed = ", ".join(f"({sql(key)})" for key in keys)
    db.session.connection().exec_driver_sql(
        f"CREATE {'UNIQUE ' * unique}INDEX {'CONCURRENTLY ' * concurrently}"
        f"IF NOT EXISTS {table.name}_{name} ON {table.name} ({listed}) WHERE {sql(where)}"
    )


def _operations() -> "Operations":
    # Alembic takes 8 MB, and a process seldom changes a table.
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext

    return Operations(MigrationContext.configure(db.session.connection()))
