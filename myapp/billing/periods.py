"""A subscription's life: it starts, renews, falls due, lapses or is cancelled."""

from datetime import datetime, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta
from sqlalchemy import and_, or_, select

from myapp.billing.ledger import housekeeper, lock_ledger
from myapp.billing.models import SUBSCRIPTION, Subscription
from myapp.billing.notices import tell_subscriber
from myapp.billing.states import SUBSCRIPTION_TRANSITIONS, check_transition
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import clock

GRACE = timedelta(days=7)
_MONTHS = {"month": 1, "year": 12}


def period_end_after(moment: datetime, anchor: datetime, interval: str) -> datetime:
    """The first end of a period, counting whole periods from `anchor`, later than `moment`."""
    step = _MONTHS[interval]
    periods = ((moment.year - anchor.year) * 12 + moment.month - anchor.month) // step
    while (end := anchor + relativedelta(months=periods * step)) <= moment:
        periods += 1
    return end


def state_of(subscription: Subscription) -> dict[str, Any]:
    """What the activity log keeps of a subscription."""
    end = subscription.period_end
    return {
        "status": subscription.status,
        "period_ends": end and f"{end:%Y-%m-%d %H:%M} UTC",
        "renews": not subscription.cancel_at_period_end,
    }


def change(actor: Actor, subscription: Subscription, **values: object) -> None:
    """The one way that a subscription changes, so each change is logged under its right name."""
    before, ended_before = state_of(subscription), subscription.period_end
    for name, value in values.items():
        setattr(subscription, name, value)
    if subscription.stripe_id is None and subscription.status != before["status"]:
        check_transition(SUBSCRIPTION_TRANSITIONS, before["status"], subscription.status)
    if not subscription.cancel_at_period_end:  # Or they could not cancel what is still charged.
        subscription.cancelled_by_staff = False
    after = state_of(subscription)
    if after == before:
        return
    if after["status"] == "active" and before["status"] == "pending":
        verb = "started"
    elif after["status"] != before["status"]:
        verb = "renewed" if after["status"] == "active" else after["status"]
    elif after["status"] == "active" and subscription.period_end != ended_before:
        verb = "renewed"
    else:
        verb = "updated"
    entry = Entry(f"subscription.{verb}", SUBSCRIPTION, subscription.id, before, after)
    activity.record(actor, entry)
    tell_subscriber(subscription, verb)


def add_period(actor: Actor, subscription: Subscription) -> None:
    """One more period: after the current one, or from now where none is running."""
    anchor, start = subscription.anchor, subscription.period_end
    if anchor is None or start is None or not subscription.is_live:
        anchor = start = clock.now()
    end = period_end_after(start, anchor, subscription.interval)
    change(actor, subscription, status="active", anchor=anchor, period_end=end)


def catch_up() -> None:
    """Apply the passing of time. Whatever reads subscriptions calls this first."""
    now = clock.now()
    due = select(Subscription).where(
        Subscription.stripe_id.is_(None),
        or_(
            and_(Subscription.status == "active", Subscription.period_end <= now),
            and_(Subscription.status == "past_due", Subscription.period_end <= now - GRACE),
        ),
    )
    while db.session.scalar(select(due.exists())):
        with transaction():
            lock_ledger()
            for subscription in db.session.scalars(due.limit(200)).all():
                _end_period(housekeeper(), subscription, now)


def _end_period(actor: Actor, subscription: Subscription, now: datetime) -> None:
    ended = subscription.period_end or now
    if subscription.cancel_at_period_end:
        change(actor, subscription, status="cancelled")
    elif not subscription.price:
        end = period_end_after(now, subscription.anchor or ended, subscription.interval)
        change(actor, subscription, period_end=end)
    else:
        change(actor, subscription, status="lapsed" if ended + GRACE <= now else "past_due")
