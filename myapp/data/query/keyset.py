"""Pages of records in any order, under ties and empty values, at the same cost however deep.

Empty values come last in both directions. What follows a cursor is cut into ranges that an index
can each read in order: the rest of the last row's ties, then later values, then empty ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Integer,
    Row,
    Select,
    bindparam,
    literal_column,
    select,
    tuple_,
)

from myapp.core.db import fenced
from myapp.core.db.direct import fetch_rows, reading_repeats_once
from myapp.core.db.statement_cache import cached_statement


@dataclass(frozen=True, eq=False)
class SortKey:
    expression: ColumnElement[Any]
    descending: bool
    nullable: bool = True

    def ordering(self, *, nulls_possible: bool = True) -> ColumnElement[Any]:
        ordered = self.expression.desc() if self.descending else self.expression.asc()
        return ordered.nulls_last() if self.nullable and nulls_possible else ordered

    @property
    def source(self) -> ColumnElement[Any]:
        """What the key is made from, which is empty when it is."""
        return self.expression

    def held_in(self, column: ColumnElement[Any]) -> "SortKey":
        """The same key, from a subquery's column that holds its `source`."""
        return replace(self, expression=column)

    def terms(self) -> Sequence["SortKey"]:
        """Keys that together give its order at the least cost."""
        return [self]


def read_page(
    query: Select[Any],
    keys: Sequence[SortKey],
    after: Sequence[Any] | None,
    size: int,
    *,
    among: Select[Any] | None = None,
    values: Mapping[str, object] | None = None,
) -> list[Row[Any]]:
    """Up to `size` rows after the given values of `keys`, the last of which is the id.

    Where an index finds the rows but has not their order, give that query as `among`, selecting the
    keys' sources: those are far cheaper to sort than rows. `values` fill the queries' parameters.
    """
    empty = None if after is None else tuple([value is None for value in after])
    values = {f"after{n}": value for n, value in enumerate(after or ())} | dict(values or {})
    rows: list[Row[Any]] = []
    for statement in _statements(query, tuple(keys), empty, size, among):
        rows += fetch_rows(statement, values)
        if len(rows) >= size:
            break
    return rows[:size]


@cached_statement
def _statements(
    query: Select[Any],
    keys: Sequence[SortKey],
    empty: Sequence[bool] | None,
    size: int,
    among: Select[Any] | None,
) -> list[Select[Any]]:
    # Given as a value, the limit would have the query planned anew each time.
    limit = literal_column(str(size), Integer)
    query = reading_repeats_once(query)
    ranges = [(where, _order(remaining)) for where, remaining in _ranges(keys, empty)]
    if among is None:
        return [query.where(*where).order_by(*order).limit(limit) for where, order in ranges]
    found = [key.held_in(column) for key, column in zip(keys, fenced(among).c, strict=True)]
    ids = [
        select(found[-1].expression).where(*where).order_by(*_order(remaining)).limit(limit)
        for where, remaining in _ranges(found, empty)
    ]
    return [
        query.where(keys[-1].expression.in_(first_few)).order_by(*order)
        for first_few, (_, order) in zip(ids, ranges, strict=True)
    ]


def _order(keys: Sequence[SortKey]) -> list[ColumnElement[Any]]:
    first, *rest = (term for key in keys for term in key.terms())
    return [first.ordering(nulls_possible=False), *(key.ordering() for key in rest)]


_Range = tuple[list[ColumnElement[bool]], Sequence[SortKey]]


def _ranges(keys: Sequence[SortKey], empty: Sequence[bool] | None) -> Iterator[_Range]:
    """`empty` says which of the cursor's values are, if there is a cursor."""
    if empty is None:
        yield from _whole([], keys)
        return
    values = [bindparam(f"after{n}", type_=key.expression.type) for n, key in enumerate(keys)]
    if all(not key.nullable and key.descending == keys[0].descending for key in keys):
        here, last = tuple_(*(key.expression for key in keys)), tuple_(*values)
        yield [here < last if keys[0].descending else here > last], keys
        return
    ties = [
        key.expression.is_(None) if is_empty else key.expression == value
        for key, is_empty, value in zip(keys, empty, values, strict=True)
    ]
    for depth in reversed(range(len(keys))):
        key, value = keys[depth], values[depth]
        if not empty[depth]:
            beyond = key.expression < value if key.descending else key.expression > value
            yield [*ties[:depth], beyond], keys[depth:]
            if key.nullable:
                yield from _whole([*ties[:depth], key.expression.is_(None)], keys[depth + 1 :])


def _whole(conditions: list[ColumnElement[bool]], keys: Sequence[SortKey]) -> Iterator[_Range]:
    """All rows that meet the conditions, in the order of `keys`."""
    if not keys[0].nullable:
        yield conditions, keys
        return
    yield [*conditions, keys[0].source.is_not(None)], keys
    yield from _whole([*conditions, keys[0].source.is_(None)], keys[1:])
