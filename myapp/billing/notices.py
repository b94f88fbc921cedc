"""What payers are told: how to pay staff, and mail about a subscription that needs them."""

from myapp.accounts.mailing import mail_user
from myapp.billing.area import billing
from myapp.billing.models import Subscription
from myapp.billing.presenting import OWN_SUBSCRIPTIONS_PATH
from myapp.core.db import db
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MAIL_ATTEMPTS, mail_is_set_up
from myapp.core.preferences import Preference
from myapp.core.web.urls import trusted_base_url

# Markdown, such as bank details.
INSTRUCTIONS = Preference("billing.instructions", "")

_NEWS = {"past_due": "is due for payment", "lapsed": "has lapsed, because it was not paid"}


def tell_subscriber(subscription: Subscription, verb: str) -> None:
    if verb in _NEWS and mail_is_set_up():
        _mail_subscriber.enqueue({"id": subscription.id, "status": verb})


@billing.job("billing.mail", attempts=MAIL_ATTEMPTS)
def _mail_subscriber(job: RunningJob) -> None:
    subscription = db.session.get_one(Subscription, job.payload["id"])
    if subscription.status != job.payload["status"]:
        return
    news = f"Your subscription to {subscription.plan.name} {_NEWS[subscription.status]}"
    price = subscription.user.formats.money(subscription.price, subscription.currency)
    mail_user(
        job,
        subscription.user_id,
        news,
        f"{news}. It costs {price} a {subscription.interval}.",
        INSTRUCTIONS.get() if subscription.awaits_payment else "",
        trusted_base_url() + OWN_SUBSCRIPTIONS_PATH,
    )
