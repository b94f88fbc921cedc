"""The ledger, for staff."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Select, func, select
from sqlalchemy.orm import joinedload

from myapp.accounts.models import User
from myapp.billing import ledger
from myapp.billing.access import access_payment, sees_person
from myapp.billing.inputs import minor_units
from myapp.billing.models import STRIPE, Order, Payment, Refund
from myapp.billing.permissions import MANAGE
from myapp.billing.provider.amounts import to_stripe
from myapp.billing.provider.connection import is_connected
from myapp.billing.provider.refunds import refund_through_stripe
from myapp.billing.schemas import ListPayments, NewPayment, NewRefund
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.paging import Slice, count, every_row, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.util import clock
from myapp.core.util.money import to_major
from myapp.core.util.spreadsheets import Cell

RECENT = timedelta(days=30)
LEDGER_COLUMNS = (
    "Payment",
    "Paid at",
    "Name",
    "Email",
    "Description",
    "Amount",
    "Refunded",
    "Currency",
    "Method",
    "Status",
    "Note",
)


@dataclass(frozen=True)
class Overview:
    # By currency, what arrived lately, less what was refunded of it.
    takings: dict[str, int]
    refunds_due: int


def _with_payers() -> Select[Payment]:
    return select(Payment).options(joinedload(Payment.user, innerjoin=True))


@requires(MANAGE)
def list_payments(actor: Actor, args: ListPayments) -> Slice[Payment]:
    query = _with_payers()
    return paginate(
        query.filter_by(refund_due=True) if args.refund_due else query, args, Payment.id
    )


@requires(MANAGE)
def overview(actor: Actor) -> Overview:
    sums = (
        select(
            Payment.currency, func.sum(Payment.amount - Payment.refunded - Payment.refund_pending)
        )
        .where(Payment.created_at > clock.now() - RECENT)
        .group_by(Payment.currency)
        .order_by(Payment.currency)
    )
    takings = {currency: int(total) for currency, total in db.session.execute(sums)}
    return Overview(takings, count(select(Payment).filter_by(refund_due=True)))


@requires(MANAGE)
def ledger_rows(actor: Actor) -> Iterator[list[Cell]]:
    """Every payment, oldest first, in the order of `LEDGER_COLUMNS`."""
    for payment in every_row(_with_payers(), Payment.id):
        named = sees_person(actor, payment)
        yield [
            payment.id,
            payment.created_at.replace(microsecond=0),
            payment.user.name if named else None,
            payment.user.email if named else None,
            payment.description,
            to_major(payment.amount, payment.currency),
            to_major(payment.refunded, payment.currency),
            payment.currency,
            payment.method,
            payment.status,
            payment.note if named else None,
        ]


def active_user(user_id: str) -> User:
    user = db.session.get(User, user_id)
    if user is None or not user.active:
        raise Invalid.at("userId", "Choose someone in this workspace.")
    return user


@requires(MANAGE)
@transaction()
def record_payment(actor: Actor, args: NewPayment) -> Payment:
    """Enter money for something that is neither a ticket nor a subscription."""
    amount = minor_units(actor, args.amount, args.currency, "amount")
    if not amount:
        raise Invalid.at("amount", "This must be more than zero.")
    ledger.lock_ledger()
    payer = active_user(args.user_id)
    order = Order(payer.id, "other", None, args.description, amount, args.currency)
    return ledger.payment_with_key(args.key) or ledger.enter_payment(
        actor, order, key=args.key, method=args.method, note=args.note
    )


@requires(MANAGE)
@transaction()
def refund_payment(actor: Actor, payment_id: str, args: NewRefund) -> None:
    ledger.lock_ledger()
    payment = access_payment(actor, payment_id)
    if db.session.scalar(select(Refund.id).filter_by(key=args.key)):
        return
    amount = minor_units(actor, args.amount, payment.currency, "amount")
    if not 0 < amount <= payment.refundable:
        left = actor.formats.money(payment.refundable, payment.currency)
        raise Invalid.at("amount", f"This must be more than zero, and at most the {left} left.")
    if args.method != STRIPE:
        refund = ledger.add_refund(
            payment, amount, key=args.key, method=args.method, note=args.note
        )
        ledger.settle_refund(actor, refund, "succeeded")
        return
    if not refundable_by_card(payment):
        raise Invalid.at("method", "Stripe can refund only what was paid through it.")
    try:
        to_stripe(amount, payment.currency)
    except ValueError as error:
        raise Invalid.at("amount", str(error)) from None
    refund_through_stripe(actor, payment, amount, key=args.key, note=args.note)


def refundable_by_card(payment: Payment) -> bool:
    return payment.stripe_intent is not None and is_connected()


@requires(MANAGE)
@transaction()
def keep_payment(actor: Actor, payment_id: str) -> None:
    """Decide that what is left of a payment is not to be refunded."""
    ledger.lock_ledger()
    ledger.set_refund_due(actor, access_payment(actor, payment_id), False)
