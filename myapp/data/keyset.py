"""Pages of records in any order, under ties and empty values, at the same cost however deep.

Empty values come last in both directions. What follows a cursor is cut into ranges that an index
can each read in order: the rest of the last row's ties, then later values, then empty ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, literal, tuple_

from myapp.core.db import db


@dataclass(frozen=True, eq=False)
class SortKey:
    expression: ColumnElement[Any]
    descending: bool
    nullable: bool = True

    def ordering(self, *, nulls_possible: bool = True) -> ColumnElement[Any]:
        ordered = self.expression.desc() if self.descending else self.expression.asc()
        return ordered.nulls_last() if self.nullable and nulls_possible else ordered


def read_page(
    query: Select[Any],
    keys: Sequence[SortKey],
    after: Sequence[Any] | None,
    size: int,
    *,
    ids: Select[Any] | None = None,
) -> list[Row[Any]]:
    """Up to `size` rows after the given values of `keys`, the last of which is the id.

    Where no index has the order, give the matching `ids`: sorting them is far cheaper than sorting rows.
    """
    rows: list[Row[Any]] = []
    for conditions, remaining in _ranges(keys, after):
        first, *rest = remaining
        order = [first.ordering(nulls_possible=False), *(key.ordering() for key in rest)]
        picking = query if ids is None else ids
        statement = picking.where(*conditions).order_by(*order).limit(size - len(rows))
        if ids is not None:
            statement = query.where(keys[-1].expression.in_(statement)).order_by(*order)
        rows.extend(db.session.connection().execute(statement).all())
        if len(rows) == size:
            break
    return rows


_Range = tuple[list[ColumnElement[bool]], Sequence[SortKey]]


def _ranges(keys: Sequence[SortKey], after: Sequence[Any] | None) -> Iterator[_Range]:
    if after is None:
        yield from _whole([], keys)
        return
    values = [literal(value, key.expression.type) for key, value in zip(keys, after, strict=True)]
    if all(not key.nullable and key.descending == keys[0].descending for key in keys):
        here, last = tuple_(*(key.expression for key in keys)), tuple_(*values)
        yield [here < last if keys[0].descending else here > last], keys
        return
    ties = [
        key.expression.is_(None) if raw is None else key.expression == value
        for key, raw, value in zip(keys, after, values, strict=True)
    ]
    for depth in reversed(range(len(keys))):
        key, value = keys[depth], values[depth]
        if after[depth] is not None:
            beyond = key.expression < value if key.descending else key.expression > value
            yield [*ties[:depth], beyond], keys[depth:]
            if key.nullable:
                yield from _whole([*ties[:depth], key.expression.is_(None)], keys[depth + 1 :])


def _whole(conditions: list[ColumnElement[bool]], keys: Sequence[SortKey]) -> Iterator[_Range]:
    """All rows that meet the conditions, in the order of `keys`."""
    if not keys[0].nullable:
        yield conditions, keys
        return
    yield [*conditions, keys[0].expression.is_not(None)], keys
    yield from _whole([*conditions, keys[0].expression.is_(None)], keys[1:])
