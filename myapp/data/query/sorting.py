"""What a sort compares."""

from sqlalchemy import func

from myapp.core.db.statement_cache import cached_statement
from myapp.data.access import ModelAccess
from myapp.data.catalog import CREATED_AT, UPDATED_AT, Model
from myapp.data.query.joins import follow
from myapp.data.query.keyset import SortKey
from myapp.data.query.paths import FieldPath, forward_hop, hops_of, leaf_of, path_to
from myapp.data.types.base import Field

Order = tuple[tuple[Field, bool], ...]
LATEST_FIRST: Order = ((UPDATED_AT, True),)
# By row number alone, which no change to a record moves.
AS_ADDED: Order = ()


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


def _key(access: ModelAccess, field: Field, descending: bool) -> SortKey:
    if not isinstance(field, FieldPath):
        value = access.expression(field)
        return SortKey(
            field.type.sort_key(value), descending, not field.is_stored or value.nullable
        )
    linked = follow(access, access.model.table, field.hops)
    key = field.type.sort_key(linked.expression(field.leaf))
    if field.many:  # Of several titles, the one that comes first.
        key = func.max(key) if descending else func.min(key)
    return SortKey(linked.value(key), descending)
