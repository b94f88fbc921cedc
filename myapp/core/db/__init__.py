"""The database: the declarative base, and connections that behave alike on both backends."""

from datetime import UTC, datetime
from typing import Any, cast

from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    CursorResult,
    DateTime,
    Dialect,
    Executable,
    Integer,
    MetaData,
    Select,
    Subquery,
    Text,
    TypeDecorator,
    event,
    func,
    literal_column,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase

from myapp.core.db import outages, postgresql, sqlite
from myapp.core.settings import Settings
from myapp.core.util import codec

# Of each kind. The home page and Ctrl+K use a few for each model.
CACHED_STATEMENTS = 2048

# SQLite numbers rows by itself only in a column declared exactly INTEGER.
RowNumber = BigInteger().with_variant(Integer(), "sqlite")
Json = JSON(none_as_null=True)


@compiles(JSON, "sqlite")
def _json_as_text(*_arguments: object, **_options: object) -> str:
    """In a column declared JSON, SQLite would turn a bare number into a number of its own."""
    return "TEXT"


class UtcDateTime(TypeDecorator[datetime]):
    """An aware datetime, stored as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {
        str: Text,
        int: RowNumber,
        datetime: UtcDateTime,
        dict[str, Any]: Json,
        list[str]: Json,
        list[dict[str, Any]]: Json,
    }


db = SQLAlchemy(metadata=Base.metadata, session_options={"expire_on_commit": False})


def init_database(app: Flask, settings: Settings) -> None:
    """Connect in autocommit mode: reads take no transaction, and `transaction()` begins its own."""
    options: dict[str, Any] = {
        "json_serializer": codec.dumps,
        "json_deserializer": codec.loads,
        "hide_parameters": True,
        "pool_use_lifo": True,
        "pool_size": 8,
        "query_cache_size": CACHED_STATEMENTS,
    }
    is_sqlite = settings.database.get_backend_name() == "sqlite"
    if is_sqlite:
        options["connect_args"] = {"isolation_level": None, "timeout": sqlite.WRITE_WAIT_SECONDS}
        options["max_overflow"] = -1
    else:
        options["connect_args"] = {"autocommit": True} | {
            name: value
            for name, value in outages.POSTGRES_PATIENCE.items()
            if name not in settings.database.query
        }
        options["max_overflow"] = 12
    app.config.update(SQLALCHEMY_DATABASE_URI=settings.database, SQLALCHEMY_ENGINE_OPTIONS=options)
    db.init_app(app)
    with app.app_context():
        if is_sqlite:
            event.listen(db.engine, "connect", sqlite.configure)
        else:
            postgresql.configure(db.engine)


def on_sqlite() -> bool:
    return db.engine.dialect.name == "sqlite"


def position(text: ColumnElement[Any], part: object) -> ColumnElement[int]:
    """Where `part` starts, from 1, or else 0. With LIKE, SQLite would plan the query for each value."""
    return (func.instr if on_sqlite() else func.strpos)(text, part, type_=Integer)


def fenced(query: Select[*tuple[Any, ...]]) -> Subquery:
    """A subquery that both databases plan by itself, whatever order the query around it wants."""
    return query.offset(literal_column("0")).subquery()


def rows_changed(statement: Executable) -> int:
    """Run an UPDATE or DELETE and count its rows, which is how work is claimed exactly once."""
    return cast(CursorResult[Any], db.session.execute(statement)).rowcount
