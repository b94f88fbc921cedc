"""The groups and metrics of totals as SQL, exact for decimals.

Only a group joins several rows to one record, and then once for each different value. A metric over
several linked records is worked out for each record first, so no metric multiplies another.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import JSON, ColumnElement, FromClause, cast, func, null, select, true

from myapp.core.db import on_sqlite
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.util import money
from myapp.data.access import ModelAccess
from myapp.data.models import RecordLink
from myapp.data.presenting import shown_value
from myapp.data.query.groups import ResultColumn
from myapp.data.query.joins import OuterJoins, follow
from myapp.data.query.paths import forward_hop, hops_of, key_as_written, leaf_of, reaches_many
from myapp.data.record_ids import record_id
from myapp.data.schemas import Metric
from myapp.data.types.base import Field
from myapp.data.types.wide import wide_aggregate

# SQLite sums exact numbers in two halves, since a whole sum can overflow its 64 bits.
_HALF = 10**9

# From an aggregate over linked records, and the one that combines those of all records.
_Across = Callable[[ColumnElement[Any], Any], ColumnElement[Any]]


def group_column(joins: OuterJoins, name: str) -> ResultColumn:
    key, _, period = name.partition(":")
    field, period = joins.access.path(key, "groupBy"), period.strip().lower()
    kind, hops = field.type, hops_of(field)
    if not kind.groupable:
        raise Invalid.at(
            "groupBy", f"Records cannot be grouped by a {kind.name} field such as {field.key}."
        )
    if period and period not in kind.periods:
        raise Invalid.at(
            "groupBy",
            f"{field.key} has no period {quoted(period)}. Valid: {choices(kind.periods)}.",
        )
    if reaches_many(field):
        linked = follow(joins.access, None, hops)
        value, source = _group_value(linked.access, linked.table, field, period, linked.joined)
        pairs = select(linked.start.label("start"), value.label("value")).select_from(source)
        each = pairs.where(*linked.conditions).distinct().subquery()
        joins.source = joins.source.outerjoin(each, each.c.start == joins.access.model.table.c.id)
        value = each.c.value
    else:
        access, table = joins.reach(hops)
        value, joins.source = _group_value(access, table, field, period, joins.source)

    def read(stored: Any) -> Any:
        if kind.has_target:
            return stored and record_id(field.target, stored)
        return stored if period or kind.is_list else shown_value(field, stored, {})

    return ResultColumn(key_as_written(field, key), field, [value], read)


def _group_value(
    access: ModelAccess, table: FromClause, path: Field, period: str, source: FromClause
) -> tuple[ColumnElement[Any], FromClause]:
    field = leaf_of(path)
    kind, column = field.type, access.expression(field, table)
    if period:
        return kind.period(column, period, access.actor.timezone), source
    if kind.has_target:
        return _target(access, table, field, source)
    if not kind.is_list:
        return column, source
    # A record counts once under each of its values.
    each = (
        func.json_each(column) if on_sqlite() else func.json_array_elements_text(cast(column, JSON))
    )
    items = each.table_valued("value")
    return items.c.value, source.outerjoin(items, true())


def _target(
    access: ModelAccess, table: FromClause, field: Field, source: FromClause
) -> tuple[ColumnElement[Any], FromClause]:
    """A record whose targets are all hidden falls in the empty group."""
    targets = access.context.targets(field.target)
    if targets is None:
        return cast(null(), RecordLink.target.type), source
    links = RecordLink.__table__.alias()
    visible = select(targets.table.c.id).where(targets.visible).correlate(None)
    linked = (links.c.link_set == field.link_set) & (links.c.source == table.c.id)
    # "+ 0" keeps SQLite from probing the links once for every visible target.
    return links.c.target, source.outerjoin(links, linked & (links.c.target + 0).in_(visible))


def metric_column(joins: OuterJoins, metric: Metric) -> ResultColumn:
    op = metric.op
    if metric.field in (None, "", "*") or (op, metric.field) == ("count", "id"):
        if op != "count":
            raise Invalid.at("metrics", f"{op} needs a field.")
        return ResultColumn("count", None, [func.count()], int)
    field = joins.access.path(str(metric.field), "metrics")
    kind, name = field.type, f"{op}_{key_as_written(field, str(metric.field))}"
    if op == "count_distinct":
        return ResultColumn(name, field, [func.count(_one_value(joins, field).distinct())], int)
    access, table, across = _measured(joins, field)
    column = access.expression(leaf_of(field), table)
    if op == "count":
        present = kind.condition(leaf_of(field), column, "present", [], access.context)
        counted = across(func.count().filter(present), func.sum)
        return ResultColumn(name, field, [counted], lambda count: int(count or 0))
    if op not in kind.metrics:
        way = field.key.removesuffix(leaf_of(field).key)
        fitting = choices(way + other.key for other in access.fields if op in other.type.metrics)
        raise Invalid.at(
            "metrics", f"{field.key} is {kind.name}, which has no {op}. Valid: {fitting}."
        )
    if kind.is_wide_number:
        return _wide_metric(name, field, op, column, across)
    if op in ("min", "max"):
        extreme = across(getattr(func, op)(column), getattr(func, op))
        return ResultColumn(name, field, [extreme], lambda stored: shown_value(field, stored, {}))
    return _sum_or_average(name, field, op, column, across)


def _measured(joins: OuterJoins, field: Field) -> tuple[ModelAccess, FromClause, _Across]:
    if not reaches_many(field):
        return *joins.reach(hops_of(field)), lambda aggregate, _combine: aggregate
    linked = follow(joins.access, joins.access.model.table, hops_of(field))
    return linked.access, linked.table, lambda aggregate, combine: combine(linked.value(aggregate))


def _one_value(joins: OuterJoins, field: Field) -> Any:
    if field.multiple or reaches_many(field):
        raise Invalid.at(
            "metrics",
            f"One record can have several of {field.key}. To count the different ones, group by it.",
        )
    access, table = joins.reach(hops_of(field))
    if not field.type.has_target:
        return access.expression(leaf_of(field), table)
    hop = forward_hop(access.model, leaf_of(field))
    return (
        joins.reach((*hops_of(field), hop))[1].c.id if hop else cast(null(), RecordLink.target.type)
    )


def _sum_or_average(name: str, field: Field, op: str, column: Any, across: _Across) -> ResultColumn:
    digits = field.type.digits(field)

    def rounded(total: float | None, count: int | None = None) -> float | None:
        if not math.isfinite(total or 0):
            raise overflow()
        if op == "sum":
            return total or 0.0
        return (total or 0.0) / int(count) if count else None

    def exact(total: int | None, count: int | None = None) -> Any:
        units = int(total or 0)
        if op == "sum":
            return money.from_units(units, digits or 0)
        return float(Decimal(units).scaleb(-(digits or 0)) / count) if count else None

    def from_halves(high: int | None, low: int | None, count: int | None = None) -> Any:
        return exact((high or 0) * _HALF + (low or 0), count)

    in_halves = digits is not None and on_sqlite()
    # Not avg(), which on PostgreSQL also adds up squares, and overflows on those.
    added = [
        func.sum(one) for one in ([column // _HALF, column % _HALF] if in_halves else [column])
    ]
    counted = [func.count(column)] if op == "avg" else []
    parts = [across(part, func.sum) for part in (*added, *counted)]
    read = from_halves if in_halves else rounded if digits is None else exact
    return ResultColumn(name, field, parts, read)


def _wide_metric(name: str, field: Field, op: str, column: Any, across: _Across) -> ResultColumn:
    aggregate = partial(wide_aggregate, "sum" if op == "avg" else op)
    parts = [across(aggregate(column), aggregate)]
    if op == "avg":
        parts.append(across(func.count(column), func.sum))

    def read(units: int | None, count: int | None = None) -> Any:
        if op == "avg":
            scale = 10 ** (field.type.digits(field) or 0)
            return (units or 0) / (scale * int(count)) if count else None
        return shown_value(field, (units or 0) if op == "sum" else units, {})

    return ResultColumn(name, field, parts, read)


def overflow() -> Invalid:
    return Invalid.at("metrics", "The sum is too large for a floating-point number.")
