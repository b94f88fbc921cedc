"""Attendees, and what staff do with a ticket."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice

from myapp.billing.forms import ReceiptForm
from myapp.billing.permissions import MANAGE as MANAGE_BILLING
from myapp.billing.schemas import Receipt
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.util.spreadsheets import download_table
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import redirect_to_next
from myapp.events.access import access_event, access_ticket
from myapp.events.area import events
from myapp.events.forms import AttendeeForm
from myapp.events.operations import desk
from myapp.events.operations.attendees import attendee_table, list_attendees
from myapp.events.permissions import PII, staff_only, staff_with_pii
from myapp.events.schemas import AddAttendee
from myapp.events.seats import release_expired_holds

_ACTIONS = {
    "check-in": (desk.check_in, "Checked in."),
    "undo-check-in": (desk.undo_check_in, "Check-in undone."),
    "cancel": (desk.cancel_ticket, "Ticket cancelled."),
}


@events.get("/events/manage/<event_id>/attendees")
@staff_only
def attendees(actor: Actor, event_id: str) -> ResponseReturnValue:
    event = access_event(actor, event_id)
    args = {name: request.args.get(name) for name in ("cursor", "status", "search")}
    page, problem = None, None
    try:
        page = list_attendees(actor, {"eventId": event_id, "limit": 50, **args})
    except Invalid as error:
        if not (problem := error.fields.get("search")):
            raise
    return render_template(
        "events/attendees.html",
        event=event,
        page=page,
        problem=problem,
        named=actor.can(PII),
        **args,
    )


@events.get("/events/manage/<event_id>/attendees.<any(csv, xlsx):kind>")
@staff_only
def export_attendees(actor: Actor, event_id: str, kind: str) -> ResponseReturnValue:
    return download_table(f"attendees.{kind}", *attendee_table(actor, event_id), actor.formats)


@events.route("/events/manage/<event_id>/attendees/new", methods=["GET", "POST"])
@staff_with_pii
def add_attendee(actor: Actor, event_id: str) -> ResponseReturnValue:
    event, form = access_event(actor, event_id), AttendeeForm()
    form.ticket_type_id.choices = [SelectChoice(kind.id, kind.name) for kind in event.ticket_types]
    if form.validate_on_submit():
        with form.showing_refusals():
            ticket = desk.add_attendee(actor, event_id, form.parsed(AddAttendee))
            return redirect(url_for(".staff_ticket", ticket_id=ticket.id))
    return form.render("events/add_attendee.html", event=event)


@events.route("/events/manage/tickets/<ticket_id>", methods=["GET", "POST"])
@staff_only
def staff_ticket(actor: Actor, ticket_id: str) -> ResponseReturnValue:
    form = ReceiptForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            if desk.record_ticket_paid(actor, ticket_id, form.parsed(Receipt)).is_seated:
                flash("Payment recorded.")
            else:
                flash("The payment is recorded, but there is no seat. A refund is due.", "danger")
            return redirect(url_for(".staff_ticket", ticket_id=ticket_id))
    release_expired_holds()
    return form.render(
        "events/staff_ticket.html",
        ticket=access_ticket(actor, ticket_id),
        named=actor.can(PII),
        may_refund=actor.can(MANAGE_BILLING),
    )


@events.post('/events/manage/tickets/<ticket_id>/<any("check-in", "undo-check-in", cancel):action>')
@staff_only
def change_ticket(actor: Actor, ticket_id: str, action: str) -> ResponseReturnValue:
    operation, done = _ACTIONS[action]
    with flashing_refusals():
        warning = operation(actor, ticket_id)
        flash(f"{done} {warning}" if warning else done)
    return redirect_to_next(url_for(".staff_ticket", ticket_id=ticket_id))
