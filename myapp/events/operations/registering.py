"""What members do: register, pay and cancel."""

from collections.abc import Sequence

from myapp.billing.ledger import lock_ledger
from myapp.billing.provider.checkout import checkout_url
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import requires
from myapp.events import seats
from myapp.events.access import access_own_ticket, access_published
from myapp.events.models import Event, Ticket, TicketType
from myapp.events.permissions import READ, REGISTER
from myapp.events.schemas import Register

_NOT_ON_SALE = {"closed": "Registration for {} has closed.", "not_yet": "{} is not on sale yet."}


def chosen_type(event: Event, args: Register) -> TicketType:
    for kind in event.ticket_types:
        if kind.id == args.ticket_type_id:
            return kind
    raise Invalid.at("ticketTypeId", "Choose one of this event's tickets.")


def allowance(event: Event, own_tickets: Sequence[Ticket]) -> dict[str, int]:
    """By ticket type, how many more seats the holder of these tickets could take now, if any."""
    allowed = {}
    for kind in event.ticket_types:
        had = sum(ticket.quantity for ticket in own_tickets if ticket.ticket_type_id == kind.id)
        if kind.availability == "on_sale" and (more := kind.limit_per_person - had) > 0:
            allowed[kind.id] = min(more, kind.remaining or more)
    return allowed


@requires(READ, REGISTER)
@transaction()
def register(actor: Actor, slug: str, args: Register) -> Ticket:
    seats.lock_seats(access_published(actor, slug).id)
    kind = chosen_type(access_published(actor, slug), args)
    if problem := _NOT_ON_SALE.get(kind.availability):
        raise Conflict(problem.format(kind.name))
    return seats.issue(actor, kind, actor.me, args.quantity, args.key)


@requires(READ, REGISTER)
def pay_by_card(actor: Actor, ticket_id: str) -> str:
    """Where to pay for a held ticket."""
    seats.release_expired_holds()
    ticket = access_own_ticket(actor, ticket_id)
    if ticket.status != "held":
        raise Conflict("This ticket is no longer waiting for payment.")
    return checkout_url(ticket.order, ticket.path, until=ticket.held_until)


def holder_may_cancel(ticket: Ticket) -> bool:
    is_unused = ticket.status in ("confirmed", "refunding")
    return ticket.status == "held" or (is_unused and not ticket.event.is_over)


@requires(READ, REGISTER)
@transaction()
def cancel_own_ticket(actor: Actor, ticket_id: str) -> None:
    lock_ledger()
    ticket = access_own_ticket(actor, ticket_id)
    seats.lock_seats(ticket.event_id)
    if ticket.is_seated and not holder_may_cancel(ticket):
        raise Conflict("This ticket has been used, or its event is over.")
    seats.cancel(actor, ticket)
