"""A tile's contents, and adding, changing, moving and removing tiles."""

from collections.abc import Callable
from urllib.parse import urlencode

from flask import flash, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from myapp.analysis.area import analysis
from myapp.analysis.dashboards import operations
from myapp.analysis.dashboards.access import READERS, access_board, boards_of, editable_board
from myapp.analysis.dashboards.definitions import question_of
from myapp.analysis.drawing.figures import Figure
from myapp.analysis.forms import NewTileForm, TileForm, choices_of
from myapp.analysis.models import Tile
from myapp.analysis.periods import DateRange
from myapp.analysis.questions.base import Question
from myapp.analysis.questions.saved_views import ViewRecords
from myapp.analysis.questions.statements import Statement
from myapp.analysis.questions.summaries import Summary
from myapp.analysis.schemas import DashboardSettings, TileSettings
from myapp.analysis.stopping import stops_when_left
from myapp.analysis.views.builder import Builder
from myapp.analysis.views.query import sent_range, sent_statement
from myapp.core.actor import Actor
from myapp.core.errors import Conflict, DomainError, Forbidden, Invalid, NotFound
from myapp.core.util import codec
from myapp.core.web.baseline import is_stale
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_body, json_response
from myapp.core.web.urls import app_path
from myapp.data import catalog
from myapp.data.forms.listing import Listing

_ROWS = 1000
_TABLE_ROWS = 100
_NEW = "new"


@analysis.get("/dashboards/<dashboard_id>/tiles/<tile_id>")
@READERS
@stops_when_left
def tile_contents(actor: Actor, dashboard_id: str, tile_id: str) -> str:
    board = access_board(actor, dashboard_id)
    tile, dates = board.tile(tile_id), sent_range(actor, board.dashboard.range)
    question, figure, refusal = None, None, None
    try:
        question = question_of(actor, tile.definition)
        figure = tile_figure(question, tile, dates)
    except DomainError as error:
        refusal = error
    return render_template(
        "analysis/tile.html",
        tile=tile,
        question=question,
        figure=figure,
        refusal=refusal,
        dates=dates,
    )


def tile_figure(question: Question, tile: Tile, dates: DateRange | None) -> Figure:
    return question.figure(tile.kind, dates, _TABLE_ROWS if tile.kind == "table" else _ROWS)


@analysis.post("/query/tile")
@READERS
def add_statement(actor: Actor) -> ResponseReturnValue:
    """The statement comes by POST, for its length, and so does the form that this answers with."""
    return _adding(actor, lambda: sent_statement(actor), "", has_sql=True)


@analysis.route("/data/<key>/summary/tile", methods=["GET", "POST"])
@READERS
def add_summary(actor: Actor, key: str) -> ResponseReturnValue:
    summary = Builder(Listing.from_request(actor, key)).summary()
    return _adding(actor, lambda: summary, summary.title)


@analysis.route("/data/<key>/views/<view_id>/tile", methods=["GET", "POST"])
@READERS
def add_view(actor: Actor, key: str, view_id: str) -> ResponseReturnValue:
    records = ViewRecords.named(actor, key, view_id)
    return _adding(actor, lambda: records, records.view.name, has_kinds=False)


def _adding(
    actor: Actor,
    question: Callable[[], Question],
    title: str,
    *,
    has_sql: bool = False,
    has_kinds: bool = True,
) -> ResponseReturnValue:
    names = {one.dashboard.id: one.dashboard.name for one in boards_of(actor) if one.editable}
    is_sent, sent = "title" in request.form, request.values
    start = {
        "title": title or sent.get("suggested", "")[:200],
        "dashboard": next(iter(names), _NEW),
    }
    start |= {
        name: sent[name] for name in ("kind", "dashboard", "sql", "parameters") if sent.get(name)
    }
    start["width"] = "quarter" if start.get("kind") == "number" else "half"
    form = NewTileForm(request.form if is_sent else MultiDict(), data=start)
    form.dashboard.choices = choices_of(names | {_NEW: "A new dashboard"})
    if is_sent and form.validate():
        with form.showing_refusals():
            settings, definition = form.settings(), question().definition()
            if (dashboard_id := form.dashboard.data) == _NEW:
                named = DashboardSettings.parse({"name": form.name.data})
                dashboard_id = operations.create_dashboard(
                    actor, named, [(settings, definition)]
                ).id
            else:
                operations.add_tile(actor, dashboard_id, settings, definition)
            return redirect(app_path(f"/dashboards/{dashboard_id}"))
    return form.render("analysis/new_tile.html", has_sql=has_sql, has_kinds=has_kinds)


