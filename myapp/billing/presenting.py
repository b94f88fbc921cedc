"""Payments and subscriptions as tools and automations get them."""

from myapp.accounts.models import User
from myapp.billing.access import is_own
from myapp.billing.models import Payment, Subscription
from myapp.billing.schemas import PaymentSummary, Person, SubscriptionSummary
from myapp.core.actor import Actor
from myapp.core.util.money import to_major
from myapp.core.web.urls import absolute_url

OWN_PAYMENTS_PATH = "/account/payments"
OWN_SUBSCRIPTIONS_PATH = "/account/subscriptions"


def path_for(actor: Actor, row: Payment | Subscription) -> str:
    if not is_own(actor, row):
        return row.staff_path
    return OWN_PAYMENTS_PATH if isinstance(row, Payment) else OWN_SUBSCRIPTIONS_PATH


def person(user: User) -> Person:
    return Person(id=user.id, name=user.name, email=user.email)


def payment_summary(actor: Actor, payment: Payment) -> PaymentSummary:
    return PaymentSummary(
        id=payment.id,
        description=payment.description,
        amount=to_major(payment.amount, payment.currency),
        refunded=to_major(payment.refunded, payment.currency),
        refund_pending=to_major(payment.refund_pending, payment.currency),
        currency=payment.currency,
        status=payment.status,
        method=payment.method,
        purpose=payment.purpose,
        purpose_id=payment.purpose_id,
        paid_at=payment.created_at,
        url=absolute_url(path_for(actor, payment)),
    )


def subscription_summary(actor: Actor, subscription: Subscription) -> SubscriptionSummary:
    return SubscriptionSummary(
        id=subscription.id,
        plan_id=subscription.plan_id,
        plan=subscription.plan.name,
        status=subscription.status,
        price=to_major(subscription.price, subscription.currency),
        currency=subscription.currency,
        interval=subscription.interval,
        current_period_end=subscription.period_end,
        cancel_at_period_end=subscription.cancel_at_period_end,
        url=absolute_url(path_for(actor, subscription)),
    )
