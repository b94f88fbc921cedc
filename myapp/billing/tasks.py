"""Housekeeping. Pages and tools do not wait for it, but mail and automations do."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import select

from myapp.billing import deactivation  # noqa: F401 Importing it attaches its job.
from myapp.billing.area import billing
from myapp.billing.models import Checkout, Payment, Refund, Subscription
from myapp.billing.periods import catch_up
from myapp.billing.provider.connection import StripeRefused, UnknownToStripe, is_connected
from myapp.billing.provider.refunds import stripe_actor, sync_refunds
from myapp.billing.provider.sync import sync_checkout, sync_subscription
from myapp.billing.states import LIVE
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import Job, RunningJob
from myapp.core.util import clock

log = logging.getLogger(__name__)

billing.every(seconds=60)(catch_up)


@billing.every(seconds=3600)
def look_for_missed_webhooks() -> None:
    waiting = select(Job.id).where(Job.due_at.is_not(None), Job.kind == _reconcile.name)
    if is_connected() and not db.session.scalar(waiting):
        with transaction():
            _reconcile.enqueue({})


@billing.job("billing.reconcile")
def _reconcile(job: RunningJob) -> None:
    """Ask Stripe about whatever we should have heard of by now."""
    now = clock.now()
    overdue = select(Checkout).where(Checkout.is_open, Checkout.expires_at < now)
    for checkout in db.session.scalars(overdue).all():
        with _carrying_on(checkout.id):
            with suppress(UnknownToStripe):
                sync_checkout(checkout)
            with transaction():
                checkout.is_open = False
    unsettled = select(Subscription).where(
        Subscription.status.in_(LIVE),
        Subscription.stripe_id.is_not(None),
        (Subscription.period_end < now) | (Subscription.synced_at < now - timedelta(days=7)),
    )
    for subscription in db.session.scalars(unsettled).all():
        with _carrying_on(subscription.id):
            sync_subscription(stripe_actor(), subscription, str(subscription.stripe_id))
    refunding = select(Payment).where(
        Payment.id.in_(select(Refund.payment_id).filter_by(status="pending"))
    )
    for payment in db.session.scalars(refunding).all():
        with _carrying_on(payment.id):
            sync_refunds(payment)


@contextmanager
def _carrying_on(subject_id: str) -> Iterator[None]:
    try:
        yield
    except StripeRefused as error:
        log.warning("Could not check %s with Stripe: %s", subject_id, error.message)
