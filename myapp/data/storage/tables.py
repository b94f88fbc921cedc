"""Each model's own table, and the statements that change its shape."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import BigInteger, Column, ColumnElement, Integer, MetaData, Table, Text

from myapp.core.db import RowNumber, db
from myapp.core.search.index import SearchIndex
from myapp.data.types.base import BYTEWISE_TEXT, Field, FieldType

if TYPE_CHECKING:
    from alembic.operations import Operations

TERMS = "terms"
PERSONAL_TERMS = "personal_terms"


@lru_cache(maxsize=1024)
def record_table(model_id: int, columns: tuple[tuple[str, FieldType], ...]) -> SearchIndex:
    """The table, with its search index. SQLAlchemy caches compiled SQL by table object."""
    table = Table(
        f"records_{model_id}",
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
        *(Column(name, kind.column_type) for name, kind in columns),
        Column(TERMS, Text, nullable=False),
        Column(PERSONAL_TERMS, Text, nullable=False),
    )
    return SearchIndex(table, (TERMS, PERSONAL_TERMS))


def create_table(search: SearchIndex) -> None:
    table, connection = search.table, db.session.connection()
    table.create(connection)
    search.create(connection)
    live = table.c.deleted_at.is_(None)
    create_index(table, "recent", [table.c.updated_at, table.c.id], live)
    create_index(table, "trash", [table.c.deleted_at, table.c.id], table.c.deleted_at.is_not(None))
    create_index(table, "limited", [table.c.roles], live & table.c.roles.is_not(None))
    create_index(table, "slug", [table.c.slug], live & table.c.slug.is_not(None), unique=True)


def drop_table(search: SearchIndex) -> None:
    search.drop(db.session.connection())
    search.table.drop(db.session.connection())


def add_column(table: Table, field: Field) -> None:
    _operations().add_column(table.name, Column(field.column, field.type.column_type))


def set_unique(table: Table, field: Field, unique: bool) -> None:
    """Records in the trash do not hold on to their values."""
    if unique:
        live = table.c.deleted_at.is_(None)
        create_index(table, f"{field.column}_unique", [table.c[field.column]], live, unique=True)
    else:
        _operations().drop_index(f"{table.name}_{field.column}_unique", if_exists=True)


def create_index(
    table: Table,
    name: str,
    keys: list[ColumnElement[Any]],
    where: ColumnElement[bool],
    *,
    unique: bool = False,
) -> None:
    # As text, because an Index object would attach itself to the shared table.
    dialect = db.session.connection().dialect

    def sql(expression: ColumnElement[Any]) -> str:
        options = {"include_table": False, "literal_binds": True}
        return str(expression.compile(dialect=dialect, compile_kwargs=options))

    listed = ", ".join(f"({sql(key)})" for key in keys)
    db.session.connection().exec_driver_sql(
        f"CREATE {'UNIQUE ' * unique}INDEX IF NOT EXISTS {table.name}_{name} "
        f"ON {table.name} ({listed}) WHERE {sql(where)}"
    )


def _operations() -> "Operations":
    # Alembic takes 8 MB, and a process seldom changes a table.
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext

    return Operations(MigrationContext.configure(db.session.connection()))
