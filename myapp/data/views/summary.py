"""The records of a table added up by one field, as a bar chart."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import render_template, request
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge
from myapp.core.guards import requires
from myapp.core.util import codec
from myapp.data.area import data
from myapp.data.catalog import CREATED_AT
from myapp.data.forms.listing import DEFAULT_COLUMNS, PAGE_SIZE, Listing
from myapp.data.operations.aggregates import aggregate_records
from myapp.data.operations.reads import list_records
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import METRIC_LABELS, metric_text
from myapp.data.types.base import Field

MAX_BARS = 400
# Values repeat when at most this share of them are different.
_REPEATING = 0.75
_METRICS = {op: label for op, label in METRIC_LABELS.items() if op != "count"}


@dataclass(frozen=True)
class Bar:
    label: str | None
    text: str
    # Where it starts and how long it is, in percent of the chart's width.
    start: float
    length: float
    # The table of its records, where a filter can pick them.
    address: str | None


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    groups: int
    overall: str
    next_cursor: str | None


@data.get("/data/<key>/summary")
@requires(READ_SCHEMA, READ)
def summary_page(actor: Actor, key: str) -> ResponseReturnValue:
    listing, chart = Listing.from_request(actor, key), None
    groupings, metrics = _groupings(listing), _metrics(listing)
    grouping = request.args.get("groupBy") or _telling_grouping(listing, groupings)
    metric = request.args.get("metric") or "count"
    try:
        chart = _chart(listing, grouping, metric)
    except (Invalid, TooLarge) as refusal:
        listing.refusal = Invalid(refusal.message, fields=refusal.fields)
    html = render_template(
        "data/summary.html",
        listing=listing,
        chart=chart,
        groupings=groupings,
        grouping=grouping,
        metrics=metrics,
        metric=metric,
    )
    return html, 400 if listing.refusal else 200


def _groupings(listing: Listing) -> dict[str, str]:
    groupings: dict[str, str] = {}
    for field in listing.fields:
        if field.type.periods:
            groupings |= {f"{field.key}:{p}": f"{field.label}, by {p}" for p in field.type.periods}
        elif field.type.groupable:
            groupings[field.key] = field.label
    return groupings


def _telling_grouping(listing: Listing, groupings: dict[str, str]) -> str:
    """A field with choices, or else the first whose values repeat in the latest records."""
    fields = [field for field in listing.access.fields if field.key in groupings]
    if chosen := next((field for field in fields if field.type.has_choices), None):
        return chosen.key
    wanted = {"fields": [field.key for field in fields[:DEFAULT_COLUMNS]], "limit": PAGE_SIZE}
    sample = list_records(
        listing.access.actor, {"key": listing.state.key, "count": False, **wanted}
    )
    for field in fields[:DEFAULT_COLUMNS]:
        values = [str(record["data"].get(field.key)) for record in sample.items]
        if 1 < len(set(values)) <= len(values) * _REPEATING:
            return field.key
    return fields[0].key if fields else next(iter(groupings))


def _metrics(listing: Listing) -> dict[str, str]:
    return {"count": "Number of records"} | {
        f"{op}:{field.key}": f"{label} of {field.label}"
        for field in listing.fields
        if "sum" in field.type.metrics
        for op, label in _METRICS.items()
    }


def _chart(listing: Listing, grouping: str, metric: str) -> Chart:
    access, actor = listing.access, listing.access.actor
    (name, _, period), (op, _, of) = grouping.partition(":"), metric.partition(":")
    group, measured = access.field(name, "groupBy"), access.field(of, "metric") if of else None
    if measured and (op not in _METRICS or "sum" not in measured.type.metrics):
        raise Invalid.at("metric", "A chart shows a count, or a figure from a field of numbers.")
    if not measured and group.key == "count":  # The result's two columns need different names.
        of = CREATED_AT.key
    column = f"{op}_{measured.key if measured else of}" if of else "count"
    arguments = listing.selection | {"metrics": [{"op": op, "field": of}]}
    # A record counts under each value of a list, so the bars may add up to more than this.
    overall = aggregate_records(actor, arguments).rows[0][column]
    in_own_order = group.type.periods or group.type.has_choices
    sort = None if in_own_order else f"-{column}"
    paging = {"sort": sort, "limit": MAX_BARS, "cursor": request.args.get("cursor")}
    page = aggregate_records(actor, arguments | {"groupBy": [grouping], **paging})
    rows = page.rows
    places = {choice: place for place, choice in enumerate(group.choices)}
    rows.sort(key=lambda row: places.get(row[group.key], len(places)))

    figure = partial(metric_text, op, measured, formats=actor.formats)
    sizes = [float(row[column] or 0) for row in rows]
    low = min([0, *sizes])
    span = (max([0, *sizes]) - low) or 1
    bars = [
        Bar(
            row[group.key] if period else _label(group, row, actor),
            figure(row[column]),
            start=(min(size, 0) - low) / span * 100,
            length=abs(size) / span * 100,
            address=None if period else _address(listing, group, row[group.key]),
        )
        for row, size in zip(rows, sizes, strict=True)
    ]
    return Chart(bars, page.total, figure(overall), page.next_cursor)


def _label(group: Field, row: dict[str, Any], actor: Actor) -> str | None:
    value, kind = row[group.key], group.type
    if kind.is_reference:
        return row[f"{group.key}_label"]  # type: ignore[no-any-return]
    return value if value is None or kind.is_list else kind.text(group, value, {}, actor.formats)


def _address(listing: Listing, group: Field, value: Any) -> str | None:
    if listing.state.match == "any" and len(listing.state.filter) > 1:
        return None
    test = {"op": "empty"} if value is None else {"op": "eq", "value": value}
    conditions = [*codec.loads(listing.query.get("filter", "[]")), {"field": group.key, **test}]
    return listing.address(filter=codec.dumps(conditions), match=None)
