"""Caching of configuration (users, roles, tokens, schemas) that is never stale.

One row holds a random stamp, which any change to configuration replaces in the same transaction.
Each request reads the stamp once, and uses only what was cached under that very stamp.
"""

import secrets
import time
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from itertools import chain
from typing import Any, ParamSpec, TypeVar

from sqlalchemy import Engine, event, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from myapp.core.db import Base, db
from myapp.core.db.direct import fetch_sql
from myapp.core.db.scope import current_scope
from myapp.core.db.transactions import READ_STAMP

P = ParamSpec("P")
R = TypeVar("R")

MAX_ENTRIES = 20_000
ESTIMATE_SECONDS = 30


class Configuration:
    """Marks an ORM model whose rows feed `@cached` functions. Changing one clears the cache."""


class Stamp(Base):
    __tablename__ = "configuration_stamp"

    id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[str]


def cached(function: Callable[P, R]) -> Callable[P, R]:
    """Remember a result, for all threads, until any `Configuration` row changes.

    Return plain immutable values, never ORM objects. Exceptions are not remembered.
    """

    @wraps(function)
    def remembered(*args: P.args, **kwargs: P.kwargs) -> R:
        scope = current_scope()
        if scope.session and scope.callbacks is not None:
            scope.session.flush()
        if scope.stamp is None:
            scope.stamp = next(iter(fetch_sql(READ_STAMP)), ("",))[0]
        entries: dict[Hashable, R] = _entries_under(scope.engine, scope.stamp)
        key = (function, args, *kwargs.items()) if kwargs else (function, args)
        try:
            return entries[key]
        except KeyError:
            pass
        if len(entries) >= MAX_ENTRIES:
            entries.clear()
        result = entries[key] = function(*args, **kwargs)
        return result

    return remembered


def estimate(function: Callable[P, R]) -> Callable[P, R]:
    """Remember for half a minute a figure that decides how to do something, never what comes of it."""

    @cached
    def latest(*_args: P.args, **_kwargs: P.kwargs) -> list[tuple[float, R] | None]:
        return [None]

    @wraps(function)
    def remembered(*args: P.args, **kwargs: P.kwargs) -> R:
        holder = latest(*args, **kwargs)
        if (taken := holder[0]) is None or time.monotonic() > taken[0] + ESTIMATE_SECONDS:
            taken = holder[0] = time.monotonic(), function(*args, **kwargs)
        return taken[1]

    return remembered


def configuration_changed() -> None:
    """Clear the cache. Needed only after a Core statement; ORM changes are noticed."""
    _restamp(db.session())


@lru_cache(maxsize=4)
def _entries_under(engine: Engine, stamp: str) -> dict[Hashable, Any]:
    return {}


def _restamp(session: Session) -> None:
    session.connection().execute(update(Stamp).values(value=secrets.token_hex(12)))
    current_scope().stamp = None


@event.listens_for(db.session, "after_flush")
def _notice_changes(session: Session, _context: object) -> None:
    changed = chain(session.new, session.dirty, session.deleted)
    if any(isinstance(row, Configuration) for row in changed):
        _restamp(session)
