"""Making and changing events."""

from typing import get_args

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.web.forms import flashing_refusals
from myapp.events.access import access_event, access_ticket_type
from myapp.events.area import events
from myapp.events.forms import EventForm, NewEventForm, TicketTypeForm, typed_values
from myapp.events.operations import desk, managing
from myapp.events.permissions import staff_only
from myapp.events.schemas import (
    CreateEvent,
    ListAllEvents,
    Status,
    TicketTypeSpec,
    UpdateEvent,
    UpdateTicketType,
)
from myapp.events.seats import release_expired_holds


def _to_overview(event_id: str) -> ResponseReturnValue:
    return redirect(url_for(".overview", event_id=event_id))


@events.get("/events/manage")
@staff_only
def manage(actor: Actor) -> ResponseReturnValue:
    args = ListAllEvents.parse({name: request.args.get(name) for name in ("cursor", "status")})
    page, _ = managing.page_of_all_events(actor, args)
    return render_template(
        "events/manage.html", page=page, status=args.status, statuses=get_args(Status)
    )


@events.route("/events/manage/new", methods=["GET", "POST"])
@staff_only
def new_event(actor: Actor) -> ResponseReturnValue:
    form = NewEventForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            return _to_overview(managing.create_event(actor, form.parsed(CreateEvent)).id)
    return form.render("events/edit_event.html", event=None)


@events.get("/events/manage/<event_id>")
@staff_only
def overview(actor: Actor, event_id: str) -> ResponseReturnValue:
    release_expired_holds()
    return render_template("events/overview.html", event=access_event(actor, event_id))


@events.route("/events/manage/<event_id>/edit", methods=["GET", "POST"])
@staff_only
def edit_event(actor: Actor, event_id: str) -> ResponseReturnValue:
    event = access_event(actor, event_id)
    form = EventForm(version=event.version, **typed_values(event, actor.formats))
    if form.validate_on_submit():
        with form.showing_refusals():
            args = form.parsed(UpdateEvent, texts=("description", "location"), id=event_id)
            managing.update_event(actor, args)
            flash("Event saved.")
            return _to_overview(event_id)
        if form.refusal_status == 409:  # They have been told, so saving again is their choice.
            form.version.data = str(event.version)
    return form.render("events/edit_event.html", event=event)


@events.post("/events/manage/<event_id>/status")
@staff_only
def set_status(actor: Actor, event_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        managing.update_event(actor, {"id": event_id, "status": request.form.get("status")})
    return _to_overview(event_id)


@events.post("/events/manage/<event_id>/call-off")
@staff_only
def call_off(actor: Actor, event_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        desk.call_off(actor, event_id)
        flash("The event is archived, and its tickets are cancelled.")
    return _to_overview(event_id)


@events.post("/events/manage/<event_id>/delete")
@staff_only
def delete_event(actor: Actor, event_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        managing.delete_event(actor, event_id)
        flash("Event deleted.")
        return redirect(url_for(".manage"))
    return _to_overview(event_id)


@events.route("/events/manage/<event_id>/ticket-types/new", methods=["GET", "POST"])
@staff_only
def new_ticket_type(actor: Actor, event_id: str) -> ResponseReturnValue:
    event = access_event(actor, event_id)
    usual = next((kind.currency for kind in event.ticket_types if kind.currency), None)
    form = TicketTypeForm(currency=usual)
    if form.validate_on_submit():
        with form.showing_refusals():
            managing.add_ticket_type(actor, event_id, form.parsed(TicketTypeSpec))
            return _to_overview(event_id)
    return form.render("events/edit_ticket_type.html", event=event, kind=None)


@events.route("/events/manage/ticket-types/<ticket_type_id>", methods=["GET", "POST"])
@staff_only
def edit_ticket_type(actor: Actor, ticket_type_id: str) -> ResponseReturnValue:
    kind = access_ticket_type(actor, ticket_type_id)
    form = TicketTypeForm(**typed_values(kind, actor.formats))
    if form.validate_on_submit():
        with form.showing_refusals():
            managing.update_ticket_type(actor, form.parsed(UpdateTicketType, id=ticket_type_id))
            flash("Ticket type saved.")
            return _to_overview(kind.event_id)
    return form.render("events/edit_ticket_type.html", event=kind.event, kind=kind)


@events.post("/events/manage/ticket-types/<ticket_type_id>/delete")
@staff_only
def delete_ticket_type(actor: Actor, ticket_type_id: str) -> ResponseReturnValue:
    event_id = access_ticket_type(actor, ticket_type_id).event_id
    with flashing_refusals():
        managing.delete_ticket_type(actor, ticket_type_id)
    return _to_overview(event_id)
