"""The only code that changes payments and refunds. Callers authorise, and hold `lock_ledger`."""

from dataclasses import asdict, replace

from sqlalchemy import select

from myapp.accounts.actors import host_actor
from myapp.billing.models import STRIPE, Order, Payment, Refund
from myapp.billing.notices import tell_staff
from myapp.billing.purposes import PURPOSES
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.util.money import format_money

PAYMENT = "payment"


def lock_and_reread(name: str) -> None:
    """Take a lock, and forget what was read before it."""
    db.session.flush()
    lock(name)
    db.session.expire_all()


def lock_ledger() -> None:
    """Orders all changes to money and subscriptions. Take it before any lock of a `Purpose`."""
    lock_and_reread("ledger")


def housekeeper() -> Actor:
    """Who acts when only time has passed."""
    return replace(host_actor("automation"), client="Housekeeping")


def payment_with_key(key: str) -> Payment | None:
    return db.session.scalar(select(Payment).filter_by(key=key))


def enter_payment(
    actor: Actor,
    order: Order,
    *,
    key: str,
    method: str,
    note: str = "",
    stripe_intent: str | None = None,
    wanted: bool = True,
) -> Payment:
    """Enter money that has arrived. Where it buys nothing, a refund is due."""
    payment = Payment(**asdict(order), key=key, method=method, note=note)
    payment.stripe_intent = stripe_intent
    db.session.add(payment)
    db.session.flush()
    _record(actor, "payment.received", payment, payment.amount, method)
    purpose = PURPOSES.get(order.purpose)
    if not wanted or (purpose and not purpose.deliver(actor, payment)):
        set_refund_due(actor, payment, True)
    return payment


def set_refund_due(actor: Actor, payment: Payment, due: bool) -> None:
    if payment.refund_due != due and payment.refundable > 0:
        payment.refund_due = due
        _record(actor, "payment.refund_due" if due else "payment.kept", payment, payment.refundable)


def add_refund(payment: Payment, amount: int, *, key: str, method: str, note: str = "") -> Refund:
    """A pending refund, which counts once `settle_refund` has been told its status."""
    refund = Refund(key=key, amount=amount, method=method, note=note, status="pending")
    payment.refunds.append(refund)
    db.session.flush()
    return refund


def start_stripe_refund(
    actor: Actor, payment: Payment, amount: int, *, key: str, note: str
) -> Refund:
    refund = add_refund(payment, amount, key=key, method=STRIPE, note=note)
    _record(actor, "payment.refund_started", payment, amount, STRIPE)
    settle_refund(actor, refund, "pending")
    return refund


def settle_refund(actor: Actor, refund: Refund, status: str, failure: str | None = None) -> None:
    """Give a refund its status, with all that follows for its payment and for what that bought."""
    payment, is_news = refund.payment, refund.status != status
    sums, excess = (payment.refunded, payment.refund_pending), payment.over_refunded
    if is_news:
        refund.status, refund.failure = status, failure
    _add_up(payment)
    if is_news and status == "failed":
        _record(actor, "payment.refund_failed", payment, refund.amount, refund.method)
        set_refund_due(actor, payment, True)
    elif is_news and status == "succeeded":
        _record(actor, "payment.refunded", payment, refund.amount, refund.method)
    if payment.over_refunded > excess:
        _flag_excess(actor, payment)
    purpose = PURPOSES.get(payment.purpose)
    if purpose and sums != (payment.refunded, payment.refund_pending):
        purpose.follow_refunds(actor, payment)


def _add_up(payment: Payment) -> None:
    payment.refunded, payment.refund_pending = (
        sum(each.amount for each in payment.refunds if each.status == status)
        for status in ("succeeded", "pending")
    )
    if not payment.refundable:
        payment.refund_due = False


def _flag_excess(actor: Actor, payment: Payment) -> None:
    """Stripe knows nothing of a refund in cash, so its Dashboard lets the same money go again."""
    _record(actor, "payment.over_refunded", payment, payment.over_refunded)
    excess = format_money(payment.over_refunded, payment.currency)
    message = f"The refunds of “{payment.description}” are {excess} more than was paid."
    tell_staff(payment, "Too much was refunded", message)


def _record(
    actor: Actor, action: str, payment: Payment, amount: int, method: str | None = None
) -> None:
    after = {"amount": format_money(amount, payment.currency), "method": method}
    activity.record(actor, Entry(action, PAYMENT, payment.id, after=after))
