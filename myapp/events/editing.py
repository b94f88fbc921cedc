"""The rules for an event's details and its ticket types. Callers authorise, and hold the locks."""

from datetime import datetime
from typing import Any

from myapp.billing.inputs import amount_text, minor_units
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.errors import Conflict, Invalid, quoted
from myapp.core.util.formats import Formats
from myapp.data.link_names import free_slug
from myapp.data.names import label_of, slugify
from myapp.data.parsing.moments import changed_instant, instant
from myapp.events.models import Event, TicketType
from myapp.events.schemas import (
    MAX_TICKET_TYPES,
    CreateEvent,
    TicketTerms,
    TicketTypeSpec,
    UpdateEvent,
)
from myapp.events.seats import shorten_holds

EVENT, TICKET_TYPE = "event", "ticket_type"
_RESERVED_SLUGS = ("manage", "tickets")

_EVENT_VALUES = (
    "name",
    "slug",
    "status",
    "starts_at",
    "ends_at",
    "location",
    "description",
    "hold_minutes",
)


def values_of(row: Event | TicketType) -> dict[str, Any]:
    """What the log keeps: the arguments that would make it as it is."""
    names = _EVENT_VALUES if isinstance(row, Event) else TicketTerms.model_fields
    values = {name: getattr(row, name) for name in names}
    if isinstance(row, TicketType):
        values["price"] = amount_text(row.price, row.currency, Formats())
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
    }


def set_details(actor: Actor, event: Event, args: CreateEvent | UpdateEvent) -> None:
    before = values_of(event) if event.id else None
    slug = event.slug
    if args.slug or not before:
        slug = free_slug(event, EVENT, args.slug or args.name or "", _RESERVED_SLUGS)
    starts_at = instant(args.starts_at, actor.timezone, "startsAt") if args.starts_at else None
    starts_at = starts_at or event.starts_at
    ends_at = changed_instant(args, "ends_at", event.ends_at, actor.timezone, end_of_day=True)
    if ends_at and ends_at <= starts_at:
        raise Invalid.at("endsAt", "The end must be after the start.")
    event.slug, event.starts_at, event.ends_at = slug, starts_at, ends_at
    event.name, event.status = args.name or event.name, args.status or event.status
    if args.location is not None:
        event.location = args.location
    if args.description is not None:
        event.description = args.description.replace("\r\n", "\n")
    if args.sent("hold_minutes"):
        event.hold_minutes = args.hold_minutes
    if before and values_of(event) != before:
        event.version += 1
    db.session.add(event)
    if before:
        shorten_holds(event)
    _record(actor, EVENT, event, before)


def key_of(spec: TicketTypeSpec) -> str:
    if key := slugify(spec.key or spec.name or ""):
        return key
    raise Invalid.at("name", "A ticket type needs a name or a key, with letters or digits.")


def set_ticket_types(actor: Actor, event: Event, specs: list[TicketTypeSpec]) -> None:
    """Change those whose key exists, and add the others."""
    seen: set[str] = set()
    for position, spec in enumerate(specs):
        try:
            if (key := key_of(spec)) in seen:
                raise Invalid.at("key", f"{quoted(key)} is given twice.")
            seen.add(key)
            if kind := next((kind for kind in event.ticket_types if kind.key == key), None):
                set_terms(actor, kind, spec)
            else:
                add_ticket_type(actor, event, spec)
        except Invalid as error:
            problems = {f"ticketTypes.{position}.{at}": text for at, text in error.fields.items()}
            raise Invalid.of(problems) from None


def add_ticket_type(actor: Actor, event: Event, spec: TicketTypeSpec) -> TicketType:
    key = key_of(spec)
    if any(kind.key == key for kind in event.ticket_types):
        raise Invalid.at("name", f"This event already has the ticket type {quoted(key)}.")
    if len(event.ticket_types) >= MAX_TICKET_TYPES:
        raise Invalid.at("name", f"An event has at most {MAX_TICKET_TYPES} ticket types.")
    kind = TicketType(key=key, name=label_of(key), price=0, limit_per_person=1, taken=0, counts={})
    event.ticket_types.append(kind)
    set_terms(actor, kind, spec)
    return kind


def set_terms(actor: Actor, kind: TicketType, terms: TicketTerms) -> None:
    """Tickets that exist keep the price that they were taken at."""
    before = values_of(kind) if kind.id else None
    _set_price(actor, kind, terms)
    if terms.sent("capacity"):
        if terms.capacity is not None and terms.capacity < kind.taken:
            problem = f"{kind.taken:,} seats are taken. To go below that, cancel tickets first."
            raise Invalid.at("capacity", problem)
        kind.capacity = terms.capacity
    kind.name = terms.name or kind.name
    kind.limit_per_person = terms.limit_per_person or kind.limit_per_person
    zone = actor.timezone
    start = changed_instant(terms, "sales_start_at", kind.sales_start_at, zone, end_of_day=False)
    end = changed_instant(terms, "sales_end_at", kind.sales_end_at, zone, end_of_day=True)
    kind.sales_start_at, kind.sales_end_at = start, end
    if start and end and end <= start:
        raise Invalid.at("salesEndAt", "Sales must end after they start.")
    _record(actor, TICKET_TYPE, kind, before)


def _set_price(actor: Actor, kind: TicketType, terms: TicketTerms) -> None:
    currency = terms.currency or kind.currency
    if kind.price and currency != kind.currency:
        if kind.taken:
            problem = f"Tickets were taken in {kind.currency}. Add a ticket type for {currency}."
            raise Invalid.at("currency", problem)
        if terms.price is None:
            raise Invalid.at("price", f"Give the price in {currency} too.")
    if terms.price is not None:
        kind.price = minor_units(actor, terms.price, currency, "price")
    kind.currency = currency


def remove(actor: Actor, row: Event | TicketType) -> None:
    if row.counts:
        instead = "Archive it" if isinstance(row, Event) else "End its sales"
        raise Conflict(f"{row.name} has tickets, so it cannot be deleted. {instead} instead.")
    subject_type = EVENT if isinstance(row, Event) else TICKET_TYPE
    activity.record(actor, Entry(f"{subject_type}.deleted", subject_type, row.id, values_of(row)))
    db.session.delete(row)


def _record(
    actor: Actor, subject_type: str, row: Event | TicketType, before: dict[str, Any] | None
) -> None:
    db.session.flush()
    if (after := values_of(row)) != before:
        action = f"{subject_type}.{'updated' if before else 'created'}"
        activity.record(actor, Entry(action, subject_type, row.id, before, after))
