"""The linked records that a read reaches through paths and formulas, which its result does not name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from myapp.analysis.tracing import trace_of_model
from myapp.automations.language.reader import Reader, is_record
from myapp.core.db import db
from myapp.core.db.statement_cache import cached_statement
from myapp.core.errors import Forbidden, Invalid
from myapp.core.util.ids import ids_in
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to
from myapp.data.formulas.expressions import condition_of
from myapp.data.query.comparing import is_free_text
from myapp.data.query.paths import Hop, path_to, read_path, ways_read
from myapp.data.query.selection import parse_sort
from myapp.data.record_ids import split_record_id
from myapp.data.schemas import AggregateRecords, Selection
from myapp.data.types.base import Field


def hold_linked(access: ModelAccess, fields: Sequence[Field]) -> None:
    """The writers of the models that these fields reach wait, as all do on SQLite."""
    reached = {way[-1].end for field in fields for way in ways_read(access.model, field)}
    for model in sorted(reached, key=lambda one: one.id):
        catalog.locked(model, for_schema_change=True)


def fields_read(access: ModelAccess, asked: Selection) -> list[Field]:
    """By a Find or by totals. The step itself refuses what is wrong."""
    names = [test.field for one in asked.filter for test in one.leaves()]
    found: list[Field] = []
    with suppress(Forbidden, Invalid):
        if isinstance(asked, AggregateRecords):
            names += [name.partition(":")[0] for name in asked.group_by]
            names += [metric.field for metric in asked.metrics if metric.field]
        else:
            names += getattr(asked, "fields", None) or [field.key for field in access.fields]
            found += [field for field, _ in parse_sort(access, getattr(asked, "sort", None))]
        if (asked.where or "").strip():
            found += condition_of(access, asked.where or "", "where").reads
    return [*found, *fields_named(access, names)]


def traces_behind(reader: Reader, output: Any) -> list[str]:
    """What erasure knows those records by, for a step's output or a trigger's payload."""
    if not isinstance(output, dict):
        return []
    records = output.get("items", [output.get("record", output)])
    if not (isinstance(records, list) and records and is_record(records[0])):
        return []
    if (model := reader.model_of(records[0])) is None:
        return []
    access = access_to(reader.actor, model)
    ways, traces = _unnamed(access, tuple(records[0]["data"]))
    if not ways:
        return list(traces)
    numbers = [
        parts[1] for one in records if is_record(one) and (parts := split_record_id(one["id"]))
    ]
    links = select(*(access.expression(path_to(way[:-1], way[-1].field)) for way in ways))
    links = links.select_from(model.table).where(model.table.c.id.in_(numbers))
    ids = {one for row in db.session.execute(links) for link in row for one in ids_in(link or "")}
    return [*traces, *sorted(ids)]


def traces_of_totals(access: ModelAccess, asked: AggregateRecords) -> list[str]:
    """Of the models whose text is in a group's name, or is a lowest or highest value."""
    names = [
        *asked.group_by,
        *(one.field or "" for one in asked.metrics if one.op in ("min", "max")),
    ]
    models = {
        way[-1].end if way else access.model
        for field in filter(is_free_text, fields_named(access, names))
        for way in ways_read(access.model, field) or [()]
    }
    return sorted(trace_of_model(model.id) for model in models)


@cached_statement
def _unnamed(access: ModelAccess, keys: tuple[str, ...]) -> tuple[list[tuple[Hop, ...]], list[str]]:
    """The ways that lead to one record, and the traces of the models that text comes from otherwise."""
    ways, traces = [], []
    for field in fields_named(access, keys):
        for way in ways_read(access.model, field):
            if any(hop.many for hop in way):
                traces += [trace_of_model(way[-1].end.id)] * is_free_text(field)
            elif len(way) > 1 or way[0].field.key not in keys:
                ways.append(way)
    return list(dict.fromkeys(ways)), list(dict.fromkeys(traces))


def fields_named(access: ModelAccess, names: Sequence[str]) -> Iterator[Field]:
    for name in names:
        with suppress(Invalid):
            yield read_path(access, name, "")
