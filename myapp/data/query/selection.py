"""A selection of records (search, filter and sort) as SQL."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, Row, Select, func, select

from myapp.core.db import db, on_sqlite
from myapp.core.db.paging import bad_cursor, decode_cursor, encode_cursor, fits_column
from myapp.core.db.statement_cache import (
    Layout,
    Parameter,
    bound_parameters,
    cached_statement,
    layout_of,
    parameter_values,
    unbound_parameters,
)
from myapp.core.errors import Invalid
from myapp.core.search.index import Search
from myapp.data.access import ModelAccess
from myapp.data.catalog import UPDATED_AT
from myapp.data.presenting import Presenter
from myapp.data.query.filters import Filter, read_filter
from myapp.data.query.indexing import suggest_index
from myapp.data.query.keyset import SortKey, read_page
from myapp.data.schemas import Condition, Selection
from myapp.data.storage.counts import count_sql
from myapp.data.types.base import Field

MAX_SORT_FIELDS = 4
_DEFAULT_SLUG = re.compile(r"(\S+)-([0-9a-f]{6})")

Order = tuple[tuple[Field, bool], ...]
LATEST_FIRST: Order = ((UPDATED_AT, True),)
# By row number alone, which no change to a record moves.
AS_ADDED: Order = ()


@dataclass(frozen=True)
class RecordQuery:
    access: ModelAccess
    selection: Selection
    order: Order = LATEST_FIRST
    # Conditions that must all hold, whatever the selection's `match` is.
    within: Sequence[Condition] = ()

    @cached_property
    def filters(self) -> list[tuple[Field, Condition]]:
        return [
            (self.access.field(condition.field, f"filter.{position}.field"), condition)
            for position, condition in enumerate(self.selection.filter)
        ]

    @cached_property
    def conditions(self) -> list[ColumnElement[bool]]:
        """What narrows the visible records, to be joined by AND."""
        shape, values = self._read
        return shape.conditions(bound_parameters(values))

    def page(
        self, presenter: Presenter, cursor: str | None, size: int
    ) -> tuple[list[Row[Any]], str | None]:
        """Rows of the presenter's query, and the cursor of the next page."""
        (shape, values), keys = self._read, _sort_keys(self.access, self.order)
        after, parameters = self._after(cursor, keys), parameter_values(values)
        for query, among in _listings(shape, presenter, self.order):
            rows = read_page(query, keys, after, size + 1, among=among, values=parameters)
            if len(rows) > size:
                break
        self.ask_for_indexes()
        if len(rows) <= size:
            return rows, None
        return rows[:size], self.cursor_after(rows[size - 1])

    def cursor_after(self, row: Row[Any]) -> str:
        keys = _sort_keys(self.access, self.order)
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
        shape, values = self._read
        return int(
            db.session.connection().execute(_counting(shape), parameter_values(values)).scalar_one()
        )

    def ask_for_indexes(self) -> None:
        filters = self.filters if self.selection.match == "all" else []
        suggest_index(self.access, [*filters, *self._bounds], self.order)

    @cached_property
    def _read(self) -> tuple["_Shape", list[Any]]:
        access, selection = self.access, self.selection
        chosen, values = read_filter(self.filters, selection.match, access.context)
        within, bounds = read_filter(self._bounds, "all", access.context)
        values += bounds
        search, is_slug = None, False
        if words := (selection.search or "").strip():
            # A slug's words are the title's, but its suffix is not indexed.
            if slug := _DEFAULT_SLUG.fullmatch(words):
                values += [int(slug[2], 16), f" {slug[2]}"]
                words = "" if slug[1] in ("record", f"untitled-{slug[2]}") else slug[1]
            if words:
                search, terms = access.model.search.plan(words, access.searched_columns)
                values += terms
            is_slug = slug is not None
        return _Shape(access, (chosen, within), is_slug, search, layout_of(values)), values

    @cached_property
    def _bounds(self) -> list[tuple[Field, Condition]]:
        return [(self.access.field(bound.field, "by"), bound) for bound in self.within]

    @cached_property
    def _order_name(self) -> int:
        """Ties a cursor to its model and sort."""
        order = [(field.column, descending) for field, descending in self.order]
        return zlib.crc32(repr((self.access.model.id, order)).encode())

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


