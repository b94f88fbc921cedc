from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from myapp.billing.access import access_plan
from myapp.billing.inputs import minor_units
from myapp.billing.models import Plan
from myapp.billing.permissions import MANAGE, READ_OWN_SUBSCRIPTIONS
from myapp.billing.schemas import PlanTerms
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.guards import requires
from myapp.core.util.money import format_money

PLAN = "plan"


@requires(READ_OWN_SUBSCRIPTIONS)
def offered_plans(actor: Actor) -> Sequence[Plan]:
    return db.session.scalars(select(Plan).filter_by(offered=True).order_by(Plan.id)).all()


@requires(MANAGE)
def all_plans(actor: Actor) -> Sequence[Plan]:
    return db.session.scalars(select(Plan).order_by(Plan.id)).all()


@requires(MANAGE)
@transaction()
def save_plan(actor: Actor, plan_id: str | None, args: PlanTerms) -> Plan:
    """Create or change a plan. Running subscriptions keep the terms that they began with."""
    plan = access_plan(actor, plan_id) if plan_id else Plan()
    before = _terms(plan) if plan_id else None
    plan.price = minor_units(actor, args.price, args.currency, "price")
    plan.name, plan.description, plan.offered = args.name, args.description, args.offered
    plan.currency, plan.interval = args.currency, args.interval
    db.session.add(plan)
    db.session.flush()
    if (after := _terms(plan)) != before:
        action = "plan.updated" if before else "plan.created"
        activity.record(actor, Entry(action, PLAN, plan.id, before, after))
    return plan


def _terms(plan: Plan) -> dict[str, Any]:
    return {
        "name": plan.name,
        "description": plan.description or None,
        "price": f"{format_money(plan.price, plan.currency)} a {plan.interval}",
        "offered": plan.offered,
    }
