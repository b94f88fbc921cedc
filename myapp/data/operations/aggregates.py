"""Counts and sums by group, in SQL, and exact for decimals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    FromClause,
    Select,
    cast,
    func,
    literal_column,
    null,
    select,
    true,
)
from sqlalchemy.exc import DataError

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.db import db, on_sqlite
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.guards import requires
from myapp.core.util import money
from myapp.core.web.urls import absolute_url
from myapp.data.access import ModelAccess, access_model
from myapp.data.area import data
from myapp.data.models import RecordLink
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import currencies_of, shown_value
from myapp.data.query.groups import ResultColumn, page_of_groups
from myapp.data.query.indexing import suggest_index
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_id
from myapp.data.schemas import AggregateRecords, Aggregates, Condition, Metric
from myapp.data.types.base import Field

# Exact numbers are summed in two halves, since a whole sum can overflow 64 bits.
_HALF = 10**9
_OUT_OF_RANGE = "22003"  # PostgreSQL refuses where SQLite gives infinity.


@data.tool(
    "monark_aggregate_records",
    label="Add up records",
    rest="GET /models/{key}/aggregate",
    when_cut="Group by a field with shorter values.",
)
@requires(READ_SCHEMA, READ)
def aggregate_records(actor: Actor, args: AggregateRecords) -> Aggregates:
    """Count, sum or average a model's records, in all or by group, exactly. Money is in major units."""
    access = access_model(actor, args.key, "read")
    source: FromClause = access.model.table
    groups: list[ResultColumn] = []
    for name in dict.fromkeys(args.group_by):
        group, source = _group(access, name, source)
        if any(other.name == group.name for other in groups):  # As in due:year with due:month.
            group = replace(group, name=f"{group.name}:{name.partition(':')[2].strip().lower()}")
        groups.append(group)
    metrics = [_metric(access, metric) for metric in args.metrics or [Metric(op="count")]]
    if clash := {group.name for group in groups} & {metric.name for metric in metrics}:
        raise Invalid.at("groupBy", f"{clash.pop()} would name both a group and a metric.")

    columns = [*groups, *metrics]
    query = select(*(part.label(None) for column in columns for part in column.sql)).select_from(
        source
    )
    query = query.where(access.visible, *RecordQuery(access, args).conditions)
    page = page_of_groups(_grouped(query, len(groups)), columns, len(groups), args)
    rows = page.rows
    if not (args.filter or args.search):
        _ask_for_index(access, groups, metrics)
    for group in groups:
        _add_labels(access, group, rows)
    used = [column.field for column in columns if column.field]
    if any(field.personal for field in used):
        activity.note_personal_read(actor, "model", str(access.model.id), len(rows))
    return Aggregates.of(
        page.cursor_after,
        rows=rows,
        next_cursor=page.next_cursor,
        total=page.total,
        notice=page.notice,
        currencies=currencies_of(used),
        url=absolute_url(access.model.path),
    )


def _ask_for_index(
    access: ModelAccess, groups: Sequence[ResultColumn], metrics: Sequence[ResultColumn]
) -> None:
    """One number by one field is added up from an index of the two, ten times as fast."""
    measured = {metric.field for metric in metrics if metric.field}
    if len(groups) == len(measured) == 1:
        group, number = groups[0].field, measured.pop()
        if (
            group
            and group is not number
            and group.type.indexable
            and group.is_stored
            and number.type.is_number
        ):
            each = Condition(field=group.key, op="eq")
            suggest_index(access, [(group, each)], [(number, False)])


def _grouped(query: Select[Any], group_count: int) -> Iterator[Sequence[Any]]:
    # By position: PostgreSQL does not see two uses of one parameter as the same expression.
    positions: list[ColumnElement[Any]] = [literal_column(str(n + 1)) for n in range(group_count)]
    try:
        with db.session.connection().execute(query.group_by(*positions)) as found:
            yield from found
    except DataError as error:
        if getattr(error.orig, "sqlstate", "") != _OUT_OF_RANGE:
            raise
        raise _overflow() from None


