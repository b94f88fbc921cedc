"""Hears every statement, whether SQLAlchemy runs it or `core.db.direct` does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, event

from myapp.core.db.direct import executing


@contextmanager
def on_each_statement(
    note: Callable[[str, Any], object], engine: Engine | None = None
) -> Iterator[None]:
    """`note` gets the SQL and its parameters: of one engine, or of all."""

    def through_sqlalchemy(
        _using: object, _cursor: object, sql: str, parameters: Any, *_rest: object
    ) -> None:
        note(sql, parameters)

    def direct(using: Connection, sql: str, parameters: Any) -> None:
        if engine in (None, using.engine):
            note(sql, parameters)

    event.listen(engine or Engine, "before_cursor_execute", through_sqlalchemy)
    try:
        with executing.connected_to(direct):
            yield
    finally:
        event.remove(engine or Engine, "before_cursor_execute", through_sqlalchemy)
