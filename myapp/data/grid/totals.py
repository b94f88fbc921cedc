"""The figures under a table and beside its groups, over every record that matches."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db.deadlines import read_deadline
from myapp.core.guards import requires
from myapp.core.util import codec
from myapp.core.util.text import counted
from myapp.data.access import ModelAccess, access_model
from myapp.data.operations.aggregates import grouped_rows
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import metric_text
from myapp.data.query.groups import ResultColumn
from myapp.data.query.joins import OuterJoins
from myapp.data.query.selection import RecordQuery
from myapp.data.query.totals import group_column, metric_column
from myapp.data.schemas import Metric, Selection

# Under this name, which no field can have, a line of figures says how many records it covers.
COUNT = "#"


def group_key(shown: Any) -> str:
    """What the rows and the subtotals of one group have in common."""
    return codec.dumps(shown)


@requires(READ_SCHEMA, READ)
def grid_totals(actor: Actor, selection: Selection, totals: Mapping[str, str]) -> dict[str, str]:
    """By field, the figure that `totals` names for it, as text."""
    access = access_model(actor, selection.key, "read")
    with read_deadline():
        ((_, figures),) = _lines(access, selection, totals, None, ())
    return figures


@requires(READ_SCHEMA, READ)
def grid_subtotals(
    actor: Actor, selection: Selection, totals: Mapping[str, str], by: str, keys: Collection[str]
) -> dict[str, dict[str, str]]:
    """The same for each of the groups with these keys."""
    access = access_model(actor, selection.key, "read")
    with read_deadline():
        return dict(_lines(access, selection, totals, by, set(keys)))


def _lines(
    access: ModelAccess,
    selection: Selection,
    totals: Mapping[str, str],
    by: str | None,
    keys: Collection[str],
) -> Iterator[tuple[str, dict[str, str]]]:
    joins, formats = OuterJoins(access), access.actor.formats
    groups = [group_column(joins, by)] if by else []
    asked = [{"op": "count"}, *({"op": op, "field": name} for name, op in totals.items())]
    metrics = [metric_column(joins, Metric.parse(metric)) for metric in asked]
    query = (
        select(*(part.label(None) for column in (*groups, *metrics) for part in column.sql))
        .select_from(joins.source)
        .where(access.visible, *RecordQuery(access, selection).conditions)
    )
    for row in grouped_rows(query, len(groups)):
        values = iter(row)
        key = group_key(_read(groups, values)[0]) if by else ""
        if not by or key in keys:
            count, *figures = _read(metrics, values)
            texts = {
                name: metric_text(op, metric.field, figure, formats)
                for (name, op), metric, figure in zip(
                    totals.items(), metrics[1:], figures, strict=True
                )
            }
            number = counted(count, "record").replace(f"{count:,}", formats.number(count))
            yield key, {COUNT: number, **texts}


def _read(columns: Sequence[ResultColumn], values: Iterator[Any]) -> list[Any]:
    return [column.read(*islice(values, len(column.sql))) for column in columns]
