"""The address that other services post to, and the page that makes its secret."""

import hmac
from contextlib import suppress
from typing import Any

from flask import Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.automations import catalog
from myapp.automations.access import access_automation
from myapp.automations.area import automations
from myapp.automations.catalog import Known
from myapp.automations.engine.starting import MAX_CHAIN, start_live
from myapp.automations.nodes.http import CAUSED_BY_HEADER
from myapp.automations.operations.automations import new_webhook_secret
from myapp.automations.permissions import VIEW
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, Invalid, Unauthenticated
from myapp.core.guards import checks_own_credentials, requires
from myapp.core.util import codec
from myapp.core.util.ids import digest
from myapp.core.web.ratelimit import throttle_credential
from myapp.core.web.responses import json_response
from myapp.core.web.session import csrf
from myapp.core.web.shown_once import redirect_with_secret, take_secret
from myapp.core.web.urls import absolute_url


@automations.post("/hooks/<automation_id>")
@automations.post("/hooks/<automation_id>/<secret>")
@csrf.exempt  # type: ignore[untyped-decorator]
@checks_own_credentials
def receive_webhook(automation_id: str, secret: str = "") -> Response:
    """The secret comes as a bearer token, or in the path from senders that cannot set a header."""
    secret = secret or (request.authorization and request.authorization.token) or ""
    try:
        _admitted(automation_id, secret)
        throttle_credential(Actor("automation", credential=automation_id))
        payload = {"body": _body(), "query": request.args.to_dict()}
        codec.check_storable(payload, depth=0)  # The levels that count are the body's own.
        named = request.headers.get(CAUSED_BY_HEADER, "").split(",")[:MAX_CHAIN]
        with transaction():
            caused_by = [one for one in named if one in catalog.known()]
            run_id = start_live(_admitted(automation_id, secret), payload, caused_by)
    except DomainError as error:
        refusal = json_response(error.as_json(), error.status)
        refusal.headers.update(error.headers())
        return refusal
    return json_response({"runId": run_id}, 202)


def _admitted(automation_id: str, secret: str) -> Known:
    automation = catalog.known().get(automation_id)
    if automation is None or not hmac.compare_digest(
        automation.webhook_digest or "", digest(secret)
    ):
        raise Unauthenticated("There is no such webhook, or the secret is wrong.")
    if not automation.enabled or automation.trigger["type"] != "trigger.webhook":
        raise Conflict("This automation is switched off, or no longer takes webhooks.")
    return automation


def _body() -> Any:
    data = request.get_data()
    if request.is_json:
        return codec.parse(data) if data else {}
    # curl calls JSON a form unless it is told otherwise.
    if data.lstrip().startswith((b"{", b"[")):
        with suppress(Invalid):
            return codec.parse(data)
    if request.form:
        return {key: all_[0] if len(all_) == 1 else all_ for key, all_ in request.form.lists()}
    return request.get_data(as_text=True) or {}


@automations.route("/<automation_id>/webhook", methods=["GET", "POST"])
@requires(VIEW)
def webhook(actor: Actor, automation_id: str) -> ResponseReturnValue:
    if request.method == "POST":
        here = url_for(".webhook", automation_id=automation_id)
        return redirect_with_secret(here, new_webhook_secret(actor, automation_id))
    automation = access_automation(actor, automation_id)
    return render_template(
        "automations/webhook.html",
        automation=automation,
        address=absolute_url(f"/automation/hooks/{automation.id}"),
        secret=take_secret(),
    )
