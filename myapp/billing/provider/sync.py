"""Makes the ledger agree with Stripe.

Nothing is taken from a webhook but which object to ask about. We read its present state and enter
what is missing, so it makes no difference how often, or in what order, webhooks arrive.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from myapp.billing import ledger, periods
from myapp.billing.models import STRIPE, Checkout, Order, Payment, Subscription
from myapp.billing.provider.amounts import from_stripe
from myapp.billing.provider.connection import calling_stripe
from myapp.billing.provider.refunds import refund_through_stripe, stripe_actor, sync_refunds
from myapp.billing.states import subscription_status
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import clock

if TYPE_CHECKING:
    import stripe

# The metadata key under which sessions and subscriptions carry the id of our checkout.
CHECKOUT_TAG = "monark_checkout"


def sync_checkout(checkout: Checkout) -> None:
    if checkout.stripe_id is None:  # Nobody was ever given its address.
        return
    with calling_stripe() as client:
        session = client.v1.checkout.sessions.retrieve(checkout.stripe_id)
    if session.subscription:
        subscription = db.session.get_one(Subscription, checkout.purpose_id)
        sync_subscription(stripe_actor(), subscription, str(session.subscription))
    elif session.payment_status == "paid":
        order = _as_charged(checkout.order, session.amount_total or 0, str(session.currency))
        with transaction():
            ledger.lock_ledger()
            checkout.is_open = False
            intent = str(session.payment_intent)
            payment = _enter_once(order, session.id, intent, wanted=order == checkout.order)
        _sync_first_refunds([payment])
    if session.status != "open":
        with transaction():
            checkout.is_open = False


def sync_subscription(actor: Actor, subscription: Subscription, stripe_id: str) -> None:
    """Take over Stripe's subscription and its invoices, or undo it if ours no longer needs it."""
    started = clock.now()
    with calling_stripe() as client:
        remote = client.v1.subscriptions.retrieve(stripe_id)
        listing = client.v1.invoices.list({"subscription": stripe_id, "expand": ["data.payments"]})
        invoices = list(listing.auto_paging_iter())[::-1]
    with transaction():
        ledger.lock_ledger()
        # One whose money is in the ledger already was turned down before, and stays so.
        is_new = not any(ledger.payment_with_key(invoice.id) for invoice in invoices)
        if is_new and subscription.awaits_payment and subscription.user.active:
            subscription.stripe_id = stripe_id
        wanted = subscription.stripe_id == stripe_id
        payments = [
            _enter_once(
                _as_charged(subscription.order, invoice.amount_paid, invoice.currency),
                invoice.id,
                _intent_of(invoice),
                wanted=wanted,
            )
            for invoice in invoices
            if invoice.status == "paid" and invoice.amount_paid
        ]
        # Of two overlapping readings, the one that began later counts.
        if wanted and (subscription.synced_at is None or subscription.synced_at <= started):
            periods.change(actor, subscription, synced_at=started, **_state(remote, invoices))
    if not wanted and remote.status not in ("canceled", "incomplete_expired"):
        with calling_stripe() as client:
            client.v1.subscriptions.cancel(stripe_id)
    _sync_first_refunds(payments)


def _state(remote: "stripe.Subscription", invoices: Sequence["stripe.Invoice"]) -> dict[str, Any]:
    unpaid = (invoice.hosted_invoice_url for invoice in invoices if invoice.status == "open")
    return standing(remote) | {"invoice_url": next(unpaid, None)}


def standing(remote: "stripe.Subscription") -> dict[str, Any]:
    """The values of ours that Stripe's subscription decides."""
    details, end = remote.cancellation_details, remote["items"].data[0].current_period_end
    return {
        "status": subscription_status(remote.status, details.reason if details else None),
        "period_end": datetime.fromtimestamp(end, UTC),
        # The Dashboard and the customer portal can say the same with a date.
        "cancel_at_period_end": remote.cancel_at_period_end
        or (remote.cancel_at is not None and remote.cancel_at <= end),
    }


def _as_charged(order: Order, amount: int, currency: str) -> Order:
    return replace(order, amount=from_stripe(amount, currency.upper()), currency=currency.upper())


def _intent_of(invoice: "stripe.Invoice") -> str | None:
    for part in invoice.payments.data if invoice.payments else ():
        if part.status == "paid" and part.payment.type == "payment_intent":
            return str(part.payment.payment_intent)
    return None


def _enter_once(order: Order, key: str, intent: str | None, *, wanted: bool) -> Payment:
    if payment := ledger.payment_with_key(key):
        return payment
    actor = stripe_actor()
    payment = ledger.enter_payment(
        actor, order, key=key, method=STRIPE, stripe_intent=intent, wanted=wanted
    )
    if payment.refund_due and intent:
        note = "What it was for could no longer be given."
        refund_through_stripe(actor, payment, payment.amount, key=key, note=note)
    return payment


def _sync_first_refunds(payments: Sequence[Payment]) -> None:
    """A refund's webhook may have come before its payment's, when it meant nothing to us."""
    for payment in payments:
        if payment.synced_at is None and payment.stripe_intent:
            sync_refunds(payment)


def sync_object(announced: dict[str, Any]) -> None:
    """Look into the object of a webhook. The account may hold others', which are left alone."""
    kind = announced.get("object")
    if kind in ("charge", "refund") and announced.get("payment_intent"):
        paid = select(Payment).filter_by(stripe_intent=announced["payment_intent"])
        if payment := db.session.scalar(paid):
            sync_refunds(payment)
        return
    if kind == "invoice" and announced.get("id"):
        # A webhook has the shape of the endpoint's API version, which may not be the library's.
        with calling_stripe() as client:
            invoice = client.v1.invoices.retrieve(announced["id"]).to_dict()
        announced = (invoice.get("parent") or {}).get("subscription_details") or {}
    checkout_id = (announced.get("metadata") or {}).get(CHECKOUT_TAG)
    if checkout_id and (checkout := db.session.get(Checkout, checkout_id)):
        sync_checkout(checkout)
