"""Events and tickets in the activity log: who may see what, Undo, and what automations get."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from myapp.core.actor import Actor
from myapp.core.audit import activity, subjects
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import (
    Change,
    FieldChange,
    Link,
    SubjectType,
    plain_changes,
    plain_subject,
)
from myapp.core.db import db
from myapp.core.errors import Conflict
from myapp.core.util.formats import Formats
from myapp.events import editing, presenting
from myapp.events.access import WITHHELD, is_own
from myapp.events.area import events
from myapp.events.editing import EVENT, TICKET_TYPE
from myapp.events.models import TICKET, Event, Ticket, TicketType
from myapp.events.operations import managing
from myapp.events.permissions import PII, READ, staff_only, staff_with_pii


def _event_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    is_staff = staff_only.allows(actor)
    return {
        event.id: Link(event.name, event.staff_path if is_staff else event.path)
        for event in db.session.scalars(select(Event).where(Event.id.in_(ids)))
        if is_staff or (event.status == "published" and actor.can(READ))
    }


def _ticket_type_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    query = select(TicketType).options(joinedload(TicketType.event)).where(TicketType.id.in_(ids))
    return {
        kind.id: Link(f"{kind.event.name}: {kind.name}", kind.event.staff_path)
        for kind in (db.session.scalars(query) if staff_only.allows(actor) else ())
    }


def _ticket_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    """The log names who registered, so a ticket's entries are for those who may know that."""
    sees_all = staff_with_pii.allows(actor)
    query = select(Ticket).options(joinedload(Ticket.event)).where(Ticket.id.in_(ids))
    return {
        ticket.id: Link(
            f"{ticket.event.name}: {ticket.shown_code}",
            ticket.staff_path if sees_all else ticket.path,
        )
        for ticket in db.session.scalars(query)
        if sees_all or is_own(actor, ticket)
    }


def _describe_definitions(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    if not staff_only.allows(actor):
        return [None] * len(entries)
    ids = [entry.subject_id for entry in entries]
    links = _event_links(actor, ids) | _ticket_type_links(actor, ids)
    return [
        Change(
            entry.action,
            links.get(entry.subject_id) or Link(_last_name(entry)),
            list(_field_changes(actor, entry)),
        )
        for entry in entries
    ]


def _last_name(entry: Entry) -> str:
    return str((entry.after or entry.before or {}).get("name", "A deleted event"))


def _field_changes(actor: Actor, entry: Entry) -> Iterator[FieldChange]:
    before, after = (_readable(side or {}, actor.formats) for side in (entry.before, entry.after))
    for change in plain_changes(replace(entry, before=before, after=after)):
        yield replace(change, is_text=change.label == "Description")


def _readable(values: dict[str, Any], formats: Formats) -> dict[str, Any]:
    readable = {
        name: formats.moment(datetime.fromisoformat(value)) if name.endswith("_at") else value
        for name, value in values.items()
        if value not in (None, "")
    }
    if currency := readable.pop("currency", None):
        readable["price"] = formats.amount(Decimal(readable["price"]), currency)
    if "capacity" in values:
        readable.setdefault("capacity", "No limit")
    return readable


def _undo(actor: Actor, entry: Entry) -> None:
    before, after = entry.before, entry.after
    if after is None:
        raise Conflict("A deleted event or ticket type cannot be brought back.")
    is_event = entry.subject_type == EVENT
    row = (managing.locked_event if is_event else managing.locked_ticket_type)(
        actor, entry.subject_id
    )
    changed = {name for name in after if before is None or before[name] != after[name]}
    if changed & {"price", "currency"}:
        changed |= {"price", "currency"}
    present = editing.values_of(row)
    if any(present[name] != after[name] for name in changed):
        raise Conflict(f"{row.name} has been changed again since.")
    if before is None:
        editing.remove(actor, row)
        return
    update = managing.update_event if is_event else managing.update_ticket_type
    update(actor, {"id": row.id, **{name: before[name] for name in changed}})


def _ticket_payload(actor: Actor, entry: Entry) -> dict[str, Any] | None:
    """The owner's own ticket gets no exception, since others can see that the automation ran."""
    if not staff_only.allows(actor):
        return None
    ticket, named = db.session.get_one(Ticket, entry.subject_id), actor.can(PII)
    if named:
        activity.note_personal_read(actor, EVENT, ticket.event_id)
    payload = {
        "ticket": presenting.attendee(ticket, named=named).model_dump(),
        "event": presenting.event_summary(ticket.event).model_dump(),
    }
    return payload if named else {**payload, "notice": WITHHELD}


_PAYLOAD = {
    "ticket": f"id, code, status, ticketType, quantity, amount, currency, url; with {PII}, name and email.",
    "event": "id, slug, name, location, startsAt, endsAt, url.",
}

events.subject_types += [
    SubjectType(EVENT, _describe_definitions, _event_links, _undo, named_in=Event),
    SubjectType(TICKET_TYPE, _describe_definitions, _ticket_type_links, _undo),
    plain_subject(TICKET, _ticket_links, shows_who=staff_with_pii.allows),
]
events.events += [
    subjects.Event(f"ticket.{verb}", label, _PAYLOAD, _ticket_payload)
    for verb, label in (
        ("created", "Someone registers for an event"),
        ("confirmed", "A ticket is confirmed, being free or paid"),
        ("checked_in", "A ticket is checked in"),
        ("cancelled", "A ticket is cancelled"),
        ("expired", "An unpaid ticket loses its seats"),
    )
]
