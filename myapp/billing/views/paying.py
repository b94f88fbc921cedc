"""For pages on which someone is asked to pay."""

from flask import Response, make_response, render_template

from myapp.billing.notices import INSTRUCTIONS
from myapp.billing.provider.connection import takes_cards
from myapp.core.web.security import POLICY_ALLOWING_OUTSIDE_REDIRECT


def render_paying_page(template: str, **context: object) -> Response:
    """Its form may end at Stripe Checkout, whose address depends on the Stripe account."""
    context.setdefault("instructions", INSTRUCTIONS.get())
    page = render_template(template, takes_cards=takes_cards, **context)
    response = make_response(page)
    response.headers["Content-Security-Policy"] = POLICY_ALLOWING_OUTSIDE_REDIRECT
    return response
