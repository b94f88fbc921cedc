import secrets
from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from myapp.accounts.models import User
from myapp.billing.models import Order, Payment
from myapp.core.db import Base
from myapp.core.util import clock
from myapp.core.util.ids import new_id

TICKET = "ticket"
# No two of these look alike, since a code is read out at the door.
CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
CODE_LENGTH = 10
# How long after its start an event with no end takes payment, as it does at the door.
OPEN_ENDED = timedelta(days=1)

_IS_HELD = text("held_until IS NOT NULL")


def new_code() -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))


class Event(Base):
    __tablename__ = "events"
    __table_args__ = (Index(None, "starts_at", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("evt"))
    slug: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # Markdown.
    description: Mapped[str] = mapped_column(default="")
    location: Mapped[str] = mapped_column(default="")
    # draft, published or archived.
    status: Mapped[str]
    starts_at: Mapped[datetime]
    ends_at: Mapped[datetime | None]
    # How long an unpaid ticket keeps its seats. Null leaves it to how the ticket can be paid.
    hold_minutes: Mapped[int | None]
    version: Mapped[int] = mapped_column(default=1)

    ticket_types: Mapped[list["TicketType"]] = relationship(
        back_populates="event", order_by="TicketType.id", cascade="all, delete-orphan"
    )

    @property
    def over_at(self) -> datetime:
        return self.ends_at or self.starts_at

    @property
    def is_over(self) -> bool:
        return self.over_at <= clock.now()

    @property
    def payable_until(self) -> datetime:
        return self.ends_at or self.starts_at + OPEN_ENDED

    @property
    def takes_payment(self) -> bool:
        return clock.now() < self.payable_until

    @property
    def counts(self) -> Counter[str]:
        """Tickets by status."""
        return sum((Counter(kind.counts) for kind in self.ticket_types), Counter())

    @property
    def taken(self) -> int:
        return sum(kind.taken for kind in self.ticket_types)

    @property
    def path(self) -> str:
        return f"/events/{self.slug}"

    @property
    def staff_path(self) -> str:
        return f"/events/manage/{self.id}"


class TicketType(Base):
    __tablename__ = "ticket_types"
    __table_args__ = (
        UniqueConstraint("event_id", "key"),
        CheckConstraint("taken >= 0 AND taken <= coalesce(capacity, taken)", name="seats"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("tty"))
    event_id: Mapped[str] = mapped_column(ForeignKey("events.id"))
    key: Mapped[str]
    name: Mapped[str]
    # In minor units. A free ticket needs no currency.
    price: Mapped[int]
    currency: Mapped[str | None]
    capacity: Mapped[int | None]
    limit_per_person: Mapped[int]
    sales_start_at: Mapped[datetime | None]
    sales_end_at: Mapped[datetime | None]
    # Seats taken, and tickets by status. `seats.move` keeps both, so that nothing counts rows.
    taken: Mapped[int]
    counts: Mapped[dict[str, Any]]

    event: Mapped[Event] = relationship(back_populates="ticket_types")

    @property
    def remaining(self) -> int | None:
        return None if self.capacity is None else self.capacity - self.taken

    @property
    def availability(self) -> str:
        now = clock.now()
        if self.event.status != "published" or self.event.is_over:
            return "closed"
        if self.sales_end_at and self.sales_end_at <= now:
            return "closed"
        if self.sales_start_at and now < self.sales_start_at:
            return "not_yet"
        return "sold_out" if self.remaining == 0 else "on_sale"


class Ticket(Base):
    """One registration, for one seat or for a party."""

    __tablename__ = "tickets"
    __table_args__ = (
        UniqueConstraint("user_id", "key"),
        # Lists go by `created_at`. By id alone, PostgreSQL would walk the primary key, past every
        # ticket of later events.
        Index(None, "event_id", "is_seated", "created_at", "id"),
        Index(None, "event_id", "status", "created_at", "id"),
        Index(None, "user_id", "event_id"),
        Index(None, "held_until", sqlite_where=_IS_HELD, postgresql_where=_IS_HELD),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("tkt"))
    code: Mapped[str] = mapped_column(unique=True, default=lambda: new_code())
    # The form's key, so that a double click registers once.
    key: Mapped[str]
    event_id: Mapped[str] = mapped_column(ForeignKey("events.id"))
    ticket_type_id: Mapped[str] = mapped_column(ForeignKey("ticket_types.id"))
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    quantity: Mapped[int]
    # For all its seats, at the price when it was taken.
    amount: Mapped[int]
    currency: Mapped[str | None]
    # See `states`.
    status: Mapped[str]
    # Whether the status is one of `SEATED`, so that one index gives the attendees in order.
    is_seated: Mapped[bool]
    # Set only while it is held.
    held_until: Mapped[datetime | None]
    checked_in_at: Mapped[datetime | None]
    payment_id: Mapped[str | None] = mapped_column(ForeignKey("payments.id"))
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())

    event: Mapped[Event] = relationship()
    ticket_type: Mapped[TicketType] = relationship()
    user: Mapped[User] = relationship()
    payment: Mapped[Payment | None] = relationship()

    @property
    def shown_code(self) -> str:
        return f"{self.code[:5]}-{self.code[5:]}"

    @property
    def is_unpaid(self) -> bool:
        return self.amount > 0 and self.payment_id is None

    @property
    def is_revivable(self) -> bool:
        """Whether money that comes now would still confirm this expired ticket, given room."""
        is_on = self.event.status == "published" and self.event.takes_payment
        return self.status == "expired" and is_on

    @property
    def order(self) -> Order:
        description = f"{self.event.name}: {self.quantity} × {self.ticket_type.name}"
        return Order(self.user_id, TICKET, self.id, description, self.amount, str(self.currency))

    @property
    def path(self) -> str:
        return f"/events/tickets/{self.id}"

    @property
    def staff_path(self) -> str:
        return f"/events/manage/tickets/{self.id}"
