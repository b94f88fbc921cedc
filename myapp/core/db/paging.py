"""Keyset paging: a cursor holds the sort values of the last row shown."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Select, func, literal, select, tuple_
from sqlalchemy.orm import InstrumentedAttribute

from myapp.core.db import UtcDateTime, db, on_sqlite
from myapp.core.db.many_rows import among
from myapp.core.errors import DomainError, Invalid
from myapp.core.schemas import PageArguments
from myapp.core.util import clock, codec

T = TypeVar("T")

BATCH_ROWS = 1000


def bad_cursor() -> Invalid:
    return Invalid.at("cursor", "Pass nextCursor unchanged, with the same sort as before.")


def encode_cursor(values: Sequence[object]) -> str:
    return base64.urlsafe_b64encode(codec.dump_bytes(values)).rstrip(b"=").decode()


def decode_cursor(cursor: str, length: int) -> list[Any]:
    try:
        values = codec.parse(base64.urlsafe_b64decode(cursor + "=="))
    except (ValueError, DomainError):
        raise bad_cursor() from None
    if not isinstance(values, list) or len(values) != length:
        raise bad_cursor()
    return values


def fits_column(value: object, kind: type) -> bool:
    """Whether a cursor's value, which anyone can forge, is one that its column could hold."""
    is_too_large = isinstance(value, int) and abs(value) >> 63
    return type(value) is kind and not is_too_large


@dataclass(frozen=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    next_cursor: str | None


def paginate(
    query: Select[T],
    page: PageArguments,
    *keys: InstrumentedAttribute[Any],
    descending: bool = True,
) -> Slice[T]:
    """One page of ORM objects. `keys` are never null, and together unique: end with the id."""
    if page.cursor:
        values = decode_cursor(page.cursor, len(keys))
        last = tuple_(*(_bound(key, value) for key, value in zip(keys, values, strict=True)))
        query = query.where(tuple_(*keys) < last if descending else tuple_(*keys) > last)
    order = [key.desc() if descending else key.asc() for key in keys]
    rows = db.session.scalars(query.order_by(*order).limit(page.limit + 1)).all()
    if len(rows) <= page.limit:
        return Slice(rows, None)
    final = rows[page.limit - 1]
    return Slice(rows[: page.limit], encode_cursor([getattr(final, key.key) for key in keys]))


def led_by(query: Select[T], column: InstrumentedAttribute[Any], value: object) -> Select[T]:
    """Its rows with this value, for pages by descending id, through an index on the column and id.

    Given an equality, PostgreSQL would walk the primary key, past every row with another value.
    """
    if on_sqlite():
        return query.where(column == value)
    return query.where(among(column.expression, [value])).order_by(column.desc())


def paginate_moving(
    query: Select[T],
    page: PageArguments,
    *keys: InstrumentedAttribute[Any],
    descending: bool,
    changed_since: Callable[[datetime], ColumnElement[bool]],
) -> Slice[T]:
    """As `paginate`, where an edit can move a row past the cursor. Those come last, by their id."""
    began, catching_up, cursor = clock.now(), False, None
    if page.cursor:
        noted, catching_up, cursor = decode_cursor(page.cursor, 3)
        if not isinstance(cursor, str | None):
            raise bad_cursor()
        began = cursor_moment(noted)
    rows: list[T] = []
    if not catching_up:
        in_place = query.where(~changed_since(began)) if page.cursor else query
        part = paginate(in_place, _at(cursor, page.limit), *keys, descending=descending)
        rows, cursor = list(part.rows), part.next_cursor
        catching_up = cursor is None
        if catching_up and not page.cursor:
            return part
    if catching_up:
        room = page.limit - len(rows)
        changed = query.where(changed_since(began))
        part = paginate(changed, _at(cursor, room or 1), keys[-1], descending=False)
        if room:
            rows, cursor = [*rows, *part.rows], part.next_cursor
        if cursor is None and (room or not part.rows):
            return Slice(rows, None)
    return Slice(rows, encode_cursor([began, catching_up, cursor]))


def _at(cursor: str | None, limit: int) -> PageArguments:
    return PageArguments.model_construct(cursor=cursor, limit=limit)


def every_row(query: Select[T], *keys: InstrumentedAttribute[Any]) -> Iterator[T]:
    """All of a query in the order of `keys`, a batch at a time, as for an export."""
    batch = PageArguments.model_construct(limit=BATCH_ROWS)
    while True:
        page = paginate(query, batch, *keys, descending=False)
        yield from page.rows
        if page.next_cursor is None:
            return
        batch.cursor = page.next_cursor


def count(query: Select[Any]) -> int:
    counting = select(func.count()).select_from(query.order_by(None).subquery())
    return db.session.execute(counting).scalar_one()


def _bound(key: InstrumentedAttribute[Any], value: Any) -> Any:
    if isinstance(key.type, UtcDateTime):
        value = cursor_moment(value)
    elif not fits_column(value, key.type.python_type):
        raise bad_cursor()
    return literal(value, key.type)


def cursor_moment(value: Any) -> datetime:
    try:
        return datetime.fromisoformat(value).astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        raise bad_cursor() from None
