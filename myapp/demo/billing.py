"""A coffee club, with one paying subscriber and one who was granted it."""

from myapp.billing.operations import plans, provider, subscriptions
from myapp.billing.schemas import Grant, Instructions, PlanTerms, Receipt
from myapp.demo.company import Team


def seed(team: Team) -> None:
    admin = team.as_person(team.admin)
    how = "Pay at the counter, or by transfer to the sample account **00 0000 0000**."
    provider.set_instructions(admin, Instructions(text=how))
    terms = {
        "name": "Coffee club",
        "description": "Two bags of the month's roast, and first call on tastings.",
        "price": 24,
        "currency": "USD",
    }
    club = plans.save_plan(admin, None, PlanTerms.parse(terms))
    paying = subscriptions.subscribe(team.as_person(team.sales), club.id)
    subscriptions.record_period_paid(admin, paying.id, Receipt.parse({"method": "transfer"}))
    subscriptions.grant(admin, Grant(user_id=team.roaster, plan_id=club.id))
