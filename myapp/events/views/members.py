"""Published events, and one's own tickets."""

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.billing.views.paying import render_paying_page
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.util.formats import Formats
from myapp.core.web.forms import flashing_refusals
from myapp.events.access import access_own_ticket, access_published, published_events
from myapp.events.area import events, member_or_staff
from myapp.events.calendar import calendar_file
from myapp.events.forms import RegisterForm
from myapp.events.models import Event
from myapp.events.notices import instructions_for
from myapp.events.operations import browsing, registering
from myapp.events.permissions import READ, REGISTER, staff_only
from myapp.events.schemas import ListEvents, Register
from myapp.events.seats import release_expired_holds


@events.context_processor
def _guards() -> dict[str, object]:
    return {"staff_only": staff_only, "member": requires(READ), "registrant": requires(REGISTER)}


@events.app_template_filter()
def end_time(shown: Event, formats: Formats) -> str:
    """Without its day, where that is the day it starts."""
    first_day = formats.day(formats.local(shown.starts_at))
    return formats.moment(shown.over_at).removeprefix(f"{first_day}, ")


@events.get("/events")
@member_or_staff
def index(actor: Actor) -> ResponseReturnValue:
    if not actor.can(READ):
        return redirect(url_for(".manage"))
    args = ListEvents(
        cursor=request.args.get("cursor"), when="past" if "past" in request.args else "upcoming"
    )
    page, _ = browsing.page_of_events(published_events(actor), args)
    mine = {ticket.event_id: ticket for ticket in browsing.seated_tickets(actor, page.rows)}
    return render_template("events/index.html", page=page, when=args.when, mine=mine)


@events.route("/events/<slug>", methods=["GET", "POST"])
@requires(READ)
def event(actor: Actor, slug: str) -> ResponseReturnValue:
    form = RegisterForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            ticket = registering.register(actor, slug, form.parsed(Register))
            return redirect(url_for(".ticket", ticket_id=ticket.id))
    release_expired_holds()
    shown = access_published(actor, slug)
    mine = browsing.seated_tickets(actor, [shown])
    allowance = registering.allowance(shown, mine) if actor.can(REGISTER) else {}
    return form.render("events/event.html", event=shown, mine=mine, allowance=allowance)


@events.get("/events/<slug>/calendar.ics")
@requires(READ)
def event_calendar(actor: Actor, slug: str) -> ResponseReturnValue:
    response = Response(calendar_file(access_published(actor, slug)), mimetype="text/calendar")
    response.headers.set("Content-Disposition", "attachment", filename="event.ics")
    return response


@events.get("/events/tickets")
@requires(READ)
def tickets(actor: Actor) -> ResponseReturnValue:
    page, _ = browsing.page_of_own_tickets(actor, PageArguments(cursor=request.args.get("cursor")))
    return render_template("events/tickets.html", page=page)


@events.get("/events/tickets/<ticket_id>")
@requires(READ)
def ticket(actor: Actor, ticket_id: str) -> ResponseReturnValue:
    release_expired_holds()
    shown = access_own_ticket(actor, ticket_id)
    may_cancel = actor.can(REGISTER) and registering.holder_may_cancel(shown)
    return render_paying_page(
        "events/ticket.html",
        ticket=shown,
        may_cancel=may_cancel,
        instructions=instructions_for(shown),
    )


@events.post("/events/tickets/<ticket_id>/pay")
@requires(READ, REGISTER)
def pay_ticket(actor: Actor, ticket_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        return redirect(registering.pay_by_card(actor, ticket_id), 303)
    return redirect(url_for(".ticket", ticket_id=ticket_id))


@events.post("/events/tickets/<ticket_id>/cancel")
@requires(READ, REGISTER)
def cancel_own_ticket(actor: Actor, ticket_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        registering.cancel_own_ticket(actor, ticket_id)
        flash("Ticket cancelled.")
    return redirect(url_for(".ticket", ticket_id=ticket_id))
