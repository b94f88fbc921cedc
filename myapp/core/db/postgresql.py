"""PostgreSQL's connections. Each round trip costs about as much as the statement that it carries."""

from typing import Any

from sqlalchemy import Connection, Engine, event

from myapp.core.db.outages import refuse_closed


def configure(engine: Engine) -> None:
    event.listen(engine, "connect", _set_options)
    event.listen(engine, "checkout", refuse_closed)


def begin(connection: Connection, lock_seconds: float | None) -> None:
    timeout = f"; SET LOCAL lock_timeout = {lock_seconds * 1000:.0f}" if lock_seconds else ""
    connection.connection.cursor().execute(f"BEGIN{timeout}")


def _set_options(connection: Any, _record: object) -> None:
    # Compiling a query takes longer than running any of ours.
    connection.execute("SET jit = off")
