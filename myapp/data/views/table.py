"""A model's table, the pieces that its scripts ask for, and its trash."""

from flask import get_template_attribute, render_template, request
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.web.responses import json_response
from myapp.data.access import access_model
from myapp.data.area import data
from myapp.data.forms.conditions import filter_fields, new_row
from myapp.data.forms.listing import PAGE_SIZE, Listing
from myapp.data.operations.browsing import browse_records, list_trash
from myapp.data.operations.bulk.schemas import MAX_MERGED
from myapp.data.operations.bulk.selected import MAX_SELECTED
from myapp.data.operations.reads import list_records
from myapp.data.permissions import DELETE, READ, READ_SCHEMA

MAX_SUGGESTIONS = 20
# Past this many columns, rows come fewer at a time.
WIDE = 60


@data.get("/data/<key>")
@requires(READ_SCHEMA, READ)
def table_page(actor: Actor, key: str) -> ResponseReturnValue:
    listing = Listing.from_request(actor, key)
    shown = [field.key for field in listing.read_fields]
    rows = PAGE_SIZE if len(shown) <= WIDE else PAGE_SIZE // 2
    wanted = {"fields": shown, "cursor": request.args.get("cursor"), "limit": rows}
    page, total = None, None
    try:
        wanted["sort"] = listing.row_order
        page, total = browse_records(actor, listing.state.model_copy(update=wanted))
    except Invalid as refusal:
        listing.refusal = refusal
    html = render_template(
        "data/table.html",
        listing=listing,
        page=page,
        total=total,
        max_selected=MAX_SELECTED,
        max_merged=MAX_MERGED,
    )
    return html, 400 if listing.refusal else 200


@data.get("/data/<key>/condition")
@requires(READ)
def condition_fragment(actor: Actor, key: str) -> str:
    """A row of the filter builder."""
    access, sent = access_model(actor, key, "read"), request.args
    row = new_row(access, sent.get("field"), sent.get("op"), sent.getlist("value"))
    draw = get_template_attribute("data/conditions.html", "condition")
    return str(draw(row, filter_fields(access)))


@data.get("/data/<key>/suggestions")
@requires(READ_SCHEMA, READ)
def record_suggestions(actor: Actor, key: str) -> ResponseReturnValue:
    """For the relation picker."""
    wanted = {"key": key, "search": request.args.get("search"), "limit": MAX_SUGGESTIONS}
    page = list_records(actor, wanted | {"fields": ["createdAt"], "count": False})
    items = [{"id": record["id"], "title": record["title"]} for record in page.items]
    return json_response({"items": items, "more": page.next_cursor is not None})


@data.get("/data/<key>/trash")
@requires(READ, DELETE)
def trash_page(actor: Actor, key: str) -> str:
    page = PageArguments(limit=PAGE_SIZE, cursor=request.args.get("cursor"))
    return render_template(
        "data/trash.html",
        page=list_trash(actor, key, page),
        model=access_model(actor, key, "read").model,
    )
