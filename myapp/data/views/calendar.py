"""`/calendar`: records by a date field."""

from datetime import date
from typing import NamedTuple

from flask import Response, render_template, request

from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.util import clock
from myapp.core.util.spreadsheets import download_response
from myapp.core.web.responses import json_body, json_response
from myapp.data.access import access_record
from myapp.data.area import data
from myapp.data.layouts import calendar
from myapp.data.layouts.icalendar_export import icalendar_chunks
from myapp.data.layouts.layout import Layout, fitting_models, has_days
from myapp.data.operations.history import save_edits
from myapp.data.permissions import READ, READ_SCHEMA, WRITE
from myapp.data.presenting import shown_value
from myapp.data.views.boards import Move, requested_layout


class _Shown(Input):
    view: calendar.View = "month"


class Days(NamedTuple):
    view: calendar.View
    day: date
    days: list[calendar.Day]
    next_cursor: str | None


def requested_days(layout: Layout) -> Days:
    view = _Shown.parse({"view": request.args.get("view")}).view
    asked = request.args.get("date")
    day = calendar.read_day(asked, "date") if asked else calendar.opening_day(layout)
    if view == "agenda":
        return Days(view, day, *calendar.agenda(layout, day, request.args.get("cursor")))
    return Days(view, day, calendar.grid(layout, view, day), None)


@data.get("/calendar")
@requires(READ_SCHEMA, READ)
def calendars_page(actor: Actor) -> str:
    return render_template("layouts/calendars.html", models=fitting_models(actor, has_days))


@data.get("/calendar/<key>")
@requires(READ_SCHEMA, READ)
def calendar_page(actor: Actor, key: str) -> str:
    layout = requested_layout(actor, key, has_days)
    view, day, days, next_cursor = requested_days(layout)
    return render_template(
        "layouts/calendar.html",
        layout=layout,
        view=view,
        day=day,
        days=days,
        next_cursor=next_cursor,
        today=clock.today(actor.timezone),
        earlier=calendar.step(view, day, -1),
        later=calendar.step(view, day, 1),
    )


@data.post("/calendar/<key>")
@requires(READ_SCHEMA, READ, WRITE)
def reschedule(actor: Actor, key: str) -> Response:
    layout, move = requested_layout(actor, key, has_days), Move.parse(json_body())
    layout.require_movable()
    field, day = layout.field, calendar.read_day(move.to, "to")
    with transaction():
        _, row = access_record(actor, move.id, "write")
        value = calendar.moved_to(
            layout, shown_value(field, row._mapping.get(field.column), {}), day
        )
        record = save_edits(actor, move.id, {field.key: value}, seen_version=move.version)
    return json_response({"version": record.version})


@data.get("/calendar/<key>/export.ics")
@requires(READ_SCHEMA, READ)
def calendar_export(actor: Actor, key: str) -> Response:
    layout = requested_layout(actor, key, has_days)
    return download_response(f"{layout.access.model.key}.ics", icalendar_chunks(layout))
