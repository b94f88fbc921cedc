"""Fetch and authorise in one step. What a caller may not see is not found."""

from typing import TypeVar

from sqlalchemy import Select, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound, quoted
from myapp.core.guards import requires
from myapp.events.models import Event, Ticket, TicketType
from myapp.events.permissions import PII, READ, staff_only

Row = TypeVar("Row")

WITHHELD = f"Names, emails and user ids were withheld. The scope {PII} shows them."


@requires(READ)
def published_events(actor: Actor) -> Select[Event]:
    return select(Event).filter_by(status="published")


def access_published(actor: Actor, slug: str) -> Event:
    event = db.session.scalar(published_events(actor).filter_by(slug=slug.strip().lower()))
    if event is None:
        raise NotFound(f"There is no published event {quoted(slug)}.")
    return event


def access_event(actor: Actor, event_id: str) -> Event:
    return _as_staff(actor, Event, "event", event_id)


def access_ticket_type(actor: Actor, ticket_type_id: str) -> TicketType:
    return _as_staff(actor, TicketType, "ticket type", ticket_type_id)


def access_ticket(actor: Actor, ticket_id: str) -> Ticket:
    return _as_staff(actor, Ticket, "ticket", ticket_id)


def _as_staff(actor: Actor, model: type[Row], noun: str, row_id: str) -> Row:
    staff_only.check(actor)
    row = db.session.get(model, row_id)
    if row is None:
        raise NotFound(f"There is no {noun} with the id {quoted(row_id)}.")
    return row


def is_own(actor: Actor, ticket: Ticket) -> bool:
    return ticket.user_id == actor.user_id and actor.can(READ)


@requires(READ)
def access_own_ticket(actor: Actor, ticket_id: str) -> Ticket:
    ticket = db.session.get(Ticket, ticket_id)
    if ticket is None or not is_own(actor, ticket):
        raise NotFound("There is no such ticket.")
    return ticket
