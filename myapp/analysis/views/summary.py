"""A model's Summary: a chart that is built from lists, beside its table."""

from flask import Response, render_template, request
from flask.typing import ResponseReturnValue

from myapp.analysis.area import analysis
from myapp.analysis.dashboards.access import READERS, editable_board
from myapp.analysis.drawing.exports import export
from myapp.analysis.stopping import stops_when_left
from myapp.analysis.views.builder import Builder
from myapp.analysis.views.query import sent_range
from myapp.core.actor import Actor
from myapp.core.errors import Conflict, Invalid, TooLarge
from myapp.data.forms.listing import Listing

PAGE_ROWS = 1000


@analysis.get("/data/<key>/summary")
@READERS
@stops_when_left
def summary_page(actor: Actor, key: str) -> ResponseReturnValue:
    listing, sent = Listing.from_request(actor, key), request.args
    builder, summary, figure, dates, tile = Builder(listing), None, None, None, None
    if "tile" in sent:
        tile = editable_board(actor, sent.get("dashboard", "")).tile(sent["tile"])
    try:
        summary, dates = builder.summary(), sent_range(actor)
        figure = summary.figure(sent.get("kind"), dates, PAGE_ROWS, sent.get("cursor"))
    except (Invalid, TooLarge, Conflict) as refusal:
        listing.refusal = Invalid(refusal.message, fields=refusal.fields)
    page = render_template(
        "analysis/summary.html",
        listing=listing,
        builder=builder,
        summary=summary,
        figure=figure,
        dates=dates,
        tile=tile,
    )
    return page, 400 if listing.refusal else 200


@analysis.get("/data/<key>/summary.<any(csv, xlsx):format>")
@READERS
def export_summary(actor: Actor, key: str, format: str) -> Response:
    summary = Builder(Listing.from_request(actor, key)).summary()
    name = f"{summary.access.model.key}-summary.{format}"
    return export(actor, summary.query(sent_range(actor)), name, summary.header)
