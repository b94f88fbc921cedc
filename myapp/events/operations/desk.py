"""What staff do with tickets: add, take payment, check in and cancel."""

from sqlalchemy import select

from myapp.accounts.directory import person_by_email
from myapp.billing import ledger
from myapp.billing.schemas import Receipt
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.events import editing, seats
from myapp.events.access import access_ticket
from myapp.events.models import Ticket
from myapp.events.operations.managing import locked_event
from myapp.events.operations.registering import chosen_type
from myapp.events.permissions import staff_only, staff_with_pii
from myapp.events.schemas import AddAttendee, UpdateEvent
from myapp.events.states import unused_status

_BATCH = 200
_NOT_ADMITTED = {"held": "not paid yet", "refunding": "being refunded"}


def _locked_ticket(actor: Actor, ticket_id: str) -> Ticket:
    ticket = access_ticket(actor, ticket_id)
    seats.lock_seats(ticket.event_id)
    return ticket


@staff_with_pii
@transaction()
def add_attendee(actor: Actor, event_id: str, args: AddAttendee) -> Ticket:
    """The sale window and the limit per person do not bind staff. The capacity does."""
    kind = chosen_type(locked_event(actor, event_id), args)
    try:
        person = person_by_email(args.email)
    except NotFound as error:
        raise Invalid.at("email", error.message) from None
    return seats.issue(
        actor, kind, person.id, args.quantity, args.key, free=args.complimentary, limited=False
    )


@staff_only
@transaction()
def record_ticket_paid(actor: Actor, ticket_id: str, args: Receipt) -> Ticket:
    """Money that is too late for a seat is entered all the same, with a refund due."""
    ledger.lock_ledger()
    ticket = _locked_ticket(actor, ticket_id)
    if not ledger.payment_with_key(args.key):
        if not ticket.is_unpaid:
            raise Conflict("This ticket is free, or has been paid already.")
        ledger.enter_payment(actor, ticket.order, key=args.key, method=args.method, note=args.note)
    return ticket


@staff_only
@transaction()
def check_in(actor: Actor, ticket_id: str) -> None:
    ticket = _locked_ticket(actor, ticket_id)
    if ticket.checked_in_at:
        at = actor.formats.moment(ticket.checked_in_at)
        is_paid_for = unused_status(ticket.payment) == "confirmed"
        since = "" if is_paid_for else " It has been refunded since, and no longer admits."
        raise Conflict(f"{ticket.shown_code} was already checked in on {at}.{since}")
    if ticket.status != "confirmed":
        state = _NOT_ADMITTED.get(ticket.status, ticket.status)
        raise Conflict(f"{ticket.shown_code} is {state}.")
    seats.move(actor, ticket, "checked_in")


@staff_only
@transaction()
def undo_check_in(actor: Actor, ticket_id: str) -> str | None:
    """Gives a warning where the ticket does not admit again."""
    ticket = _locked_ticket(actor, ticket_id)
    if ticket.status == "checked_in":
        seats.move(actor, ticket, unused_status(ticket.payment))
        if ticket.status != "confirmed":
            return f"It is {_NOT_ADMITTED.get(ticket.status, 'refunded')}, so it no longer admits."
    return None


@staff_only
@transaction()
def cancel_ticket(actor: Actor, ticket_id: str) -> None:
    ledger.lock_ledger()
    seats.cancel(actor, _locked_ticket(actor, ticket_id))


@staff_only
def call_off(actor: Actor, event_id: str) -> None:
    """Archive an event and cancel its tickets, in batches, so that other writers get their turn."""
    with transaction():
        archive = UpdateEvent(id=event_id, status="archived")
        editing.set_details(actor, locked_event(actor, event_id), archive)
    seated = select(Ticket).filter_by(event_id=event_id, is_seated=True).limit(_BATCH)
    while True:
        with transaction():
            ledger.lock_ledger()
            seats.lock_seats(event_id)
            if not (tickets := db.session.scalars(seated).all()):
                return
            for ticket in tickets:
                seats.cancel(actor, ticket)
