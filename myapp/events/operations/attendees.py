"""Who is coming, for staff. Without `events:pii`, nothing here depends on who they are."""

import re
from collections.abc import Iterator

from sqlalchemy import Select, select, union_all
from sqlalchemy.orm import joinedload, selectinload

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.db.cache import cached
from myapp.core.db.paging import count, every_row, paginate
from myapp.core.errors import Invalid
from myapp.core.search.terms import fold
from myapp.core.util.spreadsheets import Cell
from myapp.core.web.urls import absolute_url
from myapp.events import presenting
from myapp.events.access import WITHHELD, access_event
from myapp.events.area import events
from myapp.events.editing import EVENT
from myapp.events.models import CODE_ALPHABET, CODE_LENGTH, Event, Ticket
from myapp.events.permissions import PII, staff_only
from myapp.events.schemas import Attendees, ListAttendees
from myapp.events.seats import release_expired_holds
from myapp.events.states import SEATED

MAX_PEOPLE_MATCHED = 2000

_CODE = re.compile(f"[{CODE_ALPHABET}]{{{CODE_LENGTH}}}")
_PERSONAL_COLUMNS = {"name": "Name", "email": "Email"}
_COLUMNS = {
    "code": "Code",
    "ticket_type": "Ticket type",
    "quantity": "Seats",
    "status": "Status",
    "amount": "Amount",
    "currency": "Currency",
    "created_at": "Registered at",
    "checked_in_at": "Checked in at",
    "payment_status": "Payment",
}


@events.tool("list-attendees", label="List an event's attendees")
@staff_only
def list_attendees(actor: Actor, args: ListAttendees) -> Attendees:
    """List an event's tickets, newest first, with the total and counts by status. Names and emails
    are included only with the scope events:pii. Amounts are in major units (52.2 USD)."""
    release_expired_holds()
    event, named = access_event(actor, args.event_id), actor.can(PII)
    counts = event.counts
    if args.search:
        query = _matching(actor, event, args.search)
        query = query.filter_by(status=args.status) if args.status else query
        total = count(query)
    elif args.status:
        query = select(Ticket).filter_by(event_id=event.id, status=args.status)
        total = counts[args.status]
    else:
        query, total = _seated(event), sum(counts[status] for status in SEATED)
    page = paginate(_loading(query, named), args, Ticket.created_at, Ticket.id)
    result = Attendees(
        items=[presenting.attendee(ticket, named=named) for ticket in page.rows],
        next_cursor=page.next_cursor,
        total=total,
        counts=counts,
        notice=None if named else WITHHELD,
        url=absolute_url(event.staff_path),
    )
    if named:
        activity.note_personal_read(actor, EVENT, event.id, len(result.items))
    return result


@staff_only
def attendee_table(actor: Actor, event_id: str) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and the rows of an export: every ticket that has a seat, oldest first."""
    release_expired_holds()
    event, named = access_event(actor, event_id), actor.can(PII)
    columns = _PERSONAL_COLUMNS | _COLUMNS if named else _COLUMNS
    # Rows outlive the request's session, so nothing may be left to load later.
    query = _seated(event).options(selectinload(Ticket.ticket_type))
    tickets = every_row(_loading(query, named), Ticket.created_at, Ticket.id)
    attendees = (presenting.attendee(ticket, named=named) for ticket in tickets)
    rows = ([getattr(attendee, name) for name in columns] for attendee in attendees)
    return list(columns.values()), rows


def _seated(event: Event) -> Select[Ticket]:
    return select(Ticket).filter_by(event_id=event.id, is_seated=True)


def _loading(query: Select[Ticket], named: bool) -> Select[Ticket]:
    query = query.options(joinedload(Ticket.payment))
    return query.options(selectinload(Ticket.user)) if named else query


def _matching(actor: Actor, event: Event, search: str) -> Select[Ticket]:
    """Cancelled and expired tickets too: at the door, that is the answer."""
    code = re.sub(r"[\s-]", "", search).upper()
    if not (actor.can(PII) or _CODE.fullmatch(code)):
        raise Invalid.at("search", f"This is not a ticket code, and searching by name needs {PII}.")
    # As two look-ups, since with an OR SQLite reads all of the event's tickets.
    here = select(Ticket.id).filter_by(event_id=event.id)
    holders = _people_matching(search) if actor.can(PII) else []
    by_holder = [here.where(Ticket.user_id.in_(holders))] if holders else []
    return select(Ticket).where(Ticket.id.in_(union_all(here.filter_by(code=code), *by_holder)))


def _people_matching(search: str) -> list[str]:
    words = fold(search).split()
    ids = [user_id for user_id, text in _searchable_people() if all(word in text for word in words)]
    if len(ids) > MAX_PEOPLE_MATCHED:
        raise Invalid.at("search", f"More than {MAX_PEOPLE_MATCHED:,} people match. Type more.")
    return ids


@cached
def _searchable_people() -> list[tuple[str, str]]:
    return [(who.id, fold(f"{who.name} {who.email}")) for who in directory.people().values()]
