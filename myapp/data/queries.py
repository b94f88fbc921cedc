"""A selection of records (search, filter and sort) as SQL."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, func, or_, select

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.paging import bad_cursor, decode_cursor, encode_cursor, fits_column
from myapp.data.access import Reach
from myapp.data.catalog import UPDATED_AT
from myapp.data.filters import filter_sql
from myapp.data.indexing import suggest_index
from myapp.data.keyset import SortKey, read_page
from myapp.data.models import RecordCount
from myapp.data.presenting import Presenter
from myapp.data.schemas import Condition, Selection
from myapp.data.types.base import Field

MAX_SORT_FIELDS = 4
_DEFAULT_SLUG = re.compile(r"(\S+)-([0-9a-f]{6})")

Order = tuple[tuple[Field, bool], ...]
LATEST_FIRST: Order = ((UPDATED_AT, True),)
# By row number alone, which no change to a record moves.
AS_ADDED: Order = ()


@dataclass(frozen=True)
class RecordQuery:
    reach: Reach
    selection: Selection
    order: Order = LATEST_FIRST
    # Conditions that must all hold, whatever the selection's `match` is.
    within: Sequence[Condition] = ()

    @cached_property
    def filters(self) -> list[tuple[Field, Condition]]:
        return [
            (self.reach.field(condition.field, f"filter.{position}.field"), condition)
            for position, condition in enumerate(self.selection.filter)
        ]

    @cached_property
    def conditions(self) -> list[ColumnElement[bool]]:
        """What narrows the visible records."""
        reach, conditions = self.reach, []
        if self.filters:
            conditions.append(
                filter_sql(reach.model, self.filters, self.selection.match, reach.context)
            )
        if self.within:
            conditions.append(filter_sql(reach.model, self._bounds, "all", reach.context))
        if words := (self.selection.search or "").strip():
            conditions.append(_search_sql(reach, words))
        return conditions

    def page(
        self, presenter: Presenter, cursor: str | None, size: int
    ) -> tuple[list[Row[Any]], str | None]:
        """Rows of the presenter's query, and the cursor of the next page."""
        keys = _sort_keys(self.reach, self.order)
        if self.conditions or cursor or self.order is not LATEST_FIRST:
            query, after = _with_keys(presenter, keys), self._after(cursor, keys)
            if self.selection.search:
                ids = _visible_ids(self.reach).where(*self.conditions)
                rows = read_page(query, keys, after, size + 1, ids=ids)
            else:
                rows = read_page(query.where(*self.conditions), keys, after, size + 1)
            self.ask_for_indexes()
        else:
            rows = list(
                db.session.connection().execute(_first_page(presenter, keys, size + 1)).all()
            )
        if len(rows) <= size:
            return rows, None
        return rows[:size], self.cursor_after(rows[size - 1])

    def cursor_after(self, row: Row[Any]) -> str:
        keys = _sort_keys(self.reach, self.order)
        return encode_cursor([self._order_name, *row[-len(keys) :]])

    def chunks(self, presenter: Presenter, size: int = 2000) -> Iterator[list[Row[Any]]]:
        """Every row, a chunk at a time, for exports."""
        cursor = None
        while True:
            rows, cursor = self.page(presenter, cursor, size)
            yield rows
            if cursor is None:
                return

    def total(self) -> int:
        reach = self.reach
        if self.conditions or reach.has_rule("read"):
            counting: Executable = _counting(reach).where(*self.conditions)
        else:
            counting = _kept_count(reach)
        return int(db.session.connection().execute(counting).scalar_one())

    def ask_for_indexes(self) -> None:
        filters = self.filters if self.selection.match == "all" else []
        suggest_index(self.reach, [*filters, *self._bounds], self.order)

    @cached_property
    def _bounds(self) -> list[tuple[Field, Condition]]:
        return [(self.reach.field(bound.field, "by"), bound) for bound in self.within]

    @cached_property
    def _order_name(self) -> int:
        """Ties a cursor to its model and sort."""
        order = [(field.column, descending) for field, descending in self.order]
        return zlib.crc32(repr((self.reach.model.id, order)).encode())

    def _after(self, cursor: str | None, keys: Sequence[SortKey]) -> list[Any] | None:
        if not cursor:
            return None
        name, *values = decode_cursor(cursor, len(keys) + 1)
        kinds = [field.type.column_type.python_type for field, _ in self.order] + [int]
        for key, kind, value in zip(keys, kinds, values, strict=True):
            fits = fits_column(value, kind)
            if name != self._order_name or not (fits or (value is None and key.nullable)):
                raise bad_cursor()
        return values


