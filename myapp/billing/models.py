"""Every amount here is in the minor units of ISO 4217."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from myapp.accounts.models import User
from myapp.billing.states import LIVE, PaymentStatus, payment_status
from myapp.core.db import Base
from myapp.core.util import clock
from myapp.core.util.ids import new_id

STRIPE = "stripe"
SUBSCRIPTION = "subscription"


@dataclass(frozen=True)
class Order:
    """Who pays how much, for what."""

    user_id: str
    # "subscription", "other", or the name of a `Purpose`.
    purpose: str
    purpose_id: str | None
    description: str
    amount: int
    currency: str


class OrderColumns:
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    purpose: Mapped[str]
    purpose_id: Mapped[str | None] = mapped_column(index=True)
    description: Mapped[str]
    amount: Mapped[int]
    currency: Mapped[str]

    @property
    def order(self) -> Order:
        return Order(*(getattr(self, field.name) for field in fields(Order)))


class Payment(OrderColumns, Base):
    """Money that has arrived. It is never changed or deleted, only refunded."""

    __tablename__ = "payments"
    __table_args__: Any = (Index(None, "user_id", "id"), Index(None, "refund_due", "id"))

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("pay"))
    # Stripe's id for the session or invoice, or a form's key: the same money is entered once.
    key: Mapped[str] = mapped_column(unique=True)
    # cash, transfer, other or stripe.
    method: Mapped[str]
    note: Mapped[str]
    # The sums of its refunds that have succeeded, and of those that are on their way.
    refunded: Mapped[int] = mapped_column(default=0)
    refund_pending: Mapped[int] = mapped_column(default=0, server_default="0")
    # The payer has nothing for this money, and staff have yet to refund it or decide to keep it.
    refund_due: Mapped[bool] = mapped_column(default=False)
    stripe_intent: Mapped[str | None] = mapped_column(index=True)
    # When we began to read the refunds that were last taken over from Stripe.
    synced_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now(), index=True)

    user: Mapped[User] = relationship()
    refunds: Mapped[list["Refund"]] = relationship(back_populates="payment", order_by="Refund.id")

    @property
    def refundable(self) -> int:
        """A pending refund counts at once, so the same money cannot be promised twice."""
        return max(self.amount - self.refunded - self.refund_pending, 0)

    @property
    def over_refunded(self) -> int:
        return max(self.refunded + self.refund_pending - self.amount, 0)

    @property
    def status(self) -> PaymentStatus:
        return payment_status(
            self.amount, returned=self.refunded, pending=self.refund_pending, due=self.refund_due
        )

    @property
    def staff_path(self) -> str:
        return f"/admin/billing/payments/{self.id}"


class Refund(Base):
    __tablename__ = "refunds"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("ref"))
    payment_id: Mapped[str] = mapped_column(ForeignKey("payments.id"), index=True)
    # A form's key, or Stripe's id for a refund that was made there.
    key: Mapped[str] = mapped_column(unique=True)
    amount: Mapped[int]
    method: Mapped[str]
    # pending, succeeded or failed.
    status: Mapped[str]
    note: Mapped[str]
    failure: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())

    payment: Mapped[Payment] = relationship(back_populates="refunds")

    @property
    def failure_in_words(self) -> str | None:
        """Stripe gives a code, such as `expired_or_canceled_card`. Our own causes are sentences."""
        if self.failure and self.failure.isidentifier():
            return f"{self.failure.replace('_', ' ').capitalize()}."
        return self.failure


class Plan(Base):
    __tablename__ = "plans"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("pln"))
    name: Mapped[str]
    description: Mapped[str]
    price: Mapped[int]
    currency: Mapped[str]
    # month or year.
    interval: Mapped[str]
    # Whether members may subscribe by themselves.
    offered: Mapped[bool]


class Subscription(Base):
    __tablename__ = "subscriptions"
    __table_args__ = (
        Index(None, "user_id", "id"),
        Index(None, "status", "id"),
        Index(None, "status", "period_end"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("sbs"))
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    plan_id: Mapped[str] = mapped_column(ForeignKey("plans.id"))
    # The terms at the start, which a later change to the plan leaves alone.
    price: Mapped[int]
    currency: Mapped[str]
    interval: Mapped[str]
    # pending, active, past_due, lapsed or cancelled.
    status: Mapped[str]
    # Periods are counted from here, so one that began on a 31st returns to the 31st.
    anchor: Mapped[datetime | None]
    period_end: Mapped[datetime | None]
    cancel_at_period_end: Mapped[bool] = mapped_column(default=False)
    # Then the subscriber cannot take the cancellation back, which could keep a grant free for good.
    cancelled_by_staff: Mapped[bool] = mapped_column(default=False)
    # Where this is set, Stripe decides the status and the period.
    stripe_id: Mapped[str | None] = mapped_column(unique=True)
    # Stripe's page for an invoice that is still to pay.
    invoice_url: Mapped[str | None]
    synced_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())

    user: Mapped[User] = relationship()
    plan: Mapped[Plan] = relationship(lazy="joined", innerjoin=True)

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def charges_card(self) -> bool:
        """Whether Stripe will try to take more money for it."""
        is_running_out = self.status == "active" and self.cancel_at_period_end
        return self.stripe_id is not None and self.is_live and not is_running_out

    @property
    def awaits_payment(self) -> bool:
        """Whether a payment is due that Stripe is not already collecting."""
        return self.status in ("pending", "past_due") and self.stripe_id is None

    @property
    def order(self) -> Order:
        description = f"{self.plan.name}, one {self.interval}"
        return Order(self.user_id, SUBSCRIPTION, self.id, description, self.price, self.currency)

    @property
    def staff_path(self) -> str:
        return f"/admin/billing/subscriptions/{self.id}"


class Checkout(OrderColumns, Base):
    """One visit to Stripe Checkout. Its id is the idempotency key, so it keeps all that we send."""

    __tablename__ = "checkouts"
    __table_args__: Any = (Index(None, "is_open", "expires_at"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("chk"))
    # Set where the payment recurs.
    interval: Mapped[str | None]
    # Our page that the payer comes back to.
    return_path: Mapped[str]
    expires_at: Mapped[datetime]
    # Until we know that it was paid, or can no longer be.
    is_open: Mapped[bool] = mapped_column(default=True)
    stripe_id: Mapped[str | None] = mapped_column(unique=True)
    url: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())
