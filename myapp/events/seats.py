"""The only code that changes a ticket's status, and so who has a seat. Callers authorise."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import Select, select, update

from myapp.billing import ledger
from myapp.billing.models import Payment
from myapp.billing.notices import INSTRUCTIONS
from myapp.billing.provider.checkout import close_checkouts
from myapp.billing.provider.connection import takes_cards
from myapp.billing.purposes import PURPOSES, Purpose
from myapp.billing.states import check_transition
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict
from myapp.core.util import clock
from myapp.events.models import TICKET, Event, Ticket, TicketType
from myapp.events.notices import tell_holder
from myapp.events.permissions import staff_with_pii
from myapp.events.states import ACTIONS, SEATED, TRANSITIONS, unused_status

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
    amount, now = 0 if free else kind.price * quantity, clock.now()
    if amount and not kind.event.takes_payment:
        raise Conflict(
            "This event is over, so no ticket can be paid for. Give it a later end, or make the "
            "ticket complimentary."
        )
    ticket = Ticket(
        key=key,
        event_id=kind.event_id,
        ticket_type=kind,
        user_id=user_id,
        quantity=quantity,
        amount=amount,
        currency=kind.currency,
        created_at=now,
    )
    _set_status(ticket, "held")
    if amount:
        ticket.held_until = min(now + _hold_time(kind, amount), kind.event.payable_until)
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
    only_by_card = takes_cards(amount, str(kind.currency)) and not INSTRUCTIONS.get()
    return CARD_HOLD if only_by_card else MANUAL_HOLD


def shorten_holds(event: Event) -> None:
    """Under `lock_seats`, when an event has moved: no hold outlasts it."""
    outlasting = (Ticket.event_id == event.id, Ticket.held_until > event.payable_until)
    db.session.execute(update(Ticket).where(*outlasting).values(held_until=event.payable_until))


def move(actor: Actor, ticket: Ticket, status: str) -> None:
    """Under `lock_seats`: give a ticket its next status."""
    was = ticket.status
    check_transition(TRANSITIONS, was, status)
    _set_status(ticket, status)
    ticket.held_until = None
    ticket.checked_in_at = clock.now() if status == "checked_in" else None
    action = f"ticket.{ACTIONS.get((was, status), status)}"
    activity.record(actor, Entry(action, TICKET, ticket.id, {"status": was}, {"status": status}))
    if was == "held" and ticket.amount:
        close_checkouts(ticket.id)
    if (was, status) not in ACTIONS:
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
    is_in_time = ticket.status == "held" or (
        ticket.is_revivable and not shortage(ticket.ticket_type, ticket.user_id, ticket.quantity)
    )
    if is_in_time:
        move(actor, ticket, "confirmed")
    return is_in_time


def _follow_refunds(actor: Actor, payment: Payment) -> None:
    ticket = _locked_ticket(payment)
    is_unused = ticket.payment_id == payment.id and ticket.status in ("confirmed", "refunding")
    if is_unused and (status := unused_status(payment)) != ticket.status:
        move(actor, ticket, status)


PURPOSES[TICKET] = Purpose(
    _deliver,
    _follow_refunds,
    staff_with_pii,
    "Refunding all of it cancels the ticket, once the money has gone back. A check-in stays on record.",
)
