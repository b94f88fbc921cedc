"""The states of payments and subscriptions, and which may follow which."""

from collections.abc import Mapping
from typing import Literal

PaymentStatus = Literal[
    "paid", "refund_due", "refund_pending", "partly_refunded", "refunded", "over_refunded"
]
SubscriptionStatus = Literal["pending", "active", "past_due", "lapsed", "cancelled"]

# The statuses of a subscription that has not ended.
LIVE = ("pending", "active", "past_due")
# For those that are paid by hand. One that Stripe runs takes whatever status Stripe gives it.
SUBSCRIPTION_TRANSITIONS = {
    "pending": ("active", "cancelled"),
    "active": ("past_due", "lapsed", "cancelled"),
    "past_due": ("active", "lapsed", "cancelled"),
    "lapsed": ("active",),
    "cancelled": (),
}

# Stripe's statuses as ours. `incomplete_expired`, `unpaid` and `paused` have all lapsed.
_SUBSCRIPTIONS_AT_STRIPE = {
    "incomplete": "pending",
    "trialing": "active",
    "active": "active",
    "past_due": "past_due",
    "canceled": "cancelled",
}
# `pending` and `requires_action` are pending. Any may follow any other: a bank can fail a refund
# that had succeeded, and one that we gave up on may have reached Stripe after all.
_REFUNDS_AT_STRIPE = {"succeeded": "succeeded", "failed": "failed", "canceled": "failed"}


def payment_status(amount: int, *, returned: int, pending: int, due: bool) -> PaymentStatus:
    """It follows from the sums of its refunds, so it cannot disagree with them."""
    if returned + pending > amount:
        return "over_refunded"
    if due:
        return "refund_due"
    if pending:
        return "refund_pending"
    if returned == amount:
        return "refunded"
    return "partly_refunded" if returned else "paid"


def refund_status(at_stripe: str | None) -> str:
    return _REFUNDS_AT_STRIPE.get(at_stripe or "", "pending")


def subscription_status(at_stripe: str, cancellation_reason: str | None) -> str:
    if (at_stripe, cancellation_reason) == ("canceled", "payment_failed"):
        return "lapsed"
    return _SUBSCRIPTIONS_AT_STRIPE.get(at_stripe, "lapsed")


def check_transition(transitions: Mapping[str, tuple[str, ...]], old: str, new: str) -> None:
    """Operations refuse in their own words first, so reaching this is a fault of ours."""
    if new not in transitions[old]:
        raise RuntimeError(f"{old} cannot become {new}.")
