"""A walk through pages that misses no record, although records move while it goes on.

The first page notes how far the model's changes had got. Later pages go on in order through the
records that have not changed since. Then come those that have, by row number, which no change
moves. Neither part grows without end, since records added meanwhile belong to neither. In a sort
by a path, a record also counts as changed when one that the path goes through has.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Row,
    Table,
    Text,
    and_,
    bindparam,
    cast,
    exists,
    func,
    literal_column,
    or_,
    select,
    union_all,
)

from myapp.accounts import directory
from myapp.core.db import on_sqlite
from myapp.core.db.paging import bad_cursor, decode_cursor, encode_cursor, fits_column
from myapp.core.db.statement_cache import cached_statement
from myapp.core.util import codec
from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.query.joins import rows_reaching
from myapp.data.query.paths import Hop, ways_read
from myapp.data.query.sorting import LATEST_FIRST, Order, compared_field
from myapp.data.types.base import Field

# No write stays open for an hour, in microseconds. The bound lets an index find the late ones.
_LONGEST_WRITE = 3600 * 10**6
_XID_RANGE = 2**32
_SNAPSHOT = re.compile(r"(\d+):\d+:")


@dataclass(frozen=True)
class Position:
    """What a cursor holds."""

    # The `updated_at` of the latest change that the first page could see.
    latest: int
    # On PostgreSQL, the oldest transaction that was still open then.
    oldest_open: int
    # For each sort field, the `names_checksum` of that time.
    names: list[list[int]]
    # The last row's sort values. While catching up, its row number alone.
    after: list[Any]
    catching_up: bool = False

    @classmethod
    def at_start(cls, row: Row[Any], fields: Sequence[Field]) -> "Position":
        """From a row of the first page, which has the `start_columns`."""
        open_since = None if on_sqlite() else _SNAPSHOT.match(row.walk_snapshot)
        oldest_open = int(open_since[1]) % _XID_RANGE if open_since else 0
        return cls(row.walk_latest, oldest_open, [names_checksum(field) for field in fields], [])

    @classmethod
    def from_cursor(cls, cursor: str, order_name: int, fields: Sequence[Field]) -> "Position":
        """The caller checks `after`."""
        name, *parts = decode_cursor(cursor, 6)
        position = cls(*parts)
        match position:
            case cls(int(), int(), list(names), list(), bool()) if (
                name == order_name
                and 0 <= position.latest < 2**62
                and 0 <= position.oldest_open < _XID_RANGE
                and len(names) == len(fields)
                and all(map(_is_checksum, names))
            ):
                return position
        raise bad_cursor()

    def cursor(self, order_name: int) -> str:
        return encode_cursor([order_name, *vars(self).values()])

    def moved_to(self, after: Sequence[Any], *, catching_up: bool) -> "Position":
        return Position(self.latest, self.oldest_open, self.names, list(after), catching_up)

    def parameters(self, fields: Sequence[Field]) -> dict[str, Any]:
        """For `unchanged` and `moved`. After a rename, any record may have moved."""
        is_renamed = any(
            names_checksum(field, then[0]) != then
            for field, then in zip(fields, self.names, strict=True)
        )
        return {
            "walk_latest": self.latest,
            "walk_since": -1 if is_renamed else self.latest,
            "walk_oldest_open": str(self.oldest_open),
        }


@cached_statement
def name_of_order(model: Model, order: Order) -> int:
    """Ties a cursor to its model and sort."""
    columns = [(field.column, descending) for field, descending in order]
    return zlib.crc32(repr((model.id, columns)).encode())


def start_columns(access: ModelAccess, order: Order) -> list[ColumnElement[Any]]:
    """What the first page reads beside its records. Latest first, its first row has the latest."""
    latest: ColumnElement[Any] = access.model.table.c.updated_at
    if order != LATEST_FIRST:
        latest = select(func.max(latest)).where(access.visible).correlate(None).scalar_subquery()
    if linked := [one for way in _ways(access, order) for one in _latest_changes(access, way)]:
        latest = (func.max if on_sqlite() else func.greatest)(latest, *linked)
    if on_sqlite():
        return [latest.label("walk_latest")]
    open_writers = cast(func.pg_current_snapshot(), Text)
    return [latest.label("walk_latest"), open_writers.label("walk_snapshot")]


def _ways(access: ModelAccess, order: Order) -> list[tuple[Hop, ...]]:
    fields = (compared_field(access.model, field) for field, _ in order)
    return list(dict.fromkeys(way for field in fields for way in ways_read(access.model, field)))


def _latest_changes(access: ModelAccess, way: Sequence[Hop]) -> Iterator[ColumnElement[Any]]:
    """Among the live records at the end of a way, and those in the trash. Each has an index."""
    end = reduce(ModelAccess.across, way, access)
    table = end.model.table.alias()
    for part in (table.c.deleted_at.is_(None), table.c.deleted_at.is_not(None)):
        latest = select(func.max(table.c.updated_at)).where(part, end.readable_in(table))
        yield func.coalesce(latest.scalar_subquery(), 0)


def unchanged(table: Table) -> ColumnElement[bool]:
    # "+ 0" keeps the planner on the index of the sort.
    return table.c.updated_at + literal_column("0") <= bindparam("walk_latest", type_=BigInteger)


def moved(access: ModelAccess, order: Order) -> ColumnElement[bool]:
    """Records that were there for the first page, and may have another place in the order since."""
    table = access.model.table
    was_there = table.c.created_at <= bindparam("walk_latest", type_=BigInteger)
    if not (ways := _ways(access, order)):
        return and_(was_there, _is_changed(table))
    own = table.alias()
    found = [select(own.c.id).where(own.c.deleted_at.is_(None), _is_changed(own))]
    for way in ways:
        found.append(
            rows_reaching(
                access, way, lambda _, end: _is_changed(end), with_trash=True, is_deep=on_sqlite()
            )
        )
        if way[-1].reverse:  # An edit may have taken its link away, and nothing says from where.
            end = reduce(ModelAccess.across, way, access)
            rows = end.model.table.alias()
            is_edited = exists().where(end.visible_in(rows), rows.c.version > 1, _is_changed(rows))
            found.append(select(own.c.id).where(is_edited))
    return and_(was_there, table.c.id.in_(union_all(*found)))


def _is_changed(table: FromClause) -> ColumnElement[bool]:
    columns, since = table.c, bindparam("walk_since", type_=BigInteger)
    if on_sqlite():  # Its one writer at a time commits in the order of `updated_at`.
        return columns.updated_at > since
    # A change can commit after one that was made later, so its time does not give it away. Its
    # transaction does: that is no older than the oldest one that was open for the first page.
    # Unqualified, it is that of the one table in the innermost query.
    writer: ColumnElement[Any] = literal_column("xmin")
    oldest_open = bindparam("walk_oldest_open", type_=Text).op("::")(literal_column("xid"))
    is_late = and_(columns.version > 1, func.age(writer) <= func.age(oldest_open))
    return and_(
        columns.updated_at > since - _LONGEST_WRITE, or_(columns.updated_at > since, is_late)
    )


def names_checksum(field: Field, count: int | None = None) -> list[int]:
    """Of the names that a field sorts by, whose change moves records without changing them.

    It covers the first `count`, so that a person or a choice added since does not alter it.
    """
    names: Sequence[str] = field.choices
    if field.type.is_person:
        names = [person.name for _, person in sorted(directory.people().items())]
    names = names[:count]
    return [len(names), zlib.crc32(codec.dump_bytes(list(names))) if names else 0]


def _is_checksum(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(fits_column(n, int) for n in value)
