"""Events and tickets as tools and automations get them."""

from decimal import Decimal
from typing import Any, TypeVar

from myapp.core.schemas import Output
from myapp.core.util.money import to_major
from myapp.core.web.urls import absolute_url
from myapp.events.models import Event, Ticket, TicketType
from myapp.events.schemas import (
    Attendee,
    EventDefinition,
    EventSummary,
    ManagedEvent,
    OwnTicket,
    PublishedEvent,
    TicketOffer,
    TicketTypeDefinition,
)

M = TypeVar("M", bound=Output)


def _shown(model: type[M], row: object, **given: Any) -> M:
    """The model's fields, each from the row's attribute of that name unless it is given."""
    copied = {name: getattr(row, name) for name in model.model_fields if name not in given}
    return model(**copied, **given)


def _major(minor: int, currency: str | None) -> int | float | Decimal:
    return to_major(minor, currency) if currency else 0


def event_summary(event: Event) -> EventSummary:
    return _shown(EventSummary, event, url=absolute_url(event.path))


def published_event(event: Event) -> PublishedEvent:
    offers = [
        _shown(TicketOffer, kind, price=_major(kind.price, kind.currency))
        for kind in event.ticket_types
    ]
    return _shown(PublishedEvent, event, url=absolute_url(event.path), ticket_types=offers)


def managed_event(event: Event) -> ManagedEvent:
    return _shown(ManagedEvent, event, url=absolute_url(event.staff_path))


def event_definition(event: Event) -> EventDefinition:
    kinds = [ticket_type_definition(kind) for kind in event.ticket_types]
    return _shown(EventDefinition, event, url=absolute_url(event.staff_path), ticket_types=kinds)


def ticket_type_definition(kind: TicketType) -> TicketTypeDefinition:
    url = absolute_url(kind.event.staff_path)
    return _shown(TicketTypeDefinition, kind, price=_major(kind.price, kind.currency), url=url)


def _ticket_values(ticket: Ticket, path: str) -> dict[str, Any]:
    return {
        "code": ticket.shown_code,
        "ticket_type": ticket.ticket_type.name,
        "amount": _major(ticket.amount, ticket.currency),
        "url": absolute_url(path),
    }


def own_ticket(ticket: Ticket) -> OwnTicket:
    values = _ticket_values(ticket, ticket.path)
    return _shown(OwnTicket, ticket, event=event_summary(ticket.event), **values)


def attendee(ticket: Ticket, *, named: bool) -> Attendee:
    return _shown(
        Attendee,
        ticket,
        user_id=ticket.user_id if named else None,
        name=ticket.user.name if named else None,
        email=ticket.user.email if named else None,
        payment_status=ticket.payment.status if ticket.payment else None,
        **_ticket_values(ticket, ticket.staff_path),
    )
