"""The database: the declarative base, and connections that behave alike on both backends."""

from datetime import UTC, datetime
from typing import Any, cast
from weakref import WeakKeyDictionary

from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from flask_sqlalchemy.session import Session
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    CursorResult,
    DateTime,
    Dialect,
    Engine,
    Executable,
    Integer,
    MetaData,
    Select,
    Subquery,
    Text,
    TypeDecorator,
    create_engine,
    event,
    func,
    literal_column,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase

from myapp.core.db import outages, postgresql, sqlite
from myapp.core.db.scope import current_globals, current_scope, give_scopes
from myapp.core.db.statement_cache import CompiledCache
from myapp.core.db.writers import COMMAND_TIMEOUT, WriterQueue
from myapp.core.settings import Settings
from myapp.core.util import codec

_POOL_SIZE, _POSTGRESQL_CONNECTIONS, _POSTGRESQL_WRITERS = 8, 20, 12
# Kept by each SQLite connection. The driver's 128 come to megabytes where filters vary.
_PREPARED_STATEMENTS = 40
_ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": codec.dumps,
    "json_deserializer": codec.loads,
    "hide_parameters": True,
}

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


class _Session(Session):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.scope = current_scope()
        self.scope.session = self

    def get_bind(self, *_statement: Any, **_options: Any) -> Connection:
        shares = self.scope.shares_commit  # Then its rollback must leave the others' writes.
        self.join_transaction_mode = "create_savepoint" if shares else "rollback_only"
        return self.scope.begun()


db = SQLAlchemy(
    metadata=Base.metadata,
    session_options={"class_": _Session, "expire_on_commit": False, "scopefunc": current_globals},
)
_writer_queues: WeakKeyDictionary[Engine, WriterQueue] = WeakKeyDictionary()


def init_database(app: Flask, settings: Settings) -> None:
    """Connect in autocommit mode: reads take no transaction, and `transaction()` begins its own."""
    options: dict[str, Any] = _ENGINE_OPTIONS | {
        "pool_use_lifo": True,
        "pool_size": _POOL_SIZE,
        "execution_options": {"compiled_cache": CompiledCache()},
    }
    url = settings.database
    is_sqlite = url.get_backend_name() == "sqlite"
    if is_sqlite:
        sqlite.check_version()
        options["connect_args"] = {
            "isolation_level": None,
            "timeout": COMMAND_TIMEOUT,
            "cached_statements": _PREPARED_STATEMENTS,
        }
        options["max_overflow"] = -1
    else:
        options["connect_args"] = {"autocommit": True} | {
            name: value
            for name, value in outages.POSTGRES_PATIENCE.items()
            if name not in url.query
        }
        if url.query.get("pgbouncer") == "true":  # The next statement may go to another connection.
            options["connect_args"]["prepare_threshold"] = None
        url = url.difference_update_query(["pgbouncer"])
        options["max_overflow"] = _POSTGRESQL_CONNECTIONS - _POOL_SIZE
    app.config.update(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS=options)
    db.init_app(app)
    with app.app_context():
        engine = db.engine
    give_scopes(app, engine)
    app.teardown_appcontext(start_afresh)
    if is_sqlite:
        event.listen(engine, "connect", sqlite.configure)
    else:
        postgresql.configure(engine)
    # On SQLite, waiting for the write lock means polling, so only one thread does.
    _writer_queues[engine] = WriterQueue(1 if is_sqlite else _POSTGRESQL_WRITERS)


def start_afresh(_error: BaseException | None = None) -> None:
    """Drop the session with its objects, the connection, and the configuration as it was read."""
    scope = current_scope()
    try:
        if scope.session:
            db.session.remove()
    finally:
        scope.session = scope.stamp = None
        scope.give_back()


def sqlite_engine(**options: Any) -> Engine:
    """For a database beside the workspace's own."""
    engine = create_engine("sqlite://", **_ENGINE_OPTIONS, **options)
    _writer_queues[engine] = WriterQueue(1)
    return engine


def writer_queue(engine: Engine) -> WriterQueue:
    return _writer_queues[engine]


def on_sqlite() -> bool:
    return current_scope().is_sqlite


def position(text: ColumnElement[Any], part: object) -> ColumnElement[int]:
    """Where `part` starts, from 1, or else 0. With LIKE, SQLite would plan the query for each value."""
    return (func.instr if on_sqlite() else func.strpos)(text, part, type_=Integer)


def fenced(query: Select[*tuple[Any, ...]]) -> Subquery:
    """A subquery that both databases plan by itself, whatever order the query around it wants."""
    return query.offset(literal_column("0")).subquery()


def rows_changed(statement: Executable) -> int:
    """Run an UPDATE or DELETE and count its rows, which is how work is claimed exactly once."""
    return cast(CursorResult[Any], db.session.execute(statement)).rowcount
