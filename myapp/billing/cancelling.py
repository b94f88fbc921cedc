"""Stopping a subscription, or its renewal. Callers authorise.

Where Stripe runs it, Stripe is asked first and we enter its answer, so a call that fails changes
nothing here.
"""

from contextlib import suppress

from myapp.billing import ledger, periods
from myapp.billing.models import Subscription
from myapp.billing.provider.checkout import close_checkouts
from myapp.billing.provider.connection import calling_stripe
from myapp.billing.provider.sync import standing, sync_subscription
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Unavailable
from myapp.core.util import clock


def stop(actor: Actor, subscription: Subscription, *, by_staff: bool) -> None:
    """A period that is paid for runs to its end. Otherwise the subscription ends now."""
    if subscription.status == "active":
        set_renewal(actor, subscription, False, by_staff=by_staff)
    else:
        end(actor, subscription)


def set_renewal(actor: Actor, subscription: Subscription, renews: bool, *, by_staff: bool) -> None:
    with transaction():
        ledger.lock_ledger()
        if subscription.status != "active":
            raise Conflict("This subscription is not running.")
        if (stripe_id := subscription.stripe_id) is None:
            periods.change(
                actor, subscription, cancel_at_period_end=not renews, cancelled_by_staff=by_staff
            )
            return
    with calling_stripe() as stripe:
        remote = stripe.v1.subscriptions.update(stripe_id, {"cancel_at_period_end": not renews})
    _enter(actor, subscription, **standing(remote), cancelled_by_staff=by_staff)


def end(actor: Actor, subscription: Subscription) -> None:
    with transaction():
        ledger.lock_ledger()
        if not subscription.is_live:
            return
        if (stripe_id := subscription.stripe_id) is None:
            periods.change(actor, subscription, status="cancelled")
            close_checkouts(subscription.id)
            return
    with calling_stripe() as stripe:
        # Stripe answers "no such subscription" to a second cancellation.
        if (remote := stripe.v1.subscriptions.retrieve(stripe_id)).status != "canceled":
            remote = stripe.v1.subscriptions.cancel(stripe_id)
    _enter(actor, subscription, **standing(remote))
    with suppress(Unavailable):  # It has ended. Its webhook brings any invoice that we lack.
        sync_subscription(actor, subscription, stripe_id)


@transaction()
def _enter(actor: Actor, subscription: Subscription, **values: object) -> None:
    ledger.lock_ledger()
    periods.change(actor, subscription, synced_at=clock.now(), **values)
