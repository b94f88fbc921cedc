"""`/kanban`: records in columns, by a select field."""

from flask import Response, render_template, request

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.web.responses import json_body, json_response
from myapp.data.access import access_model
from myapp.data.area import data
from myapp.data.layouts import board
from myapp.data.layouts.layout import Fits, Layout, fitting_models, has_columns
from myapp.data.operations.history import save_edits
from myapp.data.permissions import READ, READ_SCHEMA, WRITE
from myapp.data.schemas import Selection


class Move(Input):
    id: str
    # The version on the card, so that a move never undoes someone else's unseen.
    version: int
    to: str


def requested_layout(actor: Actor, key: str, fits: Fits) -> Layout:
    narrowing = {
        name: request.args[name] for name in ("search", "filter", "match") if name in request.args
    }
    selection = Selection.parse({"key": key, **narrowing})
    return Layout.of(access_model(actor, key, "read"), selection, request.args.get("by"), fits)


@data.get("/kanban")
@requires(READ_SCHEMA, READ)
def boards_page(actor: Actor) -> str:
    return render_template("layouts/boards.html", models=fitting_models(actor, has_columns))


@data.get("/kanban/<key>")
@requires(READ_SCHEMA, READ)
def board_page(actor: Actor, key: str) -> str:
    layout = requested_layout(actor, key, has_columns)
    return render_template("layouts/board.html", layout=layout, columns=board.columns(layout))


@data.get("/kanban/<key>/cards")
@requires(READ_SCHEMA, READ)
def board_cards(actor: Actor, key: str) -> str:
    layout, value = requested_layout(actor, key, has_columns), request.args.get("value", "")
    cards = board.cards(layout, value, request.args.get("cursor"))
    return render_template("layouts/board_cards.html", layout=layout, value=value, cards=cards)


@data.post("/kanban/<key>")
@requires(READ_SCHEMA, READ, WRITE)
def move_card(actor: Actor, key: str) -> Response:
    layout, move = requested_layout(actor, key, has_columns), Move.parse(json_body())
    layout.require_movable()
    record = save_edits(actor, move.id, {layout.field.key: move.to}, seen_version=move.version)
    return json_response({"version": record.version})
