"""Events and ticket types, for staff."""

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db.paging import Slice
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict
from myapp.core.schemas import Page
from myapp.core.tools import Consequences
from myapp.events import editing, presenting
from myapp.events.access import access_event, access_ticket_type
from myapp.events.area import events
from myapp.events.models import Event, TicketType
from myapp.events.operations.browsing import page_of_events
from myapp.events.permissions import staff_only
from myapp.events.schemas import (
    ById,
    CreateEvent,
    EventDefinition,
    ListAllEvents,
    ManagedEvent,
    TicketTypeDefinition,
    TicketTypeSpec,
    UpdateEvent,
    UpdateTicketType,
)
from myapp.events.seats import lock_seats, release_expired_holds


@staff_only
def page_of_all_events(actor: Actor, args: ListAllEvents) -> tuple[Slice[Event], int]:
    query = select(Event).filter_by(status=args.status) if args.status else select(Event)
    return page_of_events(query, args)


@events.tool("list-all-events", label="List all events")
@staff_only
def list_all_events(actor: Actor, args: ListAllEvents) -> Page[ManagedEvent]:
    """List events of every status, drafts and archived ones too, with their ticket counts."""
    page, total = page_of_all_events(actor, args)
    items = [presenting.managed_event(event) for event in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=total)


@events.tool("get-event-definition", label="Read an event's definition")
@staff_only
def get_event_definition(actor: Actor, args: ById) -> EventDefinition:
    """Read any event by id, with its ticket types and the seats taken. Prices are in major units
    beside their currency (52.2 USD, 500 JPY)."""
    release_expired_holds()
    return presenting.event_definition(access_event(actor, args.id))


@events.tool("create-event", label="Create an event", writes=True, creates=True)
@staff_only
def create_event(actor: Actor, args: CreateEvent) -> EventDefinition:
    """Create an event with its ticket types. It is a draft unless status says otherwise. People can
    register once it is published and has a ticket type; a free event needs one with price 0. Prices
    are in major units beside their currency (52.2 USD, 500 JPY, 1.234 KWD)."""
    event = Event()
    editing.set_details(actor, event, args)
    editing.set_ticket_types(actor, event, args.ticket_types)
    return presenting.event_definition(event)


@events.tool("update-event", label="Change an event", writes=True, idempotent=True)
@staff_only
def update_event(actor: Actor, args: UpdateEvent) -> EventDefinition:
    """Change, publish or archive an event. Only what is sent changes. Each of ticketTypes is added,
    or changes the one with its key; none is removed. Prices are in major units (52.2 USD)."""
    event = locked_event(actor, args.id)
    if args.version not in (None, event.version):
        raise Conflict(
            f"Someone has changed this event meanwhile. It is at version {event.version}."
        )
    editing.set_details(actor, event, args)
    editing.set_ticket_types(actor, event, args.ticket_types)
    return presenting.event_definition(event)


@update_event.preview
def _for_ticket_holders(actor: Actor, args: UpdateEvent) -> Consequences:
    event, effects = access_event(actor, args.id), []
    if args.status == "published" and event.status != "published":
        effects.append("Every member will see this event.")
    if event.taken and args.status not in (None, "published", event.status):
        effects.append("Members will no longer see this event. Their tickets stay valid.")
    if event.taken and (args.starts_at or args.ends_at or args.location):
        effects.append("People who hold tickets are not told of a new time or place.")
    return Consequences(effects=effects)


@events.tool("update-ticket-type", label="Change a ticket type", writes=True, idempotent=True)
@staff_only
def update_ticket_type(actor: Actor, args: UpdateTicketType) -> TicketTypeDefinition:
    """Change a ticket type. Only what is sent changes, and existing tickets keep their price. The
    price is in major units (52.2 USD, 500 JPY). Capacity cannot go below the seats taken."""
    kind = locked_ticket_type(actor, args.id)
    editing.set_terms(actor, kind, args)
    return presenting.ticket_type_definition(kind)


@staff_only
@transaction()
def add_ticket_type(actor: Actor, event_id: str, spec: TicketTypeSpec) -> TicketType:
    return editing.add_ticket_type(actor, locked_event(actor, event_id), spec)


@staff_only
@transaction()
def delete_ticket_type(actor: Actor, ticket_type_id: str) -> None:
    editing.remove(actor, locked_ticket_type(actor, ticket_type_id))


@staff_only
@transaction()
def delete_event(actor: Actor, event_id: str) -> None:
    editing.remove(actor, locked_event(actor, event_id))


def locked_event(actor: Actor, event_id: str) -> Event:
    lock_seats(event_id)
    return access_event(actor, event_id)


def locked_ticket_type(actor: Actor, ticket_type_id: str) -> TicketType:
    lock_seats(access_ticket_type(actor, ticket_type_id).event_id)
    return access_ticket_type(actor, ticket_type_id)
