"""The database: the declarative base, and connections that behave alike on both backends."""

import sqlite3
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, cast

from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import (
    JSON,
    BigInteger,
    CursorResult,
    DateTime,
    Dialect,
    Executable,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    event,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase

from myapp.core import codec
from myapp.core.settings import Settings

WRITE_WAIT_SECONDS = 30
_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    # `transaction()` syncs each commit itself, after it has let the next writer in.
    "synchronous=NORMAL",
    # Most commits rewrite the same few pages, so a rarer checkpoint has little more to copy.
    "wal_autocheckpoint=8000",
    f"journal_size_limit={2**26}",
    f"mmap_size={2**30}",
    "foreign_keys=ON",
)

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
    }
    sqlite = settings.database.get_backend_name() == "sqlite"
    if sqlite:
        options["connect_args"] = {"isolation_level": None, "timeout": WRITE_WAIT_SECONDS}
        options["max_overflow"] = -1
    else:
        options["connect_args"] = {"autocommit": True}
        options["max_overflow"] = 12
    app.config.update(SQLALCHEMY_DATABASE_URI=settings.database, SQLALCHEMY_ENGINE_OPTIONS=options)
    db.init_app(app)
    if sqlite:
        with app.app_context():
            event.listen(db.engine, "connect", _configure_sqlite)


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("unicode_lower", 1, _lower, deterministic=True)
    connection.create_function("translate", 3, _translate, deterministic=True)


def _lower(text: str | None) -> str | None:
    return text and text.lower()


_translation = lru_cache(maxsize=64)(str.maketrans)


def _translate(text: str | None, letters: str, replacements: str) -> str | None:
    """As PostgreSQL has it."""
    return text and text.translate(_translation(letters, replacements))


def on_sqlite() -> bool:
    return db.engine.dialect.name == "sqlite"


def rows_changed(statement: Executable) -> int:
    """Run an UPDATE or DELETE and count its rows, which is how work is claimed exactly once."""
    return cast(CursorResult[Any], db.session.execute(statement)).rowcount
