"""Sends a payer to Stripe Checkout, and closes a checkout that is no longer wanted."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from myapp.accounts.models import User
from myapp.billing.area import billing
from myapp.billing.ledger import lock_ledger
from myapp.billing.models import Checkout, Order
from myapp.billing.provider.amounts import to_stripe
from myapp.billing.provider.connection import StripeRefused, calling_stripe, takes_cards
from myapp.billing.provider.sync import CHECKOUT_TAG, sync_checkout
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.core.web.urls import absolute_url

if TYPE_CHECKING:
    from stripe.params.checkout import SessionCreateParams

# Stripe wants a session to last from 30 minutes to 24 hours. The margins allow for retries and
# for clocks that differ.
SHORTEST, LONGEST = timedelta(minutes=35), timedelta(hours=23)
_MARGIN = timedelta(minutes=2)


def checkout_url(
    order: Order, return_path: str, *, interval: str | None = None, until: datetime | None = None
) -> str:
    """The address to pay at. Asked again, it gives the same one. The caller has authorised."""
    if not takes_cards(order.amount, order.currency):
        raise Conflict("This cannot be paid by card. Pay the organizers directly.")
    with transaction():
        lock_ledger()
        checkout = _reusable(order)
        if checkout is None:
            now = clock.now()
            expires_at = min(max(until or now, now + SHORTEST), now + LONGEST)
            checkout = Checkout(
                **asdict(order), interval=interval, return_path=return_path, expires_at=expires_at
            )
            db.session.add(checkout)
    if checkout.url is None:
        with calling_stripe() as stripe:
            session = stripe.v1.checkout.sessions.create(
                _parameters(checkout), {"idempotency_key": checkout.id}
            )
        with transaction():
            checkout.stripe_id, checkout.url = session.id, session.url
    return str(checkout.url)


def _open_checkouts(purpose_id: str | None) -> list[Checkout]:
    return list(db.session.scalars(select(Checkout).filter_by(purpose_id=purpose_id, is_open=True)))


def _reusable(order: Order) -> Checkout | None:
    now = clock.now()
    for checkout in _open_checkouts(order.purpose_id):
        # With no address yet, it is the first half of a double click, or a call that was cut off.
        good_until = (
            checkout.expires_at - _MARGIN if checkout.url else checkout.created_at + _MARGIN
        )
        if now < good_until:
            return checkout
    return None


def _parameters(checkout: Checkout) -> "SessionCreateParams":
    tag = {CHECKOUT_TAG: checkout.id}
    price: Any = {
        "currency": checkout.currency.lower(),
        "unit_amount": to_stripe(checkout.amount, checkout.currency),
        "product_data": {"name": checkout.description},
    }
    parameters: SessionCreateParams = {
        "mode": "payment",
        "line_items": [{"quantity": 1, "price_data": price}],
        # Bank debits take days to clear, which is longer than a seat is held.
        "allowed_payment_method_types": ["card"],
        # An account can have either on by default. Tax would make the total differ from our price,
        # and Managed Payments refuses a price that has no tax code.
        "automatic_tax": {"enabled": False},
        "managed_payments": {"enabled": False},
        "customer_email": db.session.get_one(User, checkout.user_id).email,
        "metadata": tag,
        "expires_at": int(checkout.expires_at.timestamp()),
        "success_url": absolute_url(f"/account/payments/checkouts/{checkout.id}"),
        "cancel_url": absolute_url(checkout.return_path),
    }
    if checkout.interval:
        price["recurring"] = {"interval": checkout.interval}
        parameters["mode"] = "subscription"
        parameters["subscription_data"] = {"metadata": tag}
    return parameters


def close_checkouts(purpose_id: str) -> None:
    """In the transaction that makes paying pointless: have Stripe stop taking the money."""
    for checkout in _open_checkouts(purpose_id):
        _close.enqueue({"id": checkout.id})


@billing.job("billing.close_checkout", attempts=5)
def _close(job: RunningJob) -> None:
    checkout = db.session.get_one(Checkout, job.payload["id"])
    if checkout.is_open and checkout.stripe_id:
        # Stripe refuses where the session has been paid, or has expired, in the meantime.
        with suppress(StripeRefused), calling_stripe() as stripe:
            stripe.v1.checkout.sessions.expire(checkout.stripe_id)
        sync_checkout(checkout)
