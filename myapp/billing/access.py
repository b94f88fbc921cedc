"""Who may see a payment or a subscription, and whether they may see whose it is."""

from myapp.billing.models import Payment, Plan, Subscription
from myapp.billing.permissions import (
    MANAGE,
    PII,
    READ_ALL,
    READ_OWN_PAYMENTS,
    READ_OWN_SUBSCRIPTIONS,
)
from myapp.billing.purposes import PURPOSES
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound
from myapp.core.guards import requires


def is_own(actor: Actor, row: Payment | Subscription) -> bool:
    permission = READ_OWN_PAYMENTS if isinstance(row, Payment) else READ_OWN_SUBSCRIPTIONS
    return row.user_id == actor.user_id and actor.can(permission)


def sees_people(actor: Actor) -> bool:
    return actor.can(MANAGE) or (actor.can(READ_ALL) and actor.can(PII))


def sees_every_payer(actor: Actor) -> bool:
    purposes = PURPOSES.values()
    return sees_people(actor) and all(purpose.payer_access.allows(actor) for purpose in purposes)


def sees_person(actor: Actor, row: Payment | Subscription) -> bool:
    return is_own(actor, row) or sees_person_as_staff(actor, row)


def sees_person_as_staff(actor: Actor, row: Payment | Subscription) -> bool:
    """A payment for a ticket tells who is coming, so its area has a say too."""
    purpose = PURPOSES.get(row.purpose) if isinstance(row, Payment) else None
    return sees_people(actor) and (purpose is None or purpose.payer_access.allows(actor))


@requires(MANAGE)
def access_payment(actor: Actor, payment_id: str) -> Payment:
    payment = db.session.get(Payment, payment_id)
    if payment is None:
        raise NotFound("There is no such payment.")
    return payment


def access_subscription(actor: Actor, subscription_id: str) -> Subscription:
    """For a change: one's own, or anyone's for staff."""
    subscription = db.session.get(Subscription, subscription_id)
    if subscription is None or not (subscription.user_id == actor.user_id or actor.can(MANAGE)):
        raise NotFound("There is no such subscription.")
    return subscription


def access_plan(actor: Actor, plan_id: str) -> Plan:
    plan = db.session.get(Plan, plan_id)
    if plan is None or not (plan.offered or actor.can(MANAGE)):
        raise NotFound("There is no such plan.")
    return plan
