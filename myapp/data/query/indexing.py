"""Indexes for what people filter and sort on, made in the background without their asking."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial, reduce
from typing import Any

from sqlalchemy import ColumnElement, Table, delete, select, update

from myapp.core.db import db, on_sqlite
from myapp.core.db.cache import cached, estimate
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.transactions import in_transaction, transaction
from myapp.core.errors import Unavailable
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.access import ModelAccess
from myapp.data.area import data
from myapp.data.catalog import UPDATED_AT, Model
from myapp.data.long_work.indexes import add_indexes, drop_indexes, drop_unfinished_indexes
from myapp.data.models import IndexUse
from myapp.data.query.filter_parts import comparisons
from myapp.data.query.filters import BY_VALUE
from myapp.data.query.paths import hops_of, leaf_of
from myapp.data.schemas import Condition
from myapp.data.storage.counts import counts_by_model
from myapp.data.storage.tables import index_definitions
from myapp.data.types.base import Field

# Below this, reading the whole table takes about a millisecond.
MIN_ROWS = 5000
# Each one slows every write a little.
MAX_INDEXES = 16
# A process notes that an index is wanted at most this often, so reads seldom write.
NOTE_EVERY = timedelta(minutes=10)
# One that has not been wanted for this long gives way, where there is no room for another.
UNUSED_AFTER = timedelta(hours=1)

_COLUMN = "|".join([r"f\d+", *(field.column for field in catalog.BUILT_IN_FIELDS)])
_NAME = re.compile(rf"auto((?:_(?:{_COLUMN}))*)(?:_by_({_COLUMN}))?")
_NEVER = datetime.min.replace(tzinfo=UTC)
_sizes = estimate(counts_by_model)

# Columns compared for equality, then the column sorted by, if any.
Shape = tuple[tuple[str, ...], str | None]


def size_of(model: Model) -> int:
    """An estimate, so it may decide how something is found, and never what."""
    return _sizes().get(model.id, 0)


def is_large(model: Model) -> bool:
    return size_of(model) >= MIN_ROWS


def large_model_ids() -> set[int]:
    return {model_id for model_id, size in _sizes().items() if size >= MIN_ROWS}


def has_indexed_order(field: Field) -> bool:
    """Whether an index can give it. A reference sorts by its label, which is in another table."""
    return field.type.indexable and field.is_stored and not field.type.is_reference


def suggest_path_indexes(access: ModelAccess, filters: Sequence[tuple[Field, Condition]]) -> None:
    """For the field at the end of each path, from which its matches are worked out."""
    for field, condition in filters:
        if hops := hops_of(field):
            end = reduce(ModelAccess.across, hops, access)
            suggest_index(end, [(leaf_of(field), condition)], [(UPDATED_AT, True)])


def suggest_index(
    access: ModelAccess,
    filters: Sequence[tuple[Field, Condition]],
    order: Sequence[tuple[Field, bool]],
) -> None:
    """Note the indexes that serve a query, and ask for those that do not exist."""
    if not order or not (shapes := _shapes(access, filters, order[0][0])):
        return
    model, now = access.model, clock.now()
    noted, recently = _noted(model), now - NOTE_EVERY
    due = [name for name in map(_name, shapes) if noted.get(name, _NEVER) < recently]
    if not due or in_transaction() or not is_large(model):
        return
    with suppress(Unavailable):
        with transaction(wait=False):
            for name in due:
                insert_if_absent(IndexUse, model_id=model.id, name=name, used_at=now)
            mine = (IndexUse.model_id == model.id) & IndexUse.name.in_(due)
            db.session.execute(update(IndexUse).where(mine).values(used_at=now))
            if not _existing(model).issuperset(due):
                build_indexes.enqueue({"model": model.id})
        noted.update(dict.fromkeys(due, now))


def _shapes(
    access: ModelAccess, filters: Sequence[tuple[Field, Condition]], sort: Field
) -> list[Shape]:
    model = access.model
    tests = [(field, condition.op) for field, condition in filters]
    if access.has_rule("read"):
        rules = [model.rules[role.id] for role in access.actor.roles if role.id in model.rules]
        tests += [
            (model.by_column[part["field"]], part["op"])
            for rule in rules
            for part in comparisons(rule.conditions)
            if part["field"] in model.by_column
        ]
    tests = [(field, op) for field, op in tests if field.type.indexable and field.is_stored]
    equal = sorted({field for field, op in tests if op in BY_VALUE}, key=lambda field: field.id)[:2]
    if sum(field.type.wide for field in equal) > 1:
        equal = equal[:1]
    is_too_wide = sort.type.wide and any(field.type.wide for field in equal)
    sorts = has_indexed_order(sort) and not is_too_wide
    shapes: list[Shape] = [(tuple(field.column for field in equal), sort.column if sorts else None)]
    ranged = [
        field for field, op in tests if op in ("lt", "lte", "gt", "gte") and field is not sort
    ]
    shapes += [((field.column,), None) for field in ranged[:1]]
    if sort.type.is_person and sort.is_stored:  # For `leading_values`.
        shapes.append(((sort.column,), None))
    return [
        shape
        for shape in dict.fromkeys(shapes)
        if shape not in (((), None), ((), UPDATED_AT.column))
    ]


@data.job("data.build_index", attempts=3)
def build_indexes(job: RunningJob) -> None:
    """All that the model's queries have lately wanted, as far as there is room."""
    if (model := catalog.model_by_id(job.payload["model"])) is None:
        return
    drop_unfinished_indexes(model)
    existing, used, lately = _existing(model), _uses(model), clock.now() - UNUSED_AFTER
    usable = {name for name in {*existing, *used} if _is_usable(model, name)}
    kept = _chosen(existing & usable, {name: used[name] for name in used.keys() & usable}, lately)
    drop_indexes(model, existing - kept)
    add_indexes(model, {name: partial(_keys, model, name) for name in sorted(kept - existing)})
    with transaction():
        stale = IndexUse.name.not_in(kept) & (IndexUse.used_at < lately)
        db.session.execute(delete(IndexUse).filter_by(model_id=model.id).where(stale))


