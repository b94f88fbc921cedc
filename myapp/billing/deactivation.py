"""Someone who is deactivated cannot sign in to cancel, so their card is not charged again."""

from collections.abc import Sequence

from sqlalchemy import select

from myapp.billing import cancelling, ledger
from myapp.billing.area import billing
from myapp.billing.models import Subscription
from myapp.billing.notices import tell_staff
from myapp.billing.provider.checkout import close_checkouts
from myapp.billing.provider.refunds import stripe_actor
from myapp.billing.provider.sync import sync_subscription
from myapp.billing.states import LIVE
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.jobs.queue import RunningJob


def live_subscriptions(user_id: str) -> Sequence[Subscription]:
    theirs = select(Subscription).filter_by(user_id=user_id).order_by(Subscription.id)
    return db.session.scalars(theirs.where(Subscription.status.in_(LIVE))).all()


@activity.recorded.connect
def _notice_deactivation(_actor: Actor, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.action == "user.deactivated":
            for subscription in live_subscriptions(entry.subject_id):
                if subscription.stripe_id:
                    _stop_charging.enqueue({"id": subscription.id})
                else:
                    close_checkouts(subscription.id)


@billing.job("billing.stop_charging", attempts=12)
def _stop_charging(job: RunningJob) -> None:
    subscription = db.session.get_one(Subscription, job.payload["id"])
    if subscription.user.active:
        return
    # It may have ended at Stripe, or fallen behind, since we last heard.
    sync_subscription(stripe_actor(), subscription, str(subscription.stripe_id))
    if subscription.charges_card:
        cancelling.stop(ledger.housekeeper(), subscription, by_staff=False)


@_stop_charging.when_failed
def _give_up(job: RunningJob, cause: str) -> None:
    subscription = db.session.get_one(Subscription, job.payload["id"])
    message = (
        f"{subscription.user.name} was deactivated, but their subscription could not be cancelled "
        f"at Stripe. {cause}"
    )
    tell_staff(subscription, "A card is still being charged", message)
