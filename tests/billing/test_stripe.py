"""Against a stand-in on loopback, through the official library."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from myapp.billing.provider.amounts import fits_stripe, from_stripe, to_stripe
from myapp.billing.tasks import look_for_missed_webhooks
from myapp.core.db import db
from myapp.core.preferences import StoredPreference
from tests.support.card_payments import checkout, paid_ticket, subscribed, ticket_checkout
from tests.support.selling import (
    PAID,
    make_event,
    make_plan,
    mine,
    pay_in_cash,
    press,
    refund,
    register,
    remaining,
    statuses,
    subscribe,
)
from tests.support.stripe_account import WEBHOOK_PATH, WEBHOOK_SECRET, sign
from tests.support.stripe_api import SECRET_KEY

SETTINGS = "/admin/billing/settings"


@pytest.mark.parametrize(
    ("currency", "ours", "theirs"),
    [
        ("USD", 5220, 5220),
        ("JPY", 500, 500),
        ("KWD", 1230, 1230),
        ("HUF", 1045, 1045),
        ("ISK", 5, 500),
        ("UGX", 5, 500),
        ("MGA", 500, 5),
    ],
)
def test_amounts_follow_stripes_units(currency, ours, theirs):
    assert (to_stripe(ours, currency), from_stripe(theirs, currency)) == (theirs, ours)


@given(st.integers(1, 10**14), st.sampled_from(["USD", "JPY", "KWD", "ISK", "MGA", "IQD", "CLF"]))
def test_an_amount_reaches_stripe_exactly_or_not_at_all(minor, currency):
    if fits_stripe(minor, currency):
        assert from_stripe(to_stripe(minor, currency), currency) == minor
    else:
        with pytest.raises(ValueError, match="exactly"):
            to_stripe(minor, currency)


@pytest.mark.one_database
def test_keys_are_checked_encrypted_and_never_shown(ws, api):
    assert "starts with sk_test_" in press(ws, ws.admin, SETTINGS, secret_key="pk_test_public")
    refused = press(ws, ws.admin, SETTINGS, secret_key="sk_live_wrong")
    assert "does not accept" in refused and "Connected in test mode" in refused
    assert ws.web(ws.member).post(SETTINGS, data={"secret_key": SECRET_KEY}).status_code == 403
    with ws.context():
        stored = str(db.session.scalars(select(StoredPreference.value)).all())
    everything = stored + refused + str([row.after for row in ws.activity()])
    assert not any(secret in everything for secret in (SECRET_KEY, WEBHOOK_SECRET, "sk_live_wrong"))
    assert "Not connected" in press(ws, ws.admin, f"{SETTINGS}/disconnect")
    assert api.deliver(ws, ["{}"]) == [404]


@pytest.mark.one_database
def test_a_webhook_needs_a_fresh_signature_and_is_not_believed_about_money(ws, api):
    ticket_checkout(ws)
    body = json.dumps(
        {"data": {"object": api.all("checkout.session")[0] | {"payment_status": "paid"}}}
    )
    for signature in ("", "t=1,v1=é", sign(body, "whsec_other"), sign(body, at=time.time() - 600)):
        headers = {"Stripe-Signature": signature}
        assert (
            ws.app.test_client().post(WEBHOOK_PATH, data=body, headers=headers).status_code == 400
        )
    foreign = json.dumps({"data": {"object": {"object": "checkout.session", "metadata": None}}})
    assert api.deliver(ws, [body, foreign, "[]"]) == [200, 200, 200]
    assert (statuses(ws, ws.member, "tickets"), mine(ws, ws.member, "payments")) == (["held"], [])


def test_a_ticket_is_paid_once_however_often_we_hear_of_it(ws, api):
    ticket_id, url = ticket_checkout(ws, make_event(ws, PAID | {"price": 1500, "currency": "ISK"}))
    assert checkout(ws, f"/events/tickets/{ticket_id}") == url
    assert [session["amount_total"] for session in api.all("checkout.session")] == [150000]
    back = api.pay(url)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: api.deliver(ws, api.webhooks), range(4))) == [[200]] * 4
    assert ws.web(ws.teammate).get(back).status_code == 404
    assert "Show this code" in ws.web(ws.member).get(back, follow_redirects=True).text
    [payment] = mine(ws, ws.member, "payments")
    assert (payment["amount"], payment["currency"], payment["method"]) == (1500, "ISK", "stripe")


def test_an_outage_loses_neither_a_checkout_nor_a_payment(ws, api):
    path = f"/events/tickets/{register(ws, ws.member, make_event(ws, PAID))}"
    api.answers_to_lose = 3
    assert "Stripe is not answering" in press(ws, ws.member, f"{path}/pay")
    back = api.pay(checkout(ws, path))
    assert len(api.all("checkout.session")) == 1
    api.is_down = True
    assert "Do not pay again" in ws.web(ws.member).get(back, follow_redirects=True).text
    assert api.deliver(ws, api.webhooks) == [503]
    api.is_down = False
    assert api.deliver(ws) == [200]
    assert statuses(ws, ws.member, "tickets") == ["confirmed"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ({"price": 1.234, "currency": "KWD"}, "cannot be paid by card"),
        ({"price": 0.2}, "cannot be paid by card"),
    ],
)
def test_what_stripe_cannot_charge_is_left_to_staff(ws, api, terms, reason):
    ticket_id = register(ws, ws.member, make_event(ws, PAID | terms))
    assert reason in press(ws, ws.member, f"/events/tickets/{ticket_id}/pay")
    pay_in_cash(ws, ticket_id)
    assert mine(ws, ws.member, "payments")[0]["amount"] == terms["price"]


def test_an_expired_hold_closes_its_checkout(ws, api, advance_clock):
    ticket_checkout(ws, event := make_event(ws, PAID))
    assert "paying right now" in press(ws, ws.admin, f"{SETTINGS}/disconnect")
    advance_clock(minutes=31)
    assert remaining(ws, event) == 1
    ws.run_jobs()
    assert [session["status"] for session in api.all("checkout.session")] == ["expired"]


@pytest.mark.parametrize("meanwhile", ["seat taken", "cancelled", "paid in cash"])
def test_a_card_payment_that_buys_nothing_goes_back_by_itself(ws, api, advance_clock, meanwhile):
    ticket_id, url = ticket_checkout(ws, event := make_event(ws, PAID))
    if meanwhile == "seat taken":
        advance_clock(minutes=31)
        register(ws, ws.teammate, event)
    elif meanwhile == "cancelled":
        press(ws, ws.member, f"/events/tickets/{ticket_id}/cancel")
    else:
        pay_in_cash(ws, ticket_id)
    api.pay(url)
    for _ in range(2):
        api.deliver(ws)
        ws.run_jobs()
    assert [refund["amount"] for refund in api.all("refund")] == [5220]
    assert statuses(ws, ws.member, "payments")[0] == "refunded"
    expected = {"seat taken": "expired", "cancelled": "cancelled", "paid in cash": "confirmed"}
    assert statuses(ws, ws.member, "tickets") == [expected[meanwhile]]


def test_a_refund_whose_answer_is_lost_is_made_once(ws, api, advance_clock):
    payment_id = paid_ticket(ws, api)
    refund(ws, payment_id, "20", "stripe")
    api.answers_to_lose = 3
    ws.run_jobs()
    assert refund(ws, payment_id, "52.20", "stripe").status_code == 400
    advance_clock(minutes=1)
    ws.run_jobs()
    api.deliver(ws)
    assert [refund["amount"] for refund in api.all("refund")] == [2000]
    assert mine(ws, ws.member, "payments")[0]["refunded"] == 20
    assert len(ws.activity("payment.refunded")) == 1


def test_a_refund_that_fails_is_due_again(ws, api):
    payment_id, api.refund_status = paid_ticket(ws, api), "pending"
    refund(ws, payment_id, "52.20", "stripe")
    ws.run_jobs()
    api.settle(api.all("refund")[0], "failed", failure_reason="expired_or_canceled_card")
    api.deliver(ws)
    [payment] = mine(ws, ws.member, "payments")
    assert (payment["status"], payment["refunded"]) == ("refund_due", 0)
    assert (
        "Expired or canceled card."
        in ws.web(ws.admin).get(f"/admin/billing/payments/{payment_id}").text
    )


def test_a_refund_that_stripe_refuses_shows_why(ws, api):
    payment_id = paid_ticket(ws, api)
    api.refund(api.all("payment_intent")[0]["id"], 5000)
    refund(ws, payment_id, "52.20", "stripe")
    ws.run_jobs()
    [payment] = mine(ws, ws.member, "payments")
    assert (payment["status"], payment["refunded"]) == ("refund_due", 50)
    assert (
        "greater than the unrefunded"
        in ws.web(ws.admin).get(f"/admin/billing/payments/{payment_id}").text
    )


def test_refunds_from_the_dashboard_count_even_if_we_hear_of_them_first(ws, api):
    api.pay(ticket_checkout(ws)[1])
    for amount in (5000, 200, 20):
        api.refund(api.all("payment_intent")[0]["id"], amount)
    api.deliver(ws, api.webhooks[::-1])
    assert statuses(ws, ws.member, "payments") == ["refunded"]
    assert statuses(ws, ws.member, "tickets") == ["cancelled"]


@pytest.mark.parametrize("seed", range(2))
def test_a_subscriptions_webhooks_may_come_twice_and_in_any_order(ws, api, seed):
    _, remote = subscribed(ws, api)
    for paid in (True, True, False):
        api.renew(remote, paid)
    api.end(remote, "payment_failed")
    webhooks = api.webhooks * 2
    random.Random(seed).shuffle(webhooks)
    assert set(api.deliver(ws, webhooks)) == {200}
    assert statuses(ws, ws.member, "subscriptions") == ["lapsed"]
    assert [payment["amount"] for payment in mine(ws, ws.member, "payments")] == [24] * 3


def test_stripe_renews_a_subscription_until_it_is_cancelled(ws, api, advance_clock):
    path, remote = subscribed(ws, api)
    api.deliver(ws)
    assert "End them first" in press(ws, ws.admin, f"{SETTINGS}/disconnect")
    advance_clock(days=31)
    api.renew(remote)
    api.deliver(ws)
    assert "Ends on" in press(ws, ws.member, f"{path}/cancel")
    assert remote["cancel_at_period_end"]
    press(ws, ws.member, f"{path}/resume")
    api.renew(remote, paid=False)
    api.deliver(ws)
    assert "Pay the invoice at Stripe" in ws.web(ws.member).get("/account/subscriptions").text
    press(ws, ws.member, f"{path}/cancel")
    assert remote["status"] == "canceled"
    verbs = [row.action.partition(".")[2] for row in ws.activity("subscription.")]
    assert verbs == ["created", "started", "renewed", "updated", "updated", "past_due", "cancelled"]
    refund(ws, mine(ws, ws.member, "payments")[0]["id"], "24", "stripe")
    ws.run_jobs()
    assert [refund["amount"] for refund in api.all("refund")] == [2400]


def test_paying_for_a_subscription_that_was_cancelled_meanwhile_is_undone(ws, api):
    path = f"/account/subscriptions/{subscribe(ws, ws.member, make_plan(ws))}"
    url = checkout(ws, path)
    press(ws, ws.member, f"{path}/cancel")
    api.pay(url)
    api.deliver(ws)
    ws.run_jobs()
    assert [remote["status"] for remote in api.all("subscription")] == ["canceled"]
    assert statuses(ws, ws.member, "payments") == ["refunded"]
    assert statuses(ws, ws.member, "subscriptions") == ["cancelled"]


def test_a_card_subscription_that_was_undone_is_not_revived_by_a_late_webhook(
    ws, api, advance_clock
):
    subscription_id = subscribe(ws, ws.member, make_plan(ws))
    url = checkout(ws, f"/account/subscriptions/{subscription_id}")
    press(ws, ws.admin, f"/admin/billing/subscriptions/{subscription_id}", method="cash")
    api.pay(url)
    api.deliver(ws, api.webhooks[:])
    advance_clock(days=32)
    assert statuses(ws, ws.member, "subscriptions") == ["past_due"]
    api.deliver(ws)
    assert statuses(ws, ws.member, "subscriptions") == ["past_due"]


def test_what_no_webhook_told_us_is_found_by_the_worker(ws, api, advance_clock):
    def housekeeping():
        with ws.context():
            look_for_missed_webhooks()
        ws.run_jobs()

    _, remote = subscribed(ws, api)
    api.pay(ticket_checkout(ws)[1])
    advance_clock(hours=1)
    housekeeping()
    assert statuses(ws, ws.member, "subscriptions") == ["active"]
    assert statuses(ws, ws.member, "tickets") == ["confirmed"]
    advance_clock(days=31)
    api.renew(remote)
    housekeeping()
    assert statuses(ws, ws.member, "payments") == ["paid"] * 3

    api.refund_status = "pending"
    refund(ws, mine(ws, ws.member, "payments")[0]["id"], "24", "stripe")
    ws.run_jobs()
    api.settle(api.all("refund")[0], "succeeded")
    housekeeping()
    assert len(ws.activity("payment.refunded")) == 1
