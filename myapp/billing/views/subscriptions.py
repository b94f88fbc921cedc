"""Plans and everyone's subscriptions, for staff."""

from typing import get_args

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice

from myapp.billing.access import access_plan
from myapp.billing.area import billing
from myapp.billing.deactivation import live_subscriptions
from myapp.billing.forms import GrantForm, PlanForm, ReceiptForm
from myapp.billing.inputs import amount_text
from myapp.billing.models import Subscription
from myapp.billing.operations import plans, subscriptions
from myapp.billing.permissions import MANAGE
from myapp.billing.schemas import Grant, ListSubscriptions, PlanTerms, Receipt
from myapp.billing.states import SubscriptionStatus
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.web.forms import flashing_refusals


@billing.app_template_global()
def card_subscriptions(user_id: str) -> list[Subscription]:
    """For a user's page, beside Deactivate."""
    return [one for one in live_subscriptions(user_id) if one.stripe_id]


@billing.get("/admin/billing/plans")
@requires(MANAGE)
def plan_list(actor: Actor) -> ResponseReturnValue:
    return render_template("billing/plans.html", plans=plans.all_plans(actor))


@billing.route("/admin/billing/plans/new", methods=["GET", "POST"])
@billing.route("/admin/billing/plans/<plan_id>", methods=["GET", "POST"], endpoint="edit_plan")
@requires(MANAGE)
def new_plan(actor: Actor, plan_id: str | None = None) -> ResponseReturnValue:
    plan = access_plan(actor, plan_id) if plan_id else None
    form = PlanForm()
    if plan:
        stored = {field.name: getattr(plan, field.name) for field in form}
        price = amount_text(plan.price, plan.currency, actor.formats)
        form = PlanForm(data=stored | {"price": price})
    if form.validate_on_submit():
        with form.showing_refusals():
            plans.save_plan(actor, plan_id, form.parsed(PlanTerms))
            flash("Plan saved.")
            return redirect(url_for(".plan_list"))
    return form.render("billing/plan.html", plan=plan)


@billing.get("/admin/billing/subscriptions")
@requires(MANAGE)
def subscription_list(actor: Actor) -> ResponseReturnValue:
    args = ListSubscriptions.parse({name: request.args.get(name) for name in ("cursor", "status")})
    return render_template(
        "billing/subscriptions.html",
        page=subscriptions.list_subscriptions(actor, args),
        status=args.status,
        statuses=get_args(SubscriptionStatus),
    )


@billing.route("/admin/billing/subscriptions/new", methods=["GET", "POST"])
@requires(MANAGE)
def grant_subscription(actor: Actor) -> ResponseReturnValue:
    form = GrantForm()
    form.plan_id.choices = [SelectChoice(plan.id, plan.name) for plan in plans.all_plans(actor)]
    if form.validate_on_submit():
        with form.showing_refusals():
            granted = subscriptions.grant(actor, form.parsed(Grant))
            return redirect(url_for(".subscription", subscription_id=granted.id))
    return form.render("billing/grant.html")


@billing.route("/admin/billing/subscriptions/<subscription_id>", methods=["GET", "POST"])
@requires(MANAGE)
def subscription(actor: Actor, subscription_id: str) -> ResponseReturnValue:
    form = ReceiptForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            subscriptions.record_period_paid(actor, subscription_id, form.parsed(Receipt))
            flash("Payment recorded.")
            return redirect(url_for(".subscription", subscription_id=subscription_id))
    shown, payments = subscriptions.subscription_with_payments(actor, subscription_id)
    return form.render(
        "billing/subscription.html",
        subscription=shown,
        payments=payments,
        is_paid_by_hand=subscriptions.is_paid_by_hand(shown),
    )


@billing.post("/admin/billing/subscriptions/<subscription_id>/end")
@requires(MANAGE)
def end_subscription(actor: Actor, subscription_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        subscriptions.end_now(actor, subscription_id)
    return redirect(url_for(".subscription", subscription_id=subscription_id))