def _group(access: ModelAccess, name: str, source: FromClause) -> tuple[ResultColumn, FromClause]:
    key, _, period = name.partition(":")
    field = access.field(key, "groupBy")
    kind, column, period = field.type, access.expression(field), period.strip().lower()
    if not kind.groupable:
        raise Invalid.at(
            "groupBy", f"Records cannot be grouped by a {kind.name} field such as {field.key}."
        )
    if period and period not in kind.periods:
        raise Invalid.at(
            "groupBy",
            f"{field.key} has no period {quoted(period)}. Valid: {choices(kind.periods)}.",
        )
    if period:
        return ResultColumn(
            field.key, field, [kind.period(column, period, access.actor.timezone)], _same
        ), source
    if kind.has_target:
        return _group_by_target(access, field, source)
    if kind.is_list:  # A record counts once under each of its values.
        each = (
            func.json_each(column)
            if on_sqlite()
            else func.json_array_elements_text(cast(column, JSON))
        )
        items = each.table_valued("value")
        return ResultColumn(field.key, field, [items.c.value], _same), source.outerjoin(
            items, true()
        )
    return ResultColumn(
        field.key, field, [column], lambda stored: shown_value(field, stored, {})
    ), source


def _group_by_target(
    access: ModelAccess, field: Field, source: FromClause
) -> tuple[ResultColumn, FromClause]:
    """A record whose targets are all hidden falls in the empty group."""
    targets = access.context.targets(field.target)
    if targets is None:
        return ResultColumn(field.key, field, [cast(null(), RecordLink.target.type)], _same), source
    links = RecordLink.__table__.alias()
    visible = select(targets.table.c.id).where(targets.visible).correlate(None)
    linked = (links.c.link_set == field.link_set) & (links.c.source == access.model.table.c.id)
    column = ResultColumn(
        field.key, field, [links.c.target], lambda row: row and record_id(targets.model_id, row)
    )
    # "+ 0" keeps SQLite from probing the links once for every visible target.
    return column, source.outerjoin(links, linked & (links.c.target + 0).in_(visible))


def _metric(access: ModelAccess, metric: Metric) -> ResultColumn:
    if metric.field in (None, "", "*") or (metric.op, metric.field) == ("count", "id"):
        if metric.op != "count":
            raise Invalid.at("metrics", f"{metric.op} needs a field.")
        return ResultColumn("count", None, [func.count()], int)
    field = access.field(str(metric.field), "metrics")
    kind, column, name = field.type, access.expression(field), f"{metric.op}_{field.key}"
    if metric.op == "count":
        present = kind.condition(field, column, "present", [], access.context)
        return ResultColumn(name, field, [func.count().filter(present)], int)
    if metric.op not in kind.metrics:
        fitting = choices(other.key for other in access.fields if metric.op in other.type.metrics)
        raise Invalid.at(
            "metrics", f"{field.key} is {kind.name}, which has no {metric.op}. Valid: {fitting}."
        )
    if metric.op in ("min", "max"):
        extreme = getattr(func, metric.op)(column)
        return ResultColumn(name, field, [extreme], lambda stored: shown_value(field, stored, {}))
    if (digits := kind.digits(field)) is None:

        def rounded(total: float | None, count: int) -> float | None:
            if not math.isfinite(total or 0):
                raise _overflow()
            if metric.op == "sum":
                return total or 0.0
            return (total or 0.0) / count if count else None

        # Not avg(), which on PostgreSQL also adds up squares, and overflows on those.
        return ResultColumn(name, field, [func.sum(column), func.count(column)], rounded)

    def exact(high: int | None, low: int | None, count: int) -> Any:
        units = int(high or 0) * _HALF + int(low or 0)
        if metric.op == "sum":
            return money.from_units(units, digits)
        return float(Decimal(units).scaleb(-digits) / count) if count else None

    return ResultColumn(
        name,
        field,
        [func.sum(column // _HALF), func.sum(column % _HALF), func.count(column)],
        exact,
    )


def _add_labels(access: ModelAccess, group: ResultColumn, rows: list[dict[str, Any]]) -> None:
    if group.field and group.field.type.is_reference:
        ids = {row[group.name] for row in rows} - {None}
        labels = group.field.type.labels(group.field, ids, access.context)
        for row in rows:
            row[f"{group.name}_label"] = labels.get(row[group.name])


def _overflow() -> Invalid:
    return Invalid.at("metrics", "The sum is too large for a floating-point number.")


def _same(value: Any) -> Any:
    return value
