"""What a member sees of their own."""

from sqlalchemy import Select, select

from myapp.billing.area import billing
from myapp.billing.models import Payment, Subscription
from myapp.billing.periods import catch_up
from myapp.billing.permissions import READ_OWN_PAYMENTS, READ_OWN_SUBSCRIPTIONS
from myapp.billing.presenting import payment_summary, subscription_summary
from myapp.billing.schemas import PaymentSummary, SubscriptionSummary
from myapp.core.actor import Actor
from myapp.core.db.paging import count, paginate
from myapp.core.guards import requires
from myapp.core.schemas import Page, PageArguments


@requires(READ_OWN_PAYMENTS)
def own_payments(actor: Actor) -> Select[Payment]:
    return select(Payment).filter_by(user_id=actor.me)


@requires(READ_OWN_SUBSCRIPTIONS)
def own_subscriptions(actor: Actor) -> Select[Subscription]:
    catch_up()
    return select(Subscription).filter_by(user_id=actor.me)


@billing.tool("my-payments", label="List your payments")
@requires(READ_OWN_PAYMENTS)
def my_payments(actor: Actor, args: PageArguments) -> Page[PaymentSummary]:
    """List your own payments, newest first, with what was refunded of each. Amounts are in major
    units beside their currency (52.2 USD, 500 JPY)."""
    query = own_payments(actor)
    page = paginate(query, args, Payment.id)
    items = [payment_summary(actor, payment) for payment in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=count(query))


@billing.tool("my-subscriptions", label="List your subscriptions")
@requires(READ_OWN_SUBSCRIPTIONS)
def my_subscriptions(actor: Actor, args: PageArguments) -> Page[SubscriptionSummary]:
    """List your own subscriptions, newest first, with their status and when the period ends.
    Prices are in major units beside their currency (52.2 USD, 500 JPY)."""
    query = own_subscriptions(actor)
    page = paginate(query, args, Subscription.id)
    items = [subscription_summary(actor, subscription) for subscription in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=count(query))
