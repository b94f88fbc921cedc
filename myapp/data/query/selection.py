"""A selection of records (search, filter and sort) as SQL."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, func, literal_column, select

from myapp.core.db import db, on_sqlite
from myapp.core.db.paging import bad_cursor, fits_column
from myapp.core.db.snapshots import snapshot
from myapp.core.db.statement_cache import (
    Layout,
    Parameter,
    bound_parameters,
    cached_statement,
    layout_of,
    parameter_values,
    unbound_parameters,
)
from myapp.core.db.transactions import in_transaction
from myapp.core.errors import Invalid
from myapp.core.search.index import Search
from myapp.core.util import clock
from myapp.data.access import ModelAccess
from myapp.data.formulas.expressions import Expression, condition_of
from myapp.data.presenting import Presenter
from myapp.data.query import walks
from myapp.data.query.cached_counts import cached_counts
from myapp.data.query.filters import Filter, How, read_filter
from myapp.data.query.indexing import suggest_index, suggest_path_indexes
from myapp.data.query.keyset import read_page
from myapp.data.query.leading_values import narrowed_listings, suggest_linked_index
from myapp.data.query.next_rows import is_among_next, rows_to_try
from myapp.data.query.paths import hops_of, require_one_value
from myapp.data.query.sorting import (
    AS_ADDED,
    LATEST_FIRST,
    Order,
    compared_field,
    keys_of_every_row,
    sort_keys,
)
from myapp.data.query.walks import Position
from myapp.data.schemas import Condition, Selection
from myapp.data.storage.counts import count_sql
from myapp.data.types.base import Field

__all__ = [
    "AS_ADDED",
    "LATEST_FIRST",
    "MAX_SORT_FIELDS",
    "Order",
    "RecordQuery",
    "parse_sort",
    "sort_text",
    "split_slug",
]

MAX_SORT_FIELDS = 4
# Working out which indexes serve a query takes a tenth as long as the query.
_ASK_EVERY = timedelta(seconds=1)
_BEFORE_DIRECTION = re.compile(r"[\s:]+(?=(?:asc|desc)$)", re.IGNORECASE)
_DEFAULT_SLUG = re.compile(r"(\S+)-([0-9a-f]{6})")


class RowPage(NamedTuple):
    rows: list[Row[Any]]
    next_cursor: str | None
    # For a page that is cut short: the cursor that goes on after the row at an index.
    cursor_after: Callable[[int], str]


@dataclass(frozen=True)
class RecordQuery:
    access: ModelAccess
    selection: Selection
    order: Order = LATEST_FIRST
    # Conditions that must all hold, whatever the selection's `match` is.
    within: Sequence[Condition] = ()

    @cached_property
    def filters(self) -> list[tuple[Field, Condition]]:
        """Those outside groups."""
        return [
            (self.access.path(condition.field, f"filter.{position}.field"), condition)
            for position, condition in enumerate(self.selection.filter)
            if not condition.group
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
        page = self.read(presenter, cursor, size)
        return page.rows, page.next_cursor

    def read(self, presenter: Presenter, cursor: str | None, size: int) -> "RowPage":
        """One page of a walk, which `walks` describes."""
        start = self._position(cursor) if cursor else None
        in_order = [] if start and start.catching_up else self._in_order(presenter, start, size + 1)
        rows = in_order
        if start and len(rows) <= size:
            rows = rows + self._changed(presenter, start, size + 1 - len(rows))
        self.ask_for_indexes()

        def cursor_after(index: int) -> str:
            position = start or Position.at_start(rows[0], self._sorted_by)
            catching_up = index >= len(in_order)
            after = rows[index][-1 if catching_up else -len(self.order) - 1 :]
            return position.moved_to(after, catching_up=catching_up).cursor(self._order_name)

        return RowPage(
            rows[:size], cursor_after(size - 1) if len(rows) > size else None, cursor_after
        )

    def chunks(self, presenter: Presenter, size: int = 2000) -> Iterator[Sequence[Row[Any]]]:
        """Every row of one snapshot, a chunk at a time, for exports."""
        order = [key.ordering() for key in sort_keys(self.access, self.order)]
        query = presenter.query.where(*self.conditions).order_by(*order)
        streamed = query.execution_options(yield_per=size)
        with snapshot(), db.session.connection().execute(streamed) as result:
            yield from result.partitions()

    def total(self, most: int | None = None) -> int:
        """With `most`, counting stops there wherever it has to read the matches."""
        shape, values = self._read
        return cached_counts(_counting(shape, most), parameter_values(values))[0]

    @property
    def is_narrowed(self) -> bool:
        """Whether anything leaves records out, so that `total` has to read the matches."""
        return self._read[0].is_narrowed

    def ask_for_indexes(self) -> None:
        asked, now = _asked(self._read[0], self.order), clock.now()
        if in_transaction() or (asked and timedelta() <= now - asked[0] < _ASK_EVERY):
            return
        asked[:] = [now]
        filters = self.filters if self.selection.match == "all" else []
        suggest_index(self.access, [*filters, *self._bounds], self.order)
        suggest_path_indexes(self.access, self.filters)
        suggest_linked_index(self.access, self.order)

    @cached_property
    def _read(self) -> tuple["_Shape", list[Any]]:
        access, selection = self.access, self.selection
        chosen, values = read_filter(selection.filter, selection.match, access.path, access.context)
        within, bounds = read_filter(self.within, "all", access.path, access.context)
        values += bounds
        search, is_slug = None, False
        if words := (selection.search or "").strip():
            words, suffix = split_slug(words)
            if suffix:
                values += [int(suffix, 16), f" {suffix}"]
            if words:
                search, terms = access.model.search.plan(words, access.searched_columns)
                values += terms
            is_slug = suffix is not None
        text = (selection.where or "").strip()
        where = condition_of(access, text, "where") if text else None
        return _Shape(access, (chosen, within), is_slug, search, layout_of(values), where), values

    @cached_property
    def _bounds(self) -> list[tuple[Field, Condition]]:
        return [(self.access.path(bound.field, "by"), bound) for bound in self.within]

    @property
    def _order_name(self) -> int:
        return walks.name_of_order(self.access.model, self.order)

    @property
    def _sorted_by(self) -> list[Field]:
        return [compared_field(self.access.model, field) for field, _ in self.order]

    def _position(self, cursor: str) -> Position:
        position = Position.from_cursor(cursor, self._order_name, self._sorted_by)
        order = AS_ADDED if position.catching_up else self.order
        keys = sort_keys(self.access, order)
        fields = self._sorted_by if order else []
        kinds = [field.type.sort_key_type for field in fields] + [int]
        if len(position.after) != len(keys) or not all(
            fits_column(value, kind) or (value is None and key.nullable)
            for key, kind, value in zip(keys, kinds, position.after, strict=True)
        ):
            raise bad_cursor()
        return position

    def _in_order(self, presenter: Presenter, start: Position | None, size: int) -> list[Row[Any]]:
        values, keys = self._read[1], sort_keys(self.access, self.order)
        parameters = parameter_values(values) | ({"walk_latest": start.latest} if start else {})
        after = start.after if start else None
        # Empty values take a query of their own, and a first page may have no later one to catch up.
        with snapshot() if start is None and keys[0].nullable else nullcontext():
            for query, among, more in self._tries(presenter, after, size):
                rows = read_page(query, keys, after, size, among=among, values=parameters | more)
                if len(rows) == size:
                    break
        return rows

    def _tries(
        self, presenter: Presenter, after: Sequence[Any] | None, size: int
    ) -> Iterator[tuple[Select[Any], Select[Any] | None, dict[str, object]]]:
        shape, tried = self._read[0], 0
        if not (shape.search or (after and after[0] is None)):
            tried = rows_to_try(self.access.model, shape.fields, self.order, size)
        for query, among in _listings(shape, presenter, self.order, after is None, tried):
            if among is not None and self.order and not (shape.search or shape.has_paths):
                for narrowed, values in narrowed_listings(self.access, self.order, among, after):
                    yield query, narrowed, values
            yield query, among, {}

    def _changed(self, presenter: Presenter, start: Position, size: int) -> list[Row[Any]]:
        shape, values = self._read
        query, among = _changes(shape, presenter, self.order)
        return read_page(
            query,
            sort_keys(self.access, AS_ADDED),
            start.after if start.catching_up else None,
            size,
            among=among,
            values=parameter_values(values) | start.parameters(self._sorted_by),
        )


def split_slug(search: str) -> tuple[str, str | None]:
    """The words to look up, and a slug's suffix. Its words are the title's, but that is not indexed."""
    if not (slug := _DEFAULT_SLUG.fullmatch(search.strip())):
        return search, None
    return "" if slug[1] in ("record", f"untitled-{slug[2]}") else slug[1], slug[2]


def parse_sort(access: ModelAccess, sort: str | None) -> Order:
    order = []
    for part in filter(None, map(str.strip, (sort or "").split(","))):
        name, *direction = _BEFORE_DIRECTION.split(part.lstrip("+-"))
        field = require_one_value(access.path(name, "sort"), "sort")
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
    where: Expression | None

    @property
    def fields(self) -> list[Field]:
        return [field for one in self.filters for field in one.fields]

    @property
    def has_paths(self) -> bool:
        return any(map(hops_of, self.fields))

    @property
    def is_narrowed(self) -> bool:
        has_filter = any(one.parts for one in self.filters)
        is_asked = has_filter or self.is_slug or bool(self.where or self.search)
        return is_asked or self.access.has_rule("read")

    def conditions(
        self, parameters: Iterator[Parameter], *, row_by_row: bool = False
    ) -> list[ColumnElement[bool]]:
        access, model = self.access, self.access.model
        conditions = [
            one.sql(access, parameters, How(row_by_row=row_by_row, is_forced=row_by_row))
            for one in self.filters
            if one.parts
        ]
        if self.where:
            conditions.append(self.where.sql)
        if self.is_slug:
            same_suffix = model.table.c.id.op("&")(0xFFFFFF) == next(parameters)
            conditions.append(
                same_suffix | model.search.has_term(next(parameters), access.searched_columns)
            )
        if self.search:
            conditions.append(model.search.sql(self.search, parameters))
        return conditions


@cached_statement
def _asked(_shape: _Shape, _order: Order) -> list[datetime]:
    """When such a query last asked for indexes, if it has."""
    return []


@cached_statement
def _listings(
    shape: _Shape, presenter: Presenter, order: Order, is_first: bool, tried: int
) -> list[tuple[Select[Any], Select[Any] | None]]:
    """Queries for `read_page`, to try until one fills the page. Only the last finds every match."""
    access, search = shape.access, shape.search
    conditions = shape.conditions(unbound_parameters(shape.layout))
    keys = sort_keys(access, order)
    query: Select[Any] = presenter.query
    later = [] if is_first else [walks.unchanged(access.model.table)]
    conditions += later
    if is_first:
        query = query.add_columns(*walks.start_columns(access, order))
    query = query.add_columns(*(key.expression.label(None) for key in keys))
    is_looked_up = shape.has_paths or (search is not None and search.looked_up > 0)
    # No index has a label or a computed value, and each mention would work it out again.
    if not (
        is_looked_up or any(field.type.is_reference or not field.is_stored for field, _ in order)
    ):
        return [(query.where(*conditions), None)]
    # Grouping every link pays only where every row is wanted, and SQLite is no quicker by it.
    sources = select(*(key.source.label(None) for key in keys))
    among = sources if shape.is_narrowed or on_sqlite() else keys_of_every_row(access, order)
    every_match = query, among.where(access.visible, *conditions)
    if not (tried or (search and order == LATEST_FIRST and on_sqlite())):
        return [every_match]
    parameters = unbound_parameters(shape.layout)
    narrowed = query.where(
        *shape._replace(search=None).conditions(parameters, row_by_row=True), *later
    )
    if search:
        columns = access.model.table.c
        latest = select(columns.updated_at).where(columns.deleted_at.is_(None))
        latest = latest.order_by(columns.updated_at.desc())
        is_near = access.model.search.sql_among_first(search, parameters, latest)
    else:
        parameters, sort = unbound_parameters(shape.layout), order[0][0]
        own = [sql for one in shape.filters for sql in one.indexed_sql(access, parameters, sort)]
        is_near = is_among_next(access, order, own, tried, resumes=not is_first)
    return [(narrowed.where(is_near), None), every_match]


@cached_statement
def _changes(shape: _Shape, presenter: Presenter, order: Order) -> tuple[Select[Any], Select[Any]]:
    """For `read_page`: the matches that changed during a walk, which are few, found by their time."""
    access, table = shape.access, shape.access.model.table
    conditions = shape.conditions(unbound_parameters(shape.layout), row_by_row=True)
    number = table.c.id.label(None)
    changed = select(number).where(access.visible, walks.moved(access, order), *conditions)
    return presenter.query.add_columns(number), changed


@cached_statement
def _counting(shape: _Shape, most: int | None) -> Select[Any]:
    access, conditions = shape.access, shape.conditions(unbound_parameters(shape.layout))
    if not shape.is_narrowed:
        return _kept_count(access)
    matches = select(access.model.table.c.id).where(access.visible, *conditions)
    if most is None:
        return matches.with_only_columns(func.count(), maintain_column_froms=True)
    return select(func.count()).select_from(matches.limit(literal_column(str(most))).subquery())


def _kept_count(access: ModelAccess) -> Select[Any]:
    """The stored count, less the few records that are limited to other roles."""
    table = access.model.table
    live: ColumnElement[int] = count_sql(access.model.id)
    if access.role_limit is not None:
        hidden = (table.c.deleted_at.is_(None), table.c.roles.is_not(None), ~access.role_limit)
        live = live - select(func.count()).select_from(table).where(*hidden).scalar_subquery()
    return select(live)
