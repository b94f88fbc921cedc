"""A sort by a person or a linked record, without working out every row's name.

No index of the model has those names. But the people or records that come first are quickly
listed, and the rows that hold them are found by an index. If those fill a page, it is the right one.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, literal_column, select

from myapp.accounts.models import User
from myapp.core.db import db
from myapp.core.db.statement_cache import cached_statement
from myapp.data.access import ModelAccess
from myapp.data.models import RecordLink
from myapp.data.query.indexing import is_large, suggest_index
from myapp.data.query.paths import Hop, hops_of, leaf_of
from myapp.data.query.sorting import Order, compared_field
from myapp.data.types.base import Field

# How many people or linked records are tried, in turn.
TRIED = (2, 32, 512)


def narrowed_listings(
    access: ModelAccess, order: Order, among: Select[Any], after: Sequence[Any] | None
) -> Iterator[tuple[Select[Any], dict[str, object]]]:
    """`among` with ever more of the rows that come next, and the values of its parameters."""
    field, descending = compared_field(access.model, order[0][0]), order[0][1]
    hop = _only_hop(field)
    is_person = field.type.is_person and field.is_stored
    if not (hop or is_person) or (after and after[0] is None) or not is_large(access.model):
        return
    listing = _next_values(access, field, descending, after is not None)
    found = db.session.connection().execute(listing, {"after": after[0]} if after else {}).all()
    tried = 0
    for count in TRIED:
        # Of those with one name, all or none.
        cut = found[count].name if count < len(found) else None
        if len(ids := [one.id for one in found[:count] if one.name != cut]) > tried:
            tried = len(ids)
            yield _holding(among, access, field), {"leading": ids}


def suggest_linked_index(access: ModelAccess, order: Order) -> None:
    """Of the linked model, in the order that its records are listed here."""
    for field, descending in order[:1]:
        if hop := _only_hop(compared := compared_field(access.model, field)):
            suggest_index(access.across(hop), [], [(leaf_of(compared), descending)])


def _only_hop(field: Field) -> Hop | None:
    hops = hops_of(field)
    return hops[0] if len(hops) == 1 and not hops[0].reverse and leaf_of(field).is_stored else None


@cached_statement
def _next_values(access: ModelAccess, field: Field, descending: bool, resumes: bool) -> Select[Any]:
    if hop := _only_hop(field):
        end, table = access.across(hop), hop.end.table.alias()
        name = field.type.sort_key(end.expression(leaf_of(field), table))
        query = select(table.c.id, name.label("name")).where(end.visible_in(table))
    else:
        people = User.__table__.alias()
        name = field.type.sort_key(people.c.id)
        query = select(people.c.id, name.label("name"))
    after = bindparam("after", type_=name.type)
    is_next = (name <= after if descending else name >= after) if resumes else name.is_not(None)
    ordered = query.where(is_next).order_by(name.desc() if descending else name)
    return ordered.limit(literal_column(str(TRIED[-1] + 1)))


@cached_statement
def _holding(among: Select[Any], access: ModelAccess, field: Field) -> Select[Any]:
    columns = access.model.table.c
    leading: ColumnElement[Any] = bindparam("leading", expanding=True)
    if not (hop := _only_hop(field)):
        return among.where(columns[field.column].in_(leading))
    links = RecordLink.__table__.alias().c
    holders = select(links.source).where(links.link_set == hop.field.link_set)
    return among.where(columns.id.in_(holders.where(links.target.in_(leading))))
