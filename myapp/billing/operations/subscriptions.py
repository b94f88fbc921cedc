from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from myapp.billing import cancelling, ledger, periods
from myapp.billing.access import access_plan, access_subscription
from myapp.billing.models import SUBSCRIPTION, Payment, Plan, Subscription
from myapp.billing.operations.payments import active_user
from myapp.billing.permissions import MANAGE, SUBSCRIBE
from myapp.billing.presenting import OWN_SUBSCRIPTIONS_PATH
from myapp.billing.provider.checkout import checkout_url, close_checkouts
from myapp.billing.provider.connection import UnknownToStripe
from myapp.billing.schemas import Grant, ListSubscriptions, Receipt
from myapp.billing.states import LIVE
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import SomeOf, requires
from myapp.core.util import clock
from myapp.data.parsing.moments import instant

SUBSCRIBER_OR_STAFF = SomeOf(SUBSCRIBE, MANAGE)


@requires(MANAGE)
def list_subscriptions(actor: Actor, args: ListSubscriptions) -> Slice[Subscription]:
    periods.catch_up()
    query = select(Subscription).options(joinedload(Subscription.user, innerjoin=True))
    if args.status:
        query = query.filter_by(status=args.status)
    return paginate(query, args, Subscription.id)


@requires(MANAGE)
def subscription_with_payments(
    actor: Actor, subscription_id: str
) -> tuple[Subscription, Sequence[Payment]]:
    periods.catch_up()
    subscription = access_subscription(actor, subscription_id)
    paid = select(Payment).filter_by(purpose_id=subscription.id).order_by(Payment.id.desc())
    return subscription, db.session.scalars(paid).all()


@requires(SUBSCRIBE)
@transaction()
def subscribe(actor: Actor, plan_id: str) -> Subscription:
    """A free plan starts at once, and another when it is paid. Asking twice changes nothing."""
    _lock_at_present()
    plan = access_plan(actor, plan_id)
    if subscription := _live_subscription(actor.me, plan.id):
        return subscription
    subscription = _create(actor, actor.me, plan, plan.price)
    if not plan.price:
        periods.add_period(actor, subscription)
    return subscription


@requires(SUBSCRIBE)
def pay_by_card(actor: Actor, subscription_id: str) -> str:
    """Where to pay. From then on Stripe renews the subscription."""
    periods.catch_up()
    subscription = access_subscription(actor, subscription_id)
    if subscription.user_id != actor.me or not subscription.awaits_payment:
        raise Conflict("You have nothing to pay for this subscription.")
    return checkout_url(subscription.order, OWN_SUBSCRIPTIONS_PATH, interval=subscription.interval)


@requires(MANAGE)
@transaction()
def grant(actor: Actor, args: Grant) -> Subscription:
    """Free for good, or free until a day, after which it is due like any other."""
    _lock_at_present()
    user, plan = active_user(args.user_id), access_plan(actor, args.plan_id)
    if _live_subscription(user.id, plan.id):
        raise Invalid.at("planId", f"{user.name} already has a subscription to this plan.")
    if not args.free_until:
        subscription = _create(actor, user.id, plan, 0)
        periods.add_period(actor, subscription)
        return subscription
    until = instant(args.free_until, actor.timezone, "freeUntil", end_of_day=True)
    if until <= clock.now():
        raise Invalid.at("freeUntil", "This day has passed.")
    subscription = _create(actor, user.id, plan, plan.price)
    periods.change(actor, subscription, status="active", anchor=until, period_end=until)
    return subscription


@requires(MANAGE)
@transaction()
def record_period_paid(actor: Actor, subscription_id: str, args: Receipt) -> None:
    """Enter the price of one period, which starts or extends the subscription."""
    _lock_at_present()
    subscription = access_subscription(actor, subscription_id)
    if ledger.payment_with_key(args.key):
        return
    if not is_paid_by_hand(subscription):
        raise Conflict("This subscription is free, cancelled or paid through Stripe.")
    if _live_subscription(subscription.user_id, subscription.plan_id) not in (None, subscription):
        raise Conflict("They have subscribed to this plan again. Record the payment there.")
    ledger.enter_payment(
        actor, subscription.order, key=args.key, method=args.method, note=args.note
    )
    periods.add_period(actor, subscription)
    close_checkouts(subscription.id)


def is_paid_by_hand(subscription: Subscription) -> bool:
    is_over = subscription.status == "cancelled"
    return bool(subscription.price) and subscription.stripe_id is None and not is_over


@requires(SUBSCRIBER_OR_STAFF)
def cancel(actor: Actor, subscription_id: str) -> None:
    """A period that is paid for runs to its end. Otherwise the subscription ends now."""
    periods.catch_up()
    subscription = access_subscription(actor, subscription_id)
    _check_not_overruling_staff(actor, subscription)
    cancelling.stop(actor, subscription, by_staff=subscription.user_id != actor.user_id)


@requires(SUBSCRIBER_OR_STAFF)
def resume(actor: Actor, subscription_id: str) -> None:
    """Take a cancellation back before the period ends."""
    periods.catch_up()
    subscription = access_subscription(actor, subscription_id)
    _check_not_overruling_staff(actor, subscription)
    cancelling.set_renewal(actor, subscription, True, by_staff=False)


def _check_not_overruling_staff(actor: Actor, subscription: Subscription) -> None:
    is_running = subscription.status == "active"
    if is_running and subscription.cancelled_by_staff and not actor.can(MANAGE):
        raise Conflict("Staff have cancelled this subscription. Ask them to keep it going.")


@requires(MANAGE)
def end_now(actor: Actor, subscription_id: str) -> None:
    """End it at once. Nothing is refunded."""
    subscription = access_subscription(actor, subscription_id)
    try:
        cancelling.end(actor, subscription)
    except UnknownToStripe:  # As when it began with a test key, and the key is now a live one.
        with transaction():
            ledger.lock_ledger()
            periods.change(actor, subscription, status="cancelled")


def _lock_at_present() -> None:
    ledger.lock_ledger()
    periods.catch_up()


def _live_subscription(user_id: str, plan_id: str) -> Subscription | None:
    same = select(Subscription).filter_by(user_id=user_id, plan_id=plan_id)
    return db.session.scalar(same.where(Subscription.status.in_(LIVE)))


def _create(actor: Actor, user_id: str, plan: Plan, price: int) -> Subscription:
    subscription = Subscription(
        user_id=user_id,
        plan=plan,
        price=price,
        currency=plan.currency,
        interval=plan.interval,
        status="pending",
    )
    db.session.add(subscription)
    db.session.flush()
    after = periods.state_of(subscription)
    activity.record(
        actor, Entry("subscription.created", SUBSCRIPTION, subscription.id, after=after)
    )
    return subscription
