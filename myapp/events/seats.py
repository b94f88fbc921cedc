"""The only code that changes a ticket's status, and so who has a seat. Callers authorise."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import Select, select

from myapp.billing import ledger
from myapp.billing.models import Payment
from myapp.billing.provider.checkout import close_checkouts
from myapp.billing.provider.connection import takes_cards
from myapp.billing.purposes import PURPOSES, Purpose
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict
from myapp.core.util import clock
from myapp.events.models import SEATED, TICKET, Ticket, TicketType
from myapp.events.notices import tell_holder
from myapp.events.permissions import staff_with_pii

CARD_HOLD = timedelta(minutes=30)
# Long enough for a transfer to arrive, or to call by with cash.
MANUAL_HOLD = timedelta(days=2)


def lock_seats(event_id: str) -> None:
    """Orders all changes to one event and its tickets, and frees the seats of expired holds."""
    ledger.lock_and_reread(f"event:{event_id}")
    for ticket in db.session.scalars(_overdue()).all():
        if ticket.event_id == event_id:
            move(ledger.housekeeper(), ticket, "expired")


def release_expired_holds() -> None:
    """Whatever shows seats or tickets calls this first, so that none of it waits for a worker."""
    for event_id in set(db.session.scalars(_overdue().with_only_columns(Ticket.event_id))):
        with transaction():
            lock_seats(event_id)


def _overdue() -> Select[Ticket]:
    # With the event in the query too, SQLite would read all of the event's tickets.
    return select(Ticket).where(Ticket.held_until <= clock.now())


def seats_of(user_id: str, kind: TicketType) -> int:
    # Filtered here, since in SQL the planner might prefer the index of all who are seated.
    mine = select(Ticket.ticket_type_id, Ticket.is_seated, Ticket.quantity).filter_by(
        user_id=user_id
    )
    return sum(
        row.quantity
        for row in db.session.execute(mine.filter_by(event_id=kind.event_id))
        if row.is_seated and row.ticket_type_id == kind.id
    )


def shortage(kind: TicketType, user_id: str, quantity: int, *, limited: bool = True) -> str | None:
    """Why this person cannot have that many more seats, if they cannot."""
    if limited and seats_of(user_id, kind) + quantity > kind.limit_per_person:
        return f"The limit for {kind.name} is {kind.limit_per_person} for each person."
    if kind.remaining is not None and quantity > kind.remaining:
        left = f"has only {kind.remaining} left" if kind.remaining else "is sold out"
        return f"{kind.name} {left}."
    return None


def issue(
    actor: Actor,
    kind: TicketType,
    user_id: str,
    quantity: int,
    key: str,
    *,
    free: bool = False,
    limited: bool = True,
) -> Ticket:
    """Under `lock_seats`: a free ticket is confirmed, and another is held until it is paid."""
    if earlier := db.session.scalar(select(Ticket).filter_by(user_id=user_id, key=key)):
        return earlier
    if problem := shortage(kind, user_id, quantity, limited=limited):
        raise Conflict(problem)
    ticket = Ticket(
        key=key,
        event_id=kind.event_id,
        ticket_type=kind,
        user_id=user_id,
        quantity=quantity,
        amount=0 if free else kind.price * quantity,
        currency=kind.currency,
    )
    _set_status(ticket, "held")
    if ticket.amount:
        ticket.held_until = clock.now() + _hold_time(kind, ticket.amount)
    db.session.add(ticket)
    db.session.flush()
    after = {"ticket_type": kind.name, "seats": quantity}
    activity.record(actor, Entry("ticket.created", TICKET, ticket.id, after=after))
    if ticket.amount:
        tell_holder(ticket)
    else:
        move(actor, ticket, "confirmed")
    return ticket


def _hold_time(kind: TicketType, amount: int) -> timedelta:
    if minutes := kind.event.hold_minutes:
        return timedelta(minutes=minutes)
    return CARD_HOLD if takes_cards(amount, str(kind.currency)) else MANUAL_HOLD


def move(actor: Actor, ticket: Ticket, status: str) -> None:
    """Under `lock_seats`: give a ticket its next status."""
    was = ticket.status
    _set_status(ticket, status)
    ticket.held_until = None
    ticket.checked_in_at = clock.now() if status == "checked_in" else None
    is_undo = (was, status) == ("checked_in", "confirmed")
    action = "ticket.check_in_undone" if is_undo else f"ticket.{status}"
    activity.record(actor, Entry(action, TICKET, ticket.id, {"status": was}, {"status": status}))
    if was == "held" and ticket.amount:
        close_checkouts(ticket.id)
    if not is_undo:
        tell_holder(ticket)


def _set_status(ticket: Ticket, status: str) -> None:
    kind, is_seated = ticket.ticket_type, status in SEATED
    kind.taken += ticket.quantity * (is_seated - bool(ticket.is_seated))
    kind.counts = dict(Counter(kind.counts) + Counter([status]) - Counter([ticket.status]))
    ticket.status, ticket.is_seated = status, is_seated


def cancel(actor: Actor, ticket: Ticket) -> None:
    """Under the ledger's lock and `lock_seats`: free the seats, and note that money is owed."""
    if ticket.is_seated:
        move(actor, ticket, "cancelled")
        if ticket.payment:
            ledger.set_refund_due(actor, ticket.payment, True)


def _locked_ticket(payment: Payment) -> Ticket:
    ticket = db.session.get_one(Ticket, payment.purpose_id)
    lock_seats(ticket.event_id)
    return ticket


def _deliver(actor: Actor, payment: Payment) -> bool:
    """Money that comes after the hold expired still buys the seats, if nobody else has them."""
    ticket = _locked_ticket(payment)
    if not ticket.is_unpaid:
        return False
    ticket.payment = payment
    event = ticket.event
    is_in_time = ticket.status == "held" or (
        ticket.status == "expired"
        and event.status == "published"
        and not event.is_over
        and not shortage(ticket.ticket_type, ticket.user_id, ticket.quantity)
    )
    if is_in_time:
        move(actor, ticket, "confirmed")
    return is_in_time


def _take_back(actor: Actor, payment: Payment) -> None:
    ticket = _locked_ticket(payment)
    if ticket.payment_id == payment.id and ticket.status == "confirmed":
        move(actor, ticket, "cancelled")


PURPOSES[TICKET] = Purpose(
    _deliver,
    _take_back,
    staff_with_pii,
    "Refunding all of it cancels the ticket, unless its holder has been checked in.",
)
