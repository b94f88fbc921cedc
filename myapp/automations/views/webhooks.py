"""The address that other services post to, and the page that makes its secret."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from myapp.automations import catalog
from myapp.automations.access import access_automation
from myapp.automations.area import automations
from myapp.automations.catalog import Known
from myapp.automations.engine.deliveries import reply_nodes, reply_of, start_once
from myapp.automations.engine.senders import SENDERS, Sender
from myapp.automations.engine.starting import MAX_CHAIN
from myapp.automations.forms import SigningForm
from myapp.automations.language.values import as_text
from myapp.automations.nodes.http import CAUSED_BY_HEADER
from myapp.automations.nodes.webhook import WEBHOOK, WebhookConfig
from myapp.automations.operations.automations import new_webhook_secret, set_signing_secret
from myapp.automations.permissions import VIEW
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, Invalid, Unauthenticated
from myapp.core.guards import checks_own_credentials, requires
from myapp.core.util import codec
from myapp.core.util.crypto import decrypt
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
        automation = _admitted(automation_id, secret)
        throttle_credential(Actor("automation", credential=automation_id))
        config, body = WebhookConfig.parse(automation.trigger["config"]), _body()
        if config.signature and list(request.form) == ["payload"]:
            body = codec.parse(request.form["payload"])  # GitHub's default, and Slack's buttons.
        fields = body if isinstance(body, dict) else {}
        if config.signature == "slack":
            fields.pop("token", None)  # Slack's older credential.
            if fields.get("type") == "url_verification":
                return json_response({"challenge": fields.get("challenge")})
        payload = {"body": body, "query": request.args.to_dict()}
        if config.headers:
            names = (name.strip().lower() for name in config.headers)
            payload["headers"] = {name: request.headers.get(name) for name in names}
        codec.check_storable(payload, depth=0)  # The levels that count are the body's own.
        delivery: object = request.headers.get(config.delivery_header)
        if config.signature:
            delivery = SENDERS[config.signature].delivery_of(request.headers, fields)
        named = request.headers.get(CAUSED_BY_HEADER, "").split(",")[:MAX_CHAIN]
        with transaction():
            automation = _admitted(automation_id, secret)
            caused_by = [one for one in named if one in catalog.known()]
            run_id = start_once(automation, payload, caused_by, delivery)
    except DomainError as error:
        refusal = json_response(error.as_json(), error.status)
        refusal.headers.update(error.headers())
        return refusal
    status, reply = reply_of(run_id) if reply_nodes(automation.graph_id) else ("pending", None)
    if reply and isinstance(reply["body"], dict | list):
        return json_response(reply["body"], reply["status"])
    if reply:
        return Response(as_text(reply["body"]), reply["status"], mimetype="text/plain")
    if status == "failed":
        return json_response({"runId": run_id}, 500)
    # Slack would show any body to whoever typed its command.
    return Response() if config.signature == "slack" else json_response({"runId": run_id}, 202)


def _admitted(automation_id: str, secret: str) -> Known:
    automation = catalog.known().get(automation_id)
    if automation is None or not _is_authentic(automation, secret):
        raise Unauthenticated("There is no such webhook, or the secret or signature is wrong.")
    if not automation.enabled or automation.trigger["type"] != WEBHOOK:
        raise Conflict("This automation is switched off, or no longer takes webhooks.")
    return automation


def _is_authentic(automation: Known, secret: str) -> bool:
    if (sender := _sender_of(automation.trigger)) is None:
        return hmac.compare_digest(automation.webhook_digest or "", digest(secret))
    stored = automation.signing_secret
    return bool(stored and sender.has_signed(decrypt(stored), request.headers, request.get_data()))


def _sender_of(trigger: Mapping[str, Any]) -> Sender | None:
    return SENDERS.get(str(trigger["config"].get("signature")).strip().lower())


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
    automation = access_automation(actor, automation_id)
    sender, form = _sender_of(automation.trigger), SigningForm()
    here = url_for(".webhook", automation_id=automation_id)
    if request.method == "POST" and not sender:
        return redirect_with_secret(here, new_webhook_secret(actor, automation_id))
    if form.validate_on_submit():
        with form.showing_refusals():
            set_signing_secret(actor, automation_id, form.secret.data or "")
            flash("Saved.")
            return redirect(here)
    return form.render(
        "automations/webhook.html",
        automation=automation,
        address=absolute_url(f"/automation/hooks/{automation.id}"),
        secret=take_secret(),
        sender=sender,
    )
