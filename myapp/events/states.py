"""A ticket's states, and which may follow which."""

from typing import Literal

from myapp.billing.models import Payment

TicketStatus = Literal["held", "confirmed", "refunding", "checked_in", "cancelled", "expired"]

# The statuses of a ticket that takes up its seats. Only `confirmed` admits.
SEATED = ("held", "confirmed", "refunding", "checked_in")
TRANSITIONS = {
    "held": ("confirmed", "cancelled", "expired"),
    "confirmed": ("checked_in", "refunding", "cancelled"),
    # It keeps its seats, since the refund may fail.
    "refunding": ("confirmed", "cancelled"),
    # A refund leaves it as it is, because its holder did come, until the check-in is undone.
    "checked_in": ("confirmed", "refunding", "cancelled"),
    "expired": ("confirmed",),
    "cancelled": (),
}
# What is logged, where that is not the new status. An automation hears of a confirmation once.
ACTIONS = {("checked_in", "confirmed"): "check_in_undone", ("refunding", "confirmed"): "reinstated"}


def unused_status(payment: Payment | None) -> str:
    """The status of a ticket that is free or paid, and not checked in, given its refunds."""
    if payment is None or payment.refundable:
        return "confirmed"
    return "cancelled" if payment.refunded >= payment.amount else "refunding"