def parse_sort(reach: Reach, sort: str | None) -> Order:
    order = []
    for part in filter(None, map(str.strip, (sort or "").split(","))):
        name, *direction = re.split(
            r"[\s:]+(?=(?:asc|desc)$)", part.lstrip("+-"), flags=re.IGNORECASE
        )
        field = reach.field(name, "sort")
        if not field.type.sortable:
            raise Invalid.at("sort", f"A {field.type.name} field such as {field.key} has no order.")
        order.append((field, part.startswith("-") or "".join(direction).lower() == "desc"))
    if len(order) > MAX_SORT_FIELDS:
        raise Invalid.at("sort", f"Sort by at most {MAX_SORT_FIELDS} fields.")
    return tuple(order) or LATEST_FIRST


def sort_text(order: Sequence[tuple[Field, bool]]) -> str:
    """The reverse of `parse_sort`."""
    return ",".join("-" * descending + field.key for field, descending in order)


def _search_sql(reach: Reach, words: str) -> ColumnElement[bool]:
    model = reach.model
    found = model.search.matching(words, reach.searched_columns)
    if slug := _DEFAULT_SLUG.fullmatch(
        words
    ):  # Its words are the title's; its suffix is not indexed.
        same_suffix = model.table.c.id.op("&")(0xFFFFFF) == int(slug[2], 16)
        if slug[1] not in ("record", f"untitled-{slug[2]}"):
            same_suffix &= model.search.matching(slug[1], reach.searched_columns)
        return or_(found, same_suffix)
    return found


# Building a statement costs more than running it, so the common ones are kept.


@lru_cache(maxsize=512)
def _sort_keys(reach: Reach, order: Order) -> tuple[SortKey, ...]:
    columns = reach.model.table.c
    keys = [
        SortKey(
            field.type.sort_key(columns[field.column]),
            descending,
            bool(columns[field.column].nullable),
        )
        for field, descending in order
    ]
    return (*keys, SortKey(columns.id, bool(keys) and keys[-1].descending, nullable=False))


@lru_cache(maxsize=512)
def _with_keys(presenter: Presenter, keys: tuple[SortKey, ...]) -> Any:
    return presenter.query.add_columns(*(key.expression.label(None) for key in keys))


@lru_cache(maxsize=512)
def _first_page(presenter: Presenter, keys: tuple[SortKey, ...], size: int) -> Any:
    return _with_keys(presenter, keys).order_by(*(key.ordering() for key in keys)).limit(size)


@lru_cache(maxsize=512)
def _visible_ids(reach: Reach) -> Any:
    return select(reach.model.table.c.id).where(reach.visible).correlate(None)


@lru_cache(maxsize=512)
def _counting(reach: Reach) -> Any:
    return select(func.count()).select_from(reach.model.table).where(reach.visible)


@lru_cache(maxsize=512)
def _kept_count(reach: Reach) -> Executable:
    """The stored count, less the few records that are limited to other roles."""
    table, counts = reach.model.table, RecordCount.__table__.c
    live: ColumnElement[int] = counts.live
    if reach.role_limit is not None:
        hidden = (table.c.deleted_at.is_(None), table.c.roles.is_not(None), ~reach.role_limit)
        live = live - select(func.count()).select_from(table).where(*hidden).scalar_subquery()
    return select(live).where(counts.model_id == reach.model.id)
