"""Indexes for what people filter and sort on, made in the background without their asking."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Column, ColumnElement, text

from myapp.core.db import db, on_sqlite
from myapp.core.db.cache import cached, estimate
from myapp.core.db.transactions import in_transaction, transaction
from myapp.core.errors import Unavailable
from myapp.core.jobs.queue import RunningJob
from myapp.data import catalog
from myapp.data.access import ModelAccess
from myapp.data.area import data
from myapp.data.catalog import UPDATED_AT, Model
from myapp.data.schemas import Condition
from myapp.data.storage.counts import count_of
from myapp.data.storage.tables import create_index
from myapp.data.types.base import Field

# Below this, reading the whole table takes about a millisecond.
MIN_ROWS = 5000
# Each one slows every write a little.
MAX_INDEXES = 16

_size = estimate(count_of)

# Columns compared for equality, then the column sorted by, if any.
Shape = tuple[tuple[str, ...], str | None]


def suggest_index(
    access: ModelAccess,
    filters: Sequence[tuple[Field, Condition]],
    order: Sequence[tuple[Field, bool]],
) -> None:
    """Ask for the indexes that would have served a query, unless they exist."""
    if not order:
        return
    model = access.model
    wanted = [
        shape
        for shape in _shapes(access, filters, order[0][0])
        if _name(shape) not in _handled(model)
    ]
    if not wanted or in_transaction() or _size(model.id) < MIN_ROWS:
        return
    with suppress(Unavailable):
        with transaction(wait=False):
            for equal, sorted_by in wanted:
                build_index.enqueue({"model": model.id, "equal": equal, "sorted_by": sorted_by})
        _handled(model).update(map(_name, wanted))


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
            for part in rule.conditions
        ]
    tests = [(field, op) for field, op in tests if field.type.indexable]
    equal = sorted(
        {field for field, op in tests if op in ("eq", "in", "empty")}, key=lambda field: field.id
    )[:2]
    if sum(field.type.wide for field in equal) > 1:
        equal = equal[:1]
    # A reference sorts by its label, which is in another table.
    sorts = sort.type.indexable and not sort.type.is_reference
    sorts = sorts and not (sort.type.wide and any(field.type.wide for field in equal))
    shapes: list[Shape] = [(tuple(field.column for field in equal), sort.column if sorts else None)]
    ranged = [
        field for field, op in tests if op in ("lt", "lte", "gt", "gte") and field is not sort
    ]
    shapes += [((field.column,), None) for field in ranged[:1]]
    return [shape for shape in shapes if shape not in (((), None), ((), UPDATED_AT.column))]


@data.job("data.build_index", attempts=3)
@transaction()
def build_index(job: RunningJob) -> None:
    if model := catalog.model_by_id(job.payload["model"]):
        ensure_index(catalog.locked(model), (tuple(job.payload["equal"]), job.payload["sorted_by"]))


def ensure_index(model: Model, shape: Shape) -> None:
    existing = _existing(model)
    if _name(shape) in existing or len(existing) >= MAX_INDEXES:
        return
    table, (equal, sorted_by) = model.table, shape
    keys: list[ColumnElement[Any]] = [table.c[name] for name in equal]
    if sorted_by:
        column: Column[Any] = table.c[sorted_by]
        keys += [model.by_column[sorted_by].type.sort_key(column), table.c.id]
    if on_sqlite():  # Always empty here, but without it a count would also open the table.
        keys.append(table.c.deleted_at)
    create_index(table, _name(shape), keys, table.c.deleted_at.is_(None))
    refresh_statistics(model)


def refresh_statistics(model: Model) -> None:
    """After a new index or many new rows, so that the planner picks well."""
    db.session.connection().exec_driver_sql(f"ANALYZE {model.table.name}")


def _name(shape: Shape) -> str:
    equal, sorted_by = shape
    return "_".join(["auto", *equal, *(["by", sorted_by] if sorted_by else [])])


def _existing(model: Model) -> set[str]:
    listing = (
        "SELECT name FROM sqlite_master WHERE type = 'index' AND tbl_name = :table"
        if on_sqlite()
        else "SELECT indexname FROM pg_indexes WHERE tablename = :table"
    )
    prefix = f"{model.table.name}_"
    names = db.session.scalars(text(listing), {"table": model.table.name})
    return {name.removeprefix(prefix) for name in names if name.startswith(f"{prefix}auto_")}


@cached
def _handled(model: Model) -> set[str]:
    """What exists, and what this process has already asked for."""
    return _existing(model)