def _chosen(existing: Collection[str], used: Mapping[str, datetime], lately: datetime) -> set[str]:
    """Those in use stay, so that more wishes than there is room for cause no endless rebuilding."""

    def rank(name: str) -> tuple[bool, bool, datetime, str]:
        last = used.get(name, _NEVER)
        return last >= lately, name in existing, last, name

    wanted = {*existing, *(name for name, last in used.items() if last >= lately)}
    return set(sorted(wanted, key=rank, reverse=True)[:MAX_INDEXES])


def _keys(model: Model, name: str, table: Table) -> list[ColumnElement[Any]]:
    equal, sorted_by = _shape(name)
    keys: list[ColumnElement[Any]] = [table.c[column] for column in equal]
    if sorted_by:
        keys += [model.by_column[sorted_by].type.sort_key(table.c[sorted_by]), table.c.id]
    if on_sqlite():  # Always empty here, but without it a count would also open the table.
        keys.append(table.c.deleted_at)
    return keys


def _name(shape: Shape) -> str:
    equal, sorted_by = shape
    return "_".join(["auto", *equal, *(["by", sorted_by] if sorted_by else [])])


def _shape(name: str) -> Shape:
    """The reverse of `_name`."""
    match = _NAME.fullmatch(name)
    equal, sorted_by = match.groups() if match else ("", None)
    return tuple(re.findall(_COLUMN, equal)), sorted_by


def _is_usable(model: Model, name: str) -> bool:
    """Not if a field of it is archived, as after a change of type."""
    equal, sorted_by = _shape(name)
    fields = [model.by_column.get(column) for column in (*equal, sorted_by) if column]
    return all(field and not field.archived for field in fields)


def _existing(model: Model) -> set[str]:
    prefix = f"{model.table.name}_"
    names = index_definitions(model.table.name)
    return {name.removeprefix(prefix) for name in names if name.startswith(f"{prefix}auto_")}


def _uses(model: Model) -> dict[str, datetime]:
    rows = db.session.execute(select(IndexUse.name, IndexUse.used_at).filter_by(model_id=model.id))
    return {row.name: row.used_at for row in rows}


@cached
def _noted(model: Model) -> dict[str, datetime]:
    """When each index that exists was last wanted, and what this process has asked for since."""
    existing = _existing(model)
    return {name: at for name, at in _uses(model).items() if name in existing} if existing else {}
