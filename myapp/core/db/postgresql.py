"""PostgreSQL's connections. Each round trip costs about as much as the statement that it carries."""

from typing import Any

from sqlalchemy import Connection, Engine, event

from myapp.core.db.outages import refuse_closed

# A key in `Connection.info`: the savepoint that is done with, which the server still has open.
_UNRELEASED = "unreleased"


def configure(engine: Engine) -> None:
    event.listen(engine, "connect", _set_options)
    event.listen(engine, "checkout", refuse_closed)
    dialect: Any = engine.dialect
    dialect.do_savepoint = _savepoint
    dialect.do_release_savepoint = _release_later
    dialect.do_rollback_to_savepoint = _roll_back_to


def begin(connection: Connection) -> None:
    connection.info.pop(_UNRELEASED, None)
    connection.connection.cursor().execute("BEGIN")


def _set_options(connection: Any, _record: object) -> None:
    # Compiling a query takes longer than running any of ours.
    connection.execute("SET jit = off")


def _savepoint(connection: Connection, name: str) -> None:
    earlier = connection.info.pop(_UNRELEASED, None)
    connection.exec_driver_sql(f"{f'RELEASE {earlier}; ' if earlier else ''}SAVEPOINT {name}")


def _release_later(connection: Connection, name: str) -> None:
    """With the next savepoint, if there is one. A commit, and an outer one's end, release it too."""
    connection.info[_UNRELEASED] = name


def _roll_back_to(connection: Connection, name: str) -> None:
    connection.exec_driver_sql(f"ROLLBACK TO {name}")
    connection.info[_UNRELEASED] = name
