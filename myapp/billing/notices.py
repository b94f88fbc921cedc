"""What payers are told, by mail and beside a price, and what staff are told in their inbox."""

from myapp.accounts import directory
from myapp.accounts.mailing import mail_user
from myapp.billing.area import billing
from myapp.billing.models import Payment, Subscription
from myapp.billing.permissions import MANAGE
from myapp.billing.presenting import OWN_SUBSCRIPTIONS_PATH
from myapp.core.db import db
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MAIL_ATTEMPTS, mail_is_set_up
from myapp.core.preferences import Preference
from myapp.core.web.urls import trusted_base_url
from myapp.inbox.delivering import deliver
from myapp.inbox.items import kind_for_holders

# Markdown, such as bank details.
INSTRUCTIONS = Preference("billing.instructions", "")

_FOR_STAFF = kind_for_holders(MANAGE)
_NEWS = {"past_due": "is due for payment", "lapsed": "has lapsed, because it was not paid"}


def tell_staff(row: Payment | Subscription, title: str, message: str) -> None:
    """Everyone who manages billing."""
    roles = [role for role in directory.roles().values() if MANAGE in role.permissions]
    for user_id in {user_id for role in roles for user_id in directory.holders()[role.id]}:
        deliver(
            user_id,
            sender="Billing",
            source_id=row.id,
            title=title,
            message=message,
            link=row.staff_path,
            topic=row.id,
            kind=_FOR_STAFF,
        )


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
