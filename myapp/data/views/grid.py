"""What the grid's scripts ask for. The query of each address says which table is meant."""

from flask import get_template_attribute
from flask.typing import ResponseReturnValue
from pydantic import Field

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.web.responses import json_body, json_response
from myapp.data.area import data
from myapp.data.forms.listing import Listing
from myapp.data.grid.edits import MAX_ROWS, RangeEdit, edit_range
from myapp.data.grid.totals import grid_subtotals, grid_totals
from myapp.data.operations.browsing import records_with_ids
from myapp.data.permissions import READ, READ_SCHEMA, WRITE


class WantedRows(Input):
    ids: list[str] = Field(max_length=MAX_ROWS)
    selectable: bool = False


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
    return json_response({"html": str(draw(listing, records, wanted.selectable))})


@data.post("/data/<key>/grid/totals")
@requires(READ_SCHEMA, READ)
def table_totals(actor: Actor, key: str) -> ResponseReturnValue:
    """Apart from the page, which need not wait for every matching record to be read."""
    listing, wanted = Listing.from_request(actor, key), WantedTotals.parse(json_body())
    asked, group = (actor, listing.state, listing.totals), listing.group
    groups = grid_subtotals(*asked, group.key, wanted.groups) if group else {}
    return json_response({"all": grid_totals(*asked), "groups": groups})
