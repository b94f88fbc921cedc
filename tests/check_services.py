"""The real providers and Stripe's test mode, with your own keys. It runs only when it is named.

LIVE_OPENAI_MODEL=… LIVE_OPENAI_KEY=… .venv/bin/pytest tests/check_services.py
"""

import os

import pytest
from sqlalchemy import select

from myapp.billing.models import Checkout
from myapp.billing.provider.checkout import close_checkouts
from myapp.billing.provider.connection import calling_stripe
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from tests.support.card_payments import checkout, ticket_checkout
from tests.support.chat import Chat, words_of
from tests.support.deals import add_record, make_model, read_record
from tests.support.selling import make_plan, subscribe

pytestmark = [
    pytest.mark.one_database,
    pytest.mark.skipif("CI" in os.environ, reason="It never runs in CI."),
]


def supplied(name):
    return os.environ.get(f"LIVE_{name}") or pytest.skip(f"LIVE_{name} is not set.")


@pytest.fixture(params=["ANTHROPIC", "OPENAI", "COMPATIBLE"])
def connected(request, ws):
    typed = {"name": supplied(f"{request.param}_MODEL")}
    if request.param == "COMPATIBLE":
        key = os.environ.get("LIVE_COMPATIBLE_KEY", "")
        typed |= {"provider": "openai", "base_url": supplied("COMPATIBLE_URL"), "key": key}
        typed["compact"] = "y"
    else:
        typed |= {"provider": request.param.lower(), "key": supplied(f"{request.param}_KEY")}
    web = ws.web(ws.admin)
    assert web.post("/admin/model/list", data=typed).json["names"]
    assert web.post("/admin/model", data=typed).status_code == 302


def test_the_model_passes_the_test_on_its_page(ws, connected):
    page = words_of(ws.web(ws.admin).post("/admin/model/test", follow_redirects=True).text)
    assert "The model works" in page


def test_the_model_reads_and_then_writes_with_a_tool_that_it_must_load(ws, connected):
    make_model(ws)
    deal = add_record(ws, name="Acme", stage="lead", amount=731)
    chat = Chat(ws, ws.admin)
    assert "731" in chat.say("What is the amount of the deal Acme?").shown
    for request in ("Add the choice paused to the field stage.", "Set Acme's stage to paused."):
        waiting = [call for call in chat.say(request).calls if call["status"] == "proposed"]
        assert not chat.confirm(*waiting).errors
    assert read_record(ws, deal)["data"]["stage"] == "paused"


def test_stripe_opens_and_closes_our_checkouts(ws):
    key = supplied("STRIPE_KEY")
    assert key.startswith(("sk_test_", "rk_test_")), "Only a key of Stripe's test mode is used."
    keys = {"secret_key": key, "webhook_secret": "whsec_unused"}
    assert ws.web(ws.admin).post("/admin/billing/settings", data=keys).status_code == 302
    ticket_checkout(ws)
    checkout(ws, f"/account/subscriptions/{subscribe(ws, ws.member, make_plan(ws))}")
    with ws.context(), transaction():
        opened = db.session.execute(select(Checkout.purpose_id, Checkout.stripe_id)).all()
        for purpose_id, _ in opened:
            close_checkouts(purpose_id)
    ws.run_jobs()
    with ws.context(), calling_stripe() as stripe:
        sessions = [stripe.v1.checkout.sessions.retrieve(stripe_id) for _, stripe_id in opened]
    assert {(one.mode, one.status) for one in sessions} == {
        ("payment", "expired"),
        ("subscription", "expired"),
    }
