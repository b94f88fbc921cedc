"""What members see: published events, and their own tickets."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import joinedload, selectinload

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.db.paging import Slice, count, paginate, paginate_moving
from myapp.core.guards import requires
from myapp.core.schemas import Page, PageArguments
from myapp.core.util import clock
from myapp.events import presenting
from myapp.events.access import access_published, published_events
from myapp.events.area import events
from myapp.events.models import Event, Ticket
from myapp.events.permissions import READ
from myapp.events.schemas import BySlug, EventSummary, ListEvents, OwnTicket, PublishedEvent
from myapp.events.seats import release_expired_holds


def page_of_events(query: Select[Event], args: ListEvents) -> tuple[Slice[Event], int]:
    """One page, with ticket types loaded, and the total."""
    release_expired_holds()
    if args.when != "all":
        is_over = func.coalesce(Event.ends_at, Event.starts_at) <= clock.now()
        query = query.where(is_over if args.when == "past" else ~is_over)
    loading = query.options(selectinload(Event.ticket_types))
    page = paginate_moving(
        loading,
        args,
        Event.starts_at,
        Event.id,
        descending=args.when != "upcoming",
        changed_since=_changed_since,
    )
    return page, count(query)


def _changed_since(moment: datetime) -> ColumnElement[bool]:
    edits = select(Activity.id).filter_by(action="event.updated").where(Activity.at > moment)
    return edits.where(Activity.subject_id == Event.id).exists()


@requires(READ)
def page_of_own_tickets(actor: Actor, args: PageArguments) -> tuple[Slice[Ticket], int]:
    release_expired_holds()
    query = select(Ticket).filter_by(user_id=actor.me)
    loading = query.options(joinedload(Ticket.event), joinedload(Ticket.ticket_type))
    return paginate(loading, args, Ticket.created_at, Ticket.id), count(query)


@requires(READ)
def seated_tickets(actor: Actor, listed: Sequence[Event]) -> list[Ticket]:
    """The actor's own tickets that have a seat at any of these events."""
    mine = select(Ticket).filter_by(user_id=actor.me)
    found = db.session.scalars(mine.where(Ticket.event_id.in_([event.id for event in listed])))
    return sorted((ticket for ticket in found if ticket.is_seated), key=lambda ticket: ticket.id)


@events.tool("list-events", label="List events")
@requires(READ)
def list_events(actor: Actor, args: ListEvents) -> Page[EventSummary]:
    """List the published events. get-event gives one event's tickets, prices and seats."""
    page, total = page_of_events(published_events(actor), args)
    items = [presenting.event_summary(event) for event in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=total)


@events.tool("get-event", label="Read an event")
@requires(READ)
def get_event(actor: Actor, args: BySlug) -> PublishedEvent:
    """Read a published event, with its ticket types and the seats remaining. Prices are in major
    units beside their currency (52.2 USD, 500 JPY). People register on the page at its url."""
    release_expired_holds()
    return presenting.published_event(access_published(actor, args.slug))


@events.tool("my-tickets", label="List your tickets")
@requires(READ)
def my_tickets(actor: Actor, args: PageArguments) -> Page[OwnTicket]:
    """List your own tickets, newest first, each with its event. A held ticket is still to be paid.
    Amounts are in major units beside their currency (52.2 USD, 500 JPY)."""
    page, total = page_of_own_tickets(actor, args)
    items = [presenting.own_ticket(ticket) for ticket in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=total)
