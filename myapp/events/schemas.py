from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from myapp.accounts.schemas import Email, Name
from myapp.billing.inputs import MAJOR_UNITS, Amount, Currency, RequestKey
from myapp.billing.schemas import Money
from myapp.core.schemas import Input, Output, Page, PageArguments, optional
from myapp.events.states import TicketStatus

MAX_TICKET_TYPES = 50
MAX_PER_PERSON = 100

Status = Literal["draft", "published", "archived"]
Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Quantity = Annotated[int, Field(ge=1, le=MAX_PER_PERSON)]

_MOMENT = "Like 2027-03-21T18:00, in the caller's time zone unless it has an offset."


class TicketTerms(Input):
    """What is left out stays as it is, or gets its default in a new ticket type."""

    name: Name | None = None
    price: Amount | None = Field(default=None, description=f"{MAJOR_UNITS} 0 is free.")
    currency: Currency | None = Field(default=None, description="ISO 4217, such as USD.")
    capacity: int | None = Field(
        default=None, ge=0, le=10**9, description="Seats in all. null is no limit."
    )
    limit_per_person: Quantity | None = Field(
        default=None, description="Seats that one person may take. 1 unless set."
    )
    sales_start_at: Short | None = Field(default=None, description=f"{_MOMENT} null is at once.")
    sales_end_at: Short | None = Field(
        default=None, description="Likewise. null is until the event is over."
    )


class TicketTypeSpec(TicketTerms):
    key: Short | None = Field(default=None, description="Such as early-bird. Made from the name.")


class UpdateTicketType(TicketTerms):
    id: str = Field(description="The ticket type's id, from get-event-definition.")


class EventDetails(Input):
    slug: Short | None = Field(
        default=None, description="The end of its link, such as spring-tasting."
    )
    description: Annotated[str, Field(max_length=20_000)] | None = Field(
        default=None, description="Markdown."
    )
    location: Short | None = None
    ends_at: Short | None = Field(default=None, description=_MOMENT)
    hold_minutes: int | None = Field(
        default=None,
        ge=5,
        le=60 * 24 * 60,
        description="How long an unpaid ticket keeps its seats. null is 30 if only by card, else 2 days.",
    )
    ticket_types: list[TicketTypeSpec] = Field(default=[], max_length=MAX_TICKET_TYPES)


class CreateEvent(EventDetails):
    name: Name
    starts_at: Short = Field(min_length=1, description=_MOMENT)
    status: Status = "draft"


class UpdateEvent(EventDetails):
    id: str
    name: Name | None = None
    starts_at: Short | None = Field(default=None, description=_MOMENT)
    status: Status | None = None
    version: int | None = Field(default=None, description="If it is stale, nothing changes.")


class ById(Input):
    id: str


class BySlug(Input):
    slug: str


class ListEvents(PageArguments):
    when: Literal["all", "upcoming", "past"] = Field(
        default="all", description="upcoming is listed soonest first, the others latest first."
    )


class ListAllEvents(ListEvents):
    status: Status | None = None


class ListAttendees(PageArguments):
    event_id: str
    status: TicketStatus | None = Field(
        default=None, description="By default those with a seat; in a search, all."
    )
    search: Short | None = Field(
        default=None, description="A ticket code; with events:pii also part of a name or email."
    )


class Register(Input):
    ticket_type_id: str
    quantity: Quantity = 1
    key: RequestKey


class AddAttendee(Register):
    email: Email
    complimentary: bool = False


class EventSummary(Output):
    id: str
    slug: str
    name: str
    status: str
    location: str
    starts_at: datetime
    ends_at: datetime | None
    url: str


class TicketOffer(Output):
    id: str
    key: str
    name: str
    price: Money
    currency: str | None
    capacity: int | None
    remaining: int | None = Field(description="Seats left. null where there is no limit.")
    limit_per_person: int
    sales_start_at: datetime | None
    sales_end_at: datetime | None
    availability: str = Field(description="on_sale, sold_out, not_yet or closed.")


class PublishedEvent(EventSummary):
    description: str
    ticket_types: list[TicketOffer]


class TicketTypeDefinition(TicketOffer):
    event_id: str
    taken: int = Field(description="Seats that are held or sold.")
    url: str


class ManagedEvent(EventSummary):
    taken: int = Field(description="Seats that are held or sold.")
    counts: dict[str, int] = Field(description="Tickets by status.")


class EventDefinition(ManagedEvent):
    description: str
    hold_minutes: int | None
    version: int
    ticket_types: list[TicketTypeDefinition]


class TicketSummary(Output):
    id: str
    code: str
    status: str = Field(
        description="held (unpaid), confirmed, refunding, checked_in, cancelled or expired."
    )
    ticket_type: str
    ticket_type_id: str
    quantity: int
    amount: Money
    currency: str | None
    held_until: datetime | None
    checked_in_at: datetime | None
    created_at: datetime
    url: str


class OwnTicket(TicketSummary):
    event: EventSummary


class Attendee(TicketSummary):
    user_id: Annotated[str | None, optional()] = None
    name: Annotated[str | None, optional()] = None
    email: Annotated[str | None, optional()] = None
    payment_status: str | None = Field(
        description="Such as paid or refunded. A refund leaves a ticket checked in."
    )


class Attendees(Page[Attendee]):
    counts: dict[str, int] = Field(description="The event's tickets by status.")
    url: str
