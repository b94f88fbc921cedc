"""How the workspace gets paid, and the address that Stripe calls."""

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from myapp.billing.area import billing
from myapp.billing.forms import InstructionsForm, StripeForm
from myapp.billing.notices import INSTRUCTIONS
from myapp.billing.operations import provider
from myapp.billing.permissions import MANAGE
from myapp.billing.provider.connection import MODE
from myapp.billing.schemas import Instructions, StripeKeys
from myapp.core.actor import Actor
from myapp.core.guards import checks_own_credentials, requires
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response
from myapp.core.web.session import csrf
from myapp.core.web.urls import absolute_url

WEBHOOK_PATH = "/billing/stripe/webhook"


@billing.route("/admin/billing/settings", methods=["GET", "POST"])
@requires(MANAGE)
def settings(actor: Actor) -> ResponseReturnValue:
    keys = StripeForm()
    instructions = InstructionsForm(text=INSTRUCTIONS.get())
    form = instructions if "text" in request.form else keys
    if form.validate_on_submit():
        with form.showing_refusals():
            if form is keys:
                provider.connect_stripe(actor, form.parsed(StripeKeys))
            else:
                provider.set_instructions(actor, form.parsed(Instructions))
            flash("Saved.")
            return redirect(url_for(".settings"))
    return form.render(
        "billing/settings.html",
        keys=keys,
        instructions=instructions,
        mode=MODE.get(),
        webhook_url=absolute_url(WEBHOOK_PATH),
        webhook_events=provider.WEBHOOK_EVENTS,
    )


@billing.post("/admin/billing/settings/disconnect")
@requires(MANAGE)
def disconnect_stripe(actor: Actor) -> ResponseReturnValue:
    with flashing_refusals():
        provider.disconnect_stripe(actor)
        flash("Stripe is disconnected.")
    return redirect(url_for(".settings"))


@checks_own_credentials
def stripe_webhook() -> ResponseReturnValue:
    provider.receive_webhook(request.get_data(), request.headers.get("Stripe-Signature", ""))
    return json_response({"received": True})


billing.post(WEBHOOK_PATH)(csrf.exempt(stripe_webhook))
