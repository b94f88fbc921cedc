"""Webhooks as GitHub, Stripe and Slack send them, and replies."""

import hmac
import json
import time
from urllib.parse import urlencode

import pytest
import stripe

from myapp.automations.operations.automations import new_webhook_secret
from myapp.core.errors import Invalid
from myapp.core.util import clock
from tests.support.deals import titles
from tests.support.graphs import MANUAL, create, node, save, stored_runs

pytestmark = pytest.mark.usefixtures("models")

SECRET = "It's a Secret to Everybody"


def hook(ws, *steps, **config):
    """A function that posts to a webhook which is on."""
    automation = save(ws, node("start", "trigger.webhook", **config), *steps, enabled=True)
    address = f"/automation/hooks/{automation}"
    if "signature" in config:
        page = f"/automation/{automation}/webhook"
        assert ws.web(ws.member).post(page, data={"secret": "x" * 20}).status_code == 403
        saved = ws.web(ws.admin).post(page, data={"secret": SECRET}, follow_redirects=True)
        assert ("never shown again" in saved.text, "Everybody" in saved.text) == (True, False)
    else:
        with ws.acting_as(ws.admin) as actor:
            address += f"/{new_webhook_secret(actor, automation)}"
    return lambda body, headers=None: ws.app.test_client().post(address, data=body, headers=headers)


def test_github_with_the_example_from_its_docs(ws):
    post = hook(ws, signature="github", headers=["X-GitHub-Event"])
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": "push", "X-GitHub-Delivery": "1"}
    assert post("Hello, World?", headers).status_code == post("Hello, World!").status_code == 401
    first, again = (post("Hello, World!", headers) for _ in range(2))
    assert (first.status_code, first.json) == (202, again.json)
    post("Hello, World!", headers | {"X-GitHub-Delivery": "2"})
    assert [run.payload["headers"] for run in stored_runs(ws)] == [{"x-github-event": "push"}] * 2


def test_json_that_a_signed_sender_wraps_in_a_form_is_read(ws):
    body = urlencode({"payload": '{"action": "opened"}'})
    headers = {
        "X-Hub-Signature-256": "sha256="
        + hmac.new(SECRET.encode(), body.encode(), "sha256").hexdigest(),
        "Content-Type": "application/x-www-form-urlencoded",
    }
    hook(ws, signature="github")(body, headers)
    assert stored_runs(ws)[0].payload["body"] == {"action": "opened"}


def test_stripe_as_its_library_signs(ws):
    post, body = hook(ws, signature="stripe"), '{"id": "evt_1"}'

    def status(secret, age):
        header = stripe.WebhookSignature.generate_signature_header(
            body, secret, int(time.time()) - age
        )
        return post(body, {"Stripe-Signature": header}).status_code

    assert [status("other", 0), status(SECRET, 400), status(SECRET, 0), status(SECRET, 9)] == [
        401,
        401,
        202,
        202,
    ]
    assert len(stored_runs(ws)) == 1


def test_slack_gets_its_challenge_back_and_retries_run_once(ws):
    post = hook(ws, signature="slack")

    def send(age=0, **fields):
        body, sent_at = json.dumps({"token": "old", **fields}), int(clock.now().timestamp()) - age
        digest = hmac.new(SECRET.encode(), f"v0:{sent_at}:{body}".encode(), "sha256").hexdigest()
        return post(
            body, {"X-Slack-Request-Timestamp": str(sent_at), "X-Slack-Signature": f"v0={digest}"}
        )

    assert send(type="url_verification", challenge="abc").json == {"challenge": "abc"}
    assert [send(age, event_id="Ev1").status_code for age in (400, 60, 0)] == [401, 200, 200]
    assert [run.payload["body"] for run in stored_runs(ws)] == [{"event_id": "Ev1"}]


def test_a_reply_is_the_answer_also_to_a_repeat(ws):
    reply = node("reply", "reply", status=201, body={"made": "{{ steps.make.id }}"})
    post = hook(ws, create("make", title="{{ trigger.body.title }}"), reply)
    first, again = (post('{"title": "A"}', {"Idempotency-Key": "k"}) for _ in range(2))
    assert (first.status_code, first.json["made"][:4], again.json) == (201, "rec_", first.json)
    failed = post("{}")
    assert (failed.status_code, list(failed.json), titles(ws, ws.admin, "tasks")) == (
        500,
        ["runId"],
        ["A"],
    )
    echo = hook(ws, node("reply", "reply", body="{{ trigger.body }}"))("<script>")
    assert (echo.text, echo.mimetype) == ("<script>", "text/plain")


def test_a_credential_is_never_kept_and_only_a_webhook_is_answered(ws):
    for header in ("Authorization", "cookie", "X-Api-Key", "X-Gitlab-Token"):
        with pytest.raises(Invalid, match="credential"):
            hook(ws, headers=[header])
    with pytest.raises(Invalid, match="webhook trigger"):
        save(ws, MANUAL, node("reply", "reply"))
