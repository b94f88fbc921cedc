"""Billing in the activity log: what each viewer may see of it, and its events."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from myapp.billing.access import sees_every_payer, sees_people, sees_person, sees_person_as_staff
from myapp.billing.area import billing
from myapp.billing.ledger import PAYMENT
from myapp.billing.models import SUBSCRIPTION, Payment, Plan, Subscription
from myapp.billing.operations.plans import PLAN
from myapp.billing.operations.provider import SETTINGS
from myapp.billing.permissions import MANAGE, PII, READ_ALL
from myapp.billing.presenting import path_for, payment_summary, person, subscription_summary
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Event, Link, plain_subject
from myapp.core.db import db


# The log names who acted, who is often the payer. So an entry shows only to those who may know.
def _payment_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    return {
        payment.id: Link(payment.description, path_for(actor, payment))
        for payment in db.session.scalars(select(Payment).where(Payment.id.in_(ids)))
        if sees_person(actor, payment)
    }


def _subscription_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    return {
        subscription.id: Link(subscription.plan.name, path_for(actor, subscription))
        for subscription in db.session.scalars(select(Subscription).where(Subscription.id.in_(ids)))
        if sees_person(actor, subscription)
    }


def _plan_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    plans = db.session.scalars(select(Plan).where(Plan.id.in_(ids))) if actor.can(MANAGE) else ()
    return {plan.id: Link(plan.name, f"/admin/billing/plans/{plan.id}") for plan in plans}


def _settings_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    allowed = "billing" in ids and actor.can(MANAGE)
    return {"billing": Link("Billing settings", "/admin/billing/settings")} if allowed else {}


def _payload(actor: Actor, entry: Entry) -> dict[str, Any] | None:
    """The owner's own get no exception, since others can see that the automation ran."""
    if not actor.can(READ_ALL):
        return None
    row: Payment | Subscription
    if entry.subject_type == PAYMENT:
        row = db.session.get_one(Payment, entry.subject_id)
        payload = {PAYMENT: payment_summary(actor, row).model_dump()}
    else:
        row = db.session.get_one(Subscription, entry.subject_id)
        payload = {SUBSCRIPTION: subscription_summary(actor, row).model_dump()}
    if not sees_person_as_staff(actor, row):
        return {**payload, "notice": _WITHHELD}
    activity.note_personal_read(actor, entry.subject_type, row.id)
    return {**payload, "person": person(row.user).model_dump()}


_WITHHELD = f"Whose it is was left out. {PII} shows it; for a ticket, with events:pii too."
_PERSON = {"person": f"Whose it is: id, name and email. It needs {PII}."}
_PAYMENT = {
    PAYMENT: "id, description, amount, refunded, refundPending, currency, status, method, purpose, url."
}
_SUBSCRIPTION = {
    SUBSCRIPTION: "id, plan, status, price, currency, interval, currentPeriodEnd, url."
}

billing.subject_types += [
    plain_subject(PAYMENT, _payment_links, shows_who=sees_every_payer),
    plain_subject(SUBSCRIPTION, _subscription_links, shows_who=sees_people),
    plain_subject(PLAN, _plan_links),
    plain_subject(SETTINGS, _settings_links),
]
billing.events += [
    Event(
        name, label, (_PAYMENT if name.startswith(PAYMENT) else _SUBSCRIPTION) | _PERSON, _payload
    )
    for name, label in (
        ("payment.received", "A payment arrives"),
        ("payment.refund_due", "A payment is due for a refund"),
        ("payment.refunded", "A payment is refunded, in part or in full"),
        ("payment.over_refunded", "A payment's refunds exceed it"),
        ("subscription.started", "A subscription starts"),
        ("subscription.renewed", "A subscription renews"),
        ("subscription.past_due", "A subscription is past due"),
        ("subscription.lapsed", "A subscription lapses"),
        ("subscription.cancelled", "A cancelled subscription ends"),
    )
]