def parse_sort(access: ModelAccess, sort: str | None) -> Order:
    order = []
    for part in filter(None, map(str.strip, (sort or "").split(","))):
        name, *direction = re.split(
            r"[\s:]+(?=(?:asc|desc)$)", part.lstrip("+-"), flags=re.IGNORECASE
        )
        field = access.field(name, "sort")
        if not field.type.sortable:
            raise Invalid.at("sort", f"A {field.type.name} field such as {field.key} has no order.")
        order.append((field, part.startswith("-") or "".join(direction).lower() == "desc"))
    if len(order) > MAX_SORT_FIELDS:
        raise Invalid.at("sort", f"Sort by at most {MAX_SORT_FIELDS} fields.")
    return tuple(order) or LATEST_FIRST


def sort_text(order: Sequence[tuple[Field, bool]]) -> str:
    """The reverse of `parse_sort`."""
    return ",".join("-" * descending + field.key for field, descending in order)


class _Shape(NamedTuple):
    """A selection without its values, under which its statements are kept."""

    access: ModelAccess
    filters: tuple[Filter, ...]
    is_slug: bool
    search: Search | None
    layout: Layout

    def conditions(self, parameters: Iterator[Parameter]) -> list[ColumnElement[bool]]:
        access, model = self.access, self.access.model
        conditions = [
            one.sql(model, access.context, parameters) for one in self.filters if one.tests
        ]
        if self.is_slug:
            same_suffix = model.table.c.id.op("&")(0xFFFFFF) == next(parameters)
            conditions.append(
                same_suffix | model.search.has_term(next(parameters), access.searched_columns)
            )
        if self.search:
            conditions.append(model.search.sql(self.search, parameters))
        return conditions


@cached_statement
def _sort_keys(access: ModelAccess, order: Order) -> tuple[SortKey, ...]:
    columns = access.model.table.c
    keys = [
        SortKey(
            field.type.sort_key(columns[field.column]),
            descending,
            bool(columns[field.column].nullable),
        )
        for field, descending in order
    ]
    return (*keys, SortKey(columns.id, bool(keys) and keys[-1].descending, nullable=False))


@cached_statement
def _listings(
    shape: _Shape, presenter: Presenter, order: Order
) -> list[tuple[Select[Any], Select[Any] | None]]:
    """Queries for `read_page`, to try until one fills the page. Only the last finds every match."""
    access, search = shape.access, shape.search
    conditions = shape.conditions(unbound_parameters(shape.layout))
    labelled = [key.expression.label(None) for key in _sort_keys(access, order)]
    query: Select[Any] = presenter.query.add_columns(*labelled)
    is_looked_up = search is not None and search.looked_up > 0
    # A reference sorts by its label, which no index has and each mention would fetch again.
    if not (is_looked_up or any(field.type.is_reference for field, _ in order)):
        return [(query.where(*conditions), None)]
    every_match = query, select(*labelled).where(access.visible, *conditions)
    if not (search and on_sqlite() and order == LATEST_FIRST):
        return [every_match]
    columns, parameters = access.model.table.c, unbound_parameters(shape.layout)
    latest = select(columns.updated_at).where(columns.deleted_at.is_(None))
    narrowed = query.where(*shape._replace(search=None).conditions(parameters))
    recent = access.model.search.sql_among_first(
        search, parameters, latest.order_by(columns.updated_at.desc())
    )
    return [(narrowed.where(recent), None), every_match]


@cached_statement
def _counting(shape: _Shape) -> Executable:
    access, conditions = shape.access, shape.conditions(unbound_parameters(shape.layout))
    if conditions or access.has_rule("read"):
        return (
            select(func.count()).select_from(access.model.table).where(access.visible, *conditions)
        )
    return _kept_count(access)


def _kept_count(access: ModelAccess) -> Executable:
    """The stored count, less the few records that are limited to other roles."""
    table = access.model.table
    live: ColumnElement[int] = count_sql(access.model.id)
    if access.role_limit is not None:
        hidden = (table.c.deleted_at.is_(None), table.c.roles.is_not(None), ~access.role_limit)
        live = live - select(func.count()).select_from(table).where(*hidden).scalar_subquery()
    return select(live)