@analysis.route("/dashboards/<dashboard_id>/tiles/<tile_id>/edit", methods=["GET", "POST"])
@READERS
def edit_tile(actor: Actor, dashboard_id: str, tile_id: str) -> ResponseReturnValue:
    board = editable_board(actor, dashboard_id)
    tile = board.tile(tile_id)
    stored = tile.definition
    form = TileForm(obj=tile, sql=stored.get("sql"))
    if "sql" not in stored:
        del form.sql
    if form.validate_on_submit():
        with form.showing_refusals():
            definition = None
            if "sql" in stored:
                sql = (form.sql.data or "").replace("\r\n", "\n")
                definition = Statement(actor, sql, stored["parameters"]).definition()
            operations.change_tile(actor, dashboard_id, tile_id, form.settings(), definition)
            return redirect(app_path(board.dashboard.path))
    return form.render(
        "analysis/edit_tile.html", dashboard=board.dashboard, builder=_builder_address(actor, tile)
    )


def _builder_address(actor: Actor, tile: Tile) -> str | None:
    """One that no longer fits its fields is built again from the start."""
    if tile.definition["type"] != Summary.type:
        return None
    query = urlencode({"kind": tile.kind, "dashboard": tile.dashboard_id, "tile": tile.id})
    try:
        return f"{question_of(actor, tile.definition).address(None)}&{query}"
    except (Invalid, Forbidden, NotFound):
        model = catalog.model_by_id(tile.definition["models"][0])
        return app_path(f"{model.path}/summary?{query}") if model else None


@analysis.post("/data/<key>/summary/tiles/<dashboard_id>/<tile_id>")
@READERS
def save_summary(actor: Actor, key: str, dashboard_id: str, tile_id: str) -> ResponseReturnValue:
    summary = Builder(Listing.from_request(actor, key)).summary()
    tile = editable_board(actor, dashboard_id).tile(tile_id)
    with flashing_refusals():
        if is_stale({"definition": codec.dumps(tile.definition)}):
            raise Conflict("This tile was changed meanwhile. Save again to replace it with yours.")
        kept = {
            "title": tile.title,
            "width": tile.width,
            "kind": request.form.get("kind") or tile.kind,
        }
        operations.change_tile(
            actor, dashboard_id, tile_id, TileSettings.parse(kept), summary.definition()
        )
        return redirect(app_path(f"/dashboards/{dashboard_id}"))
    return redirect(
        app_path(f"{summary.access.model.path}/summary?{request.query_string.decode()}")
    )


@analysis.post("/dashboards/<dashboard_id>/tiles/<tile_id>/move")
@READERS
def move_tile(actor: Actor, dashboard_id: str, tile_id: str) -> ResponseReturnValue:
    operations.move_tile(actor, dashboard_id, tile_id, str(json_body().get("before") or ""))
    return json_response({"ok": True})


@analysis.post("/dashboards/<dashboard_id>/tiles/<tile_id>/remove")
@READERS
def remove_tile(actor: Actor, dashboard_id: str, tile_id: str) -> ResponseReturnValue:
    operations.remove_tile(actor, dashboard_id, tile_id)
    flash("The tile is removed.")
    return redirect(app_path(f"/dashboards/{dashboard_id}"))
