"""A member's own payments and subscriptions."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.billing.area import billing
from myapp.billing.models import Payment, Subscription
from myapp.billing.operations import mine, plans, provider, subscriptions
from myapp.billing.permissions import READ_OWN_PAYMENTS, READ_OWN_SUBSCRIPTIONS, SUBSCRIBE
from myapp.billing.states import LIVE
from myapp.billing.views.paying import render_paying_page
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.paging import paginate
from myapp.core.errors import Conflict, Unavailable
from myapp.core.guards import in_session, requires
from myapp.core.schemas import PageArguments
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import redirect_to_next
from myapp.core.web.urls import app_path


@billing.get("/account/payments")
@requires(READ_OWN_PAYMENTS)
def own_payments(actor: Actor) -> ResponseReturnValue:
    args = PageArguments(cursor=request.args.get("cursor"))
    page = paginate(mine.own_payments(actor), args, Payment.id)
    return render_template("billing/own_payments.html", page=page)


@billing.get("/account/payments/checkouts/<checkout_id>")
@in_session
def back_from_checkout(actor: Actor, checkout_id: str) -> ResponseReturnValue:
    try:
        provider.finish_checkout(actor, checkout_id)
    except (Conflict, Unavailable):
        flash("Stripe has yet to confirm your payment. Do not pay again: it will show here.")
    return redirect(app_path(provider.own_checkout(actor, checkout_id).return_path))


@billing.get("/account/subscriptions")
@requires(READ_OWN_SUBSCRIPTIONS)
def own_subscriptions(actor: Actor) -> ResponseReturnValue:
    query = mine.own_subscriptions(actor).order_by(Subscription.id.desc())
    live = db.session.scalars(query.where(Subscription.status.in_(LIVE))).all()
    ended = db.session.scalars(query.where(Subscription.status.not_in(LIVE)).limit(10)).all()
    taken = {subscription.plan_id for subscription in live}
    return render_paying_page(
        "billing/own_subscriptions.html",
        live=live,
        ended=ended,
        plans=[plan for plan in plans.offered_plans(actor) if plan.id not in taken],
        may_subscribe=actor.can(SUBSCRIBE),
    )


@billing.post("/account/subscriptions")
@requires(SUBSCRIBE)
def subscribe(actor: Actor) -> ResponseReturnValue:
    with flashing_refusals():
        subscriptions.subscribe(actor, request.form.get("plan_id", ""))
    return redirect(url_for(".own_subscriptions"))


@billing.post("/account/subscriptions/<subscription_id>/pay")
@requires(SUBSCRIBE)
def pay_subscription(actor: Actor, subscription_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        return redirect(subscriptions.pay_by_card(actor, subscription_id), 303)
    return redirect(url_for(".own_subscriptions"))


@billing.post("/account/subscriptions/<subscription_id>/<any(cancel, resume):action>")
@requires(subscriptions.SUBSCRIBER_OR_STAFF)
def change_subscription(actor: Actor, subscription_id: str, action: str) -> ResponseReturnValue:
    with flashing_refusals():
        (subscriptions.cancel if action == "cancel" else subscriptions.resume)(
            actor, subscription_id
        )
    return redirect_to_next(url_for(".own_subscriptions"))
