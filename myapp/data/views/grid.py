"""What the grid's scripts ask for. The query of each address says which table is meant."""

from flask import get_template_attribute
from flask.typing import ResponseReturnValue
from pydantic import Field
from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.web.responses import json_body, json_response
from myapp.data.area import data
from myapp.data.forms.listing import Listing
from myapp.data.grid.edits import MAX_ROWS, RangeEdit, edit_range
from myapp.data.grid.totals import grid_subtotals, grid_totals
from myapp.data.operations.browsing import records_with_ids
from myapp.data.permissions import READ, READ_SCHEMA, WRITE
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_ids, split_record_id


class WantedRows(Input):
    ids: list[str] = Field(max_length=MAX_ROWS)
    selectable: bool = False
    # Whether to say which of them still match.
    matching: bool = False


class WantedTotals(Input):
    groups: list[str] = []


@data.post("/data/<key>/grid/cells")
@requires(READ_SCHEMA, READ, WRITE)
def write_cells(actor: Actor, key: str) -> ResponseReturnValue:
    return json_response(vars(edit_range(actor, key, RangeEdit.parse(json_body()))))


@data.post("/data/<key>/grid/rows")
@requires(READ_SCHEMA, READ)
def redrawn_rows(actor: Actor, key: str) -> ResponseReturnValue:
    """Also those that no longer match the filter: a row does not vanish under its editor."""
    listing, wanted = Listing.from_request(actor, key), WantedRows.parse(json_body())
    records = records_with_ids(actor, key, wanted.ids, listing.read_fields)
    draw = get_template_attribute("data/grid.html", "record_rows")
    html = str(draw(listing, records, wanted.selectable))
    matching = _matching(listing, [one["id"] for one in records]) if wanted.matching else None
    return json_response({"html": html, "matching": matching})


def _matching(listing: Listing, ids: list[str]) -> list[str]:
    model, conditions = listing.access.model, RecordQuery(listing.access, listing.state).conditions
    numbers = [parts[1] for parts in map(split_record_id, ids) if parts]
    rows = select(model.table.c.id).where(model.table.c.id.in_(numbers), *conditions)
    return record_ids(model.id, db.session.scalars(rows).all())


@data.post("/data/<key>/grid/totals")
@requires(READ_SCHEMA, READ)
def table_totals(actor: Actor, key: str) -> ResponseReturnValue:
    """Apart from the page, which need not wait for every matching record to be read."""
    listing, wanted = Listing.from_request(actor, key), WantedTotals.parse(json_body())
    asked, group = (actor, listing.state, listing.totals), listing.group
    groups = grid_subtotals(*asked, group.key, wanted.groups) if group else {}
    return json_response({"all": grid_totals(*asked), "groups": groups})
