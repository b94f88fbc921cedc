"""What a sort compares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select

from myapp.core.db import on_sqlite
from myapp.core.db.statement_cache import cached_statement
from myapp.data.access import ModelAccess
from myapp.data.catalog import CREATED_AT, UPDATED_AT, Model
from myapp.data.formulas.fields import sql_on
from myapp.data.formulas.rows import EveryRow
from myapp.data.query.joins import follow
from myapp.data.query.keyset import SortKey
from myapp.data.query.paths import FieldPath, forward_hop, hops_of, leaf_of, path_to
from myapp.data.types.base import Field, FieldType
from myapp.data.types.wide import order_on_sqlite

Order = tuple[tuple[Field, bool], ...]
LATEST_FIRST: Order = ((UPDATED_AT, True),)
# By row number alone, which no change to a record moves.
AS_ADDED: Order = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class _WideKey(SortKey):
    """Its key is a long text. SQLite is quicker to sort the numbers, nearly all of which fit 64 bits."""

    kind: FieldType
    units: ColumnElement[Any]
    is_held: bool = False

    @property
    def source(self) -> ColumnElement[Any]:
        return self.units

    def held_in(self, column: ColumnElement[Any]) -> SortKey:
        return replace(self, expression=self.kind.sort_key(column), units=column, is_held=True)

    def terms(self) -> Sequence[SortKey]:
        if not self.is_held:  # Each mention would work it out again.
            return [self]
        rough, exact = order_on_sqlite(self.units)
        return [SortKey(rough, self.descending), SortKey(exact, self.descending, nullable=False)]


def compared_field(model: Model, field: Field) -> Field:
    """A relation sorts by the title of what it links to."""
    if not field.type.has_target:
        return field
    hops = hops_of(field)
    hop = forward_hop(hops[-1].end if hops else model, leaf_of(field))
    return path_to([*hops, hop], hop.end.title_field or CREATED_AT) if hop else field


@cached_statement
def sort_keys(access: ModelAccess, order: Order) -> tuple[SortKey, ...]:
    keys = [_key(access, compared_field(access.model, field), down) for field, down in order]
    last = SortKey(access.model.table.c.id, bool(keys) and keys[-1].descending, nullable=False)
    return (*keys, last)


def keys_of_every_row(access: ModelAccess, order: Order) -> Select[Any]:
    """The `sort_keys` as a query, which works out a rollup for all rows at once."""
    model, keys = access.model, [key.expression for key in sort_keys(access, order)]
    rows = EveryRow(access, model.table)
    for place, (field, _) in enumerate(order):
        if field.formula and not field.is_stored:
            keys[place] = field.type.sort_key(sql_on(rows, model, field))
    return select(*(key.label(None) for key in keys)).select_from(rows.joined_to(model.table))


def _key(access: ModelAccess, field: Field, descending: bool) -> SortKey:
    if not isinstance(field, FieldPath):
        value = access.expression(field)
        if field.type.is_wide_number and on_sqlite():
            return _WideKey(field.type.sort_key(value), descending, kind=field.type, units=value)
        return SortKey(
            field.type.sort_key(value), descending, not field.is_stored or value.nullable
        )
    linked = follow(access, access.model.table, field.hops)
    key = field.type.sort_key(linked.expression(field.leaf))
    if field.many:  # Of several titles, the one that comes first.
        key = func.max(key) if descending else func.min(key)
    return SortKey(linked.value(key), descending)
