"""Counts and sums by group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    literal_column,
    select,
)
from sqlalchemy.exc import DataError

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.web.urls import absolute_url
from myapp.data.access import ModelAccess, access_model
from myapp.data.area import data
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import currencies_of, note_personal_read
from myapp.data.query.groups import ResultColumn, page_of_groups
from myapp.data.query.indexing import suggest_index
from myapp.data.query.joins import OuterJoins
from myapp.data.query.paths import hops_of, reaches_many
from myapp.data.query.selection import RecordQuery
from myapp.data.query.totals import group_column, metric_column, overflow
from myapp.data.schemas import AggregateRecords, Aggregates, Condition, Metric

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
    joins = OuterJoins(access)
    groups: list[ResultColumn] = []
    for name in dict.fromkeys(args.group_by):
        group = group_column(joins, name)
        if any(other.name == group.name for other in groups):  # As in due:year with due:month.
            group = replace(group, name=f"{group.name}:{name.partition(':')[2].strip().lower()}")
        groups.append(group)
    metrics = [metric_column(joins, metric) for metric in args.metrics or [Metric(op="count")]]
    if clash := {group.name for group in groups} & {metric.name for metric in metrics}:
        raise Invalid.at("groupBy", f"{clash.pop()} would name both a group and a metric.")

    columns = [*groups, *metrics]
    query = select(*(part.label(None) for column in columns for part in column.sql)).select_from(
        joins.source
    )
    query = query.where(access.visible, *RecordQuery(access, args).conditions)
    page = page_of_groups(grouped_rows(query, len(groups)), columns, len(groups), args)
    rows = page.rows
    if not (args.filter or args.search or args.where):
        _ask_for_index(access, groups, metrics)
    for group in groups:
        _add_labels(access, group, rows)
    used = [column.field for column in columns if column.field]
    note_personal_read(actor, access.model, used, len(rows))
    return Aggregates.of(
        page.cursor_after,
        rows=rows,
        next_cursor=page.next_cursor,
        total=page.total,
        notice=" ".join(filter(None, [page.notice, *_notices(groups, metrics)])) or None,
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
            and number.is_stored
            and number.type.is_number
        ):
            each = Condition(field=group.key, op="eq")
            suggest_index(access, [(group, each)], [(number, False)])


def grouped_rows(query: Select[Any], group_count: int) -> Iterator[Sequence[Any]]:
    # By position: PostgreSQL does not see two uses of one parameter as the same expression.
    positions: list[ColumnElement[Any]] = [literal_column(str(n + 1)) for n in range(group_count)]
    try:
        with db.session.connection().execute(query.group_by(*positions)) as found:
            yield from found
    except DataError as error:
        if getattr(error.orig, "sqlstate", "") != _OUT_OF_RANGE:
            raise
        raise overflow() from None


def _add_labels(access: ModelAccess, group: ResultColumn, rows: list[dict[str, Any]]) -> None:
    if group.field and group.field.type.is_reference:
        ids = {row[group.name] for row in rows} - {None}
        labels = group.field.type.labels(group.field, ids, access.context)
        for row in rows:
            row[f"{group.name}_label"] = labels.get(row[group.name])


def _notices(groups: Sequence[ResultColumn], metrics: Sequence[ResultColumn]) -> Iterator[str]:
    """Where a path makes something count more than once."""
    for group in groups:
        if group.field and reaches_many(group.field):
            yield f"A record counts once under each of its {group.name}, so groups may overlap."
    for metric in metrics:
        is_shared = metric.field and not all(hop.reverse for hop in hops_of(metric.field))
        if is_shared and metric.name.startswith(("sum_", "avg_")):
            yield (
                f"{metric.name} counts a linked record once for each link to it. "
                "To count each once, ask its own model."
            )
