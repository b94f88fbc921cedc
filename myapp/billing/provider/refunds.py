"""Refunds through Stripe: ours are sent by a job, and those made there are taken over."""

from dataclasses import replace

from myapp.accounts.actors import host_actor
from myapp.billing import ledger
from myapp.billing.area import billing
from myapp.billing.models import STRIPE, Payment, Refund
from myapp.billing.provider.amounts import from_stripe, to_stripe
from myapp.billing.provider.connection import StripeRefused, calling_stripe
from myapp.billing.states import refund_status
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock

_REFUND_TAG = "monark_refund"


def stripe_actor() -> Actor:
    return replace(host_actor("api"), client="Stripe")


def refund_through_stripe(
    actor: Actor, payment: Payment, amount: int, *, key: str, note: str
) -> None:
    """Under the ledger's lock. The refund is pending until Stripe has made it."""
    refund = ledger.start_stripe_refund(actor, payment, amount, key=key, note=note)
    _send.enqueue({"id": refund.id})


@billing.job("billing.refund", attempts=12)
def _send(job: RunningJob) -> None:
    refund = db.session.get_one(Refund, job.payload["id"])
    payment = refund.payment
    # An earlier attempt may have arrived, and Stripe forgets idempotency keys after a day.
    if refund.id in sync_refunds(payment):
        return
    try:
        with calling_stripe() as stripe:
            stripe.v1.refunds.create(
                {
                    "payment_intent": str(payment.stripe_intent),
                    "amount": to_stripe(refund.amount, payment.currency),
                    "metadata": {_REFUND_TAG: refund.id},
                },
                {"idempotency_key": refund.id},
            )
    except StripeRefused as refusal:
        with transaction():
            _give_up(job, refusal.message)
    else:
        sync_refunds(payment)


@_send.when_failed
def _give_up(job: RunningJob, cause: str) -> None:
    """Should the refund have reached Stripe after all, its webhook puts this right."""
    ledger.lock_ledger()
    refund = db.session.get_one(Refund, job.payload["id"])
    if refund.status == "pending":
        ledger.settle_refund(stripe_actor(), refund, "failed", cause)


def sync_refunds(payment: Payment) -> set[str]:
    """Make a payment's refunds agree with Stripe's. Returns the ids of those that Stripe has."""
    started = clock.now()
    with calling_stripe() as stripe:
        listing = stripe.v1.refunds.list({"payment_intent": str(payment.stripe_intent)})
        found = {
            (remote.metadata.to_dict() if remote.metadata else {}).get(
                _REFUND_TAG, remote.id
            ): remote
            for remote in listing.auto_paging_iter()
        }
    with transaction():
        ledger.lock_ledger()
        if payment.synced_at is None or payment.synced_at <= started:
            payment.synced_at = started
            known = {name: refund for refund in payment.refunds for name in (refund.id, refund.key)}
            for name, remote in reversed(found.items()):  # Stripe lists the newest first.
                refund = known.get(name) or known.get(remote.id)
                if refund is None:
                    amount = from_stripe(remote.amount, payment.currency)
                    refund = ledger.add_refund(payment, amount, key=remote.id, method=STRIPE)
                failure = getattr(remote, "failure_reason", None)
                ledger.settle_refund(stripe_actor(), refund, refund_status(remote.status), failure)
    return set(found)
