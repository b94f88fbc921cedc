"""Many small questions in one query."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, select

from myapp.core.db import db, on_sqlite
from myapp.core.db.statement_cache import cached_statement

Question = Callable[..., ColumnElement[Any]]

# PostgreSQL takes 1,664 columns, and locks each table and index that a query reads.
_AT_ONCE = 250


def scalar_of_each(
    question: Question,
    arguments: Sequence[tuple[Hashable, ...]],
    values: Mapping[str, object] | None = None,
) -> list[Any]:
    """The value of `question`'s SQL for each tuple of arguments. `values` fill its parameters."""
    found: list[Any] = []
    for statement in statements_asking(question, arguments):
        found += db.session.connection().execute(statement, values).one()
    return found


def statements_asking(
    question: Question, arguments: Sequence[tuple[Hashable, ...]]
) -> Iterator[Select[Any]]:
    """Cached statements of one row each, with a column for each tuple of arguments."""
    for start in range(0, len(arguments), _AT_ONCE):
        yield _asking(question, tuple(arguments[start : start + _AT_ONCE]), on_sqlite())


@cached_statement
def _asking(
    question: Question, arguments: Sequence[tuple[Hashable, ...]], _is_sqlite: bool
) -> Select[Any]:
    return select(*(question(*one).label(f"c{place}") for place, one in enumerate(arguments)))
