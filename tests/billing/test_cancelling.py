"""Nobody's card goes on being charged without a way to stop it."""

from tests.support.card_payments import checkout, subscribed
from tests.support.graphs import inbox
from tests.support.selling import make_plan, mine, press, subscribe

OWN = "/account/subscriptions"


def deactivate(ws):
    return press(ws, ws.admin, f"/admin/users/{ws.member.id}/deactivate")


def test_a_cancellation_that_stripe_did_not_take_leaves_the_member_their_button(ws, api):
    path, remote = subscribed(ws, api)
    api.deliver(ws)
    api.is_down = True
    assert "not answering" in press(ws, ws.admin, f"{path}/cancel")
    assert "Cancel subscription" in ws.web(ws.member).get(OWN).text
    api.is_down = False
    press(ws, ws.member, f"{path}/cancel")
    assert remote["cancel_at_period_end"]


def test_renewal_that_is_switched_on_at_stripe_can_be_cancelled_again(ws, api):
    path, remote = subscribed(ws, api)
    webhooks = list(api.webhooks)
    api.deliver(ws)
    press(ws, ws.admin, f"{path}/cancel")
    assert "Staff have cancelled" in press(ws, ws.member, f"{path}/resume")
    remote["cancel_at_period_end"] = False
    api.deliver(ws, webhooks)
    assert "Cancel subscription" in ws.web(ws.member).get(OWN).text


def test_deactivating_a_user_stops_their_card_being_charged(ws, api, advance_clock):
    _, remote = subscribed(ws, api)
    api.deliver(ws)
    page = f"/admin/users/{ws.member.id}"
    assert "Deactivating cancels it" in ws.web(ws.admin).get(page).text
    api.is_down = True
    assert "Stripe has not confirmed" in deactivate(ws)
    ws.run_jobs()
    api.is_down = False
    advance_clock(minutes=5)
    ws.run_jobs()
    assert remote["cancel_at_period_end"]
    assert "is cancelled, and runs out" in ws.web(ws.admin).get(page).text
    press(ws, ws.admin, f"{page}/reactivate")
    press(ws, ws.member, f"{OWN}/{mine(ws, ws.member, 'subscriptions')[0]['id']}/resume")
    assert not remote["cancel_at_period_end"]


def test_staff_are_told_when_stripe_never_takes_that_cancellation(ws, api, advance_clock):
    subscribed(ws, api)
    api.deliver(ws)
    api.is_down = True
    deactivate(ws)
    for _ in range(13):
        ws.run_jobs()
        advance_clock(hours=1)
    assert [note.title for note in inbox(ws, ws.admin)] == ["A card is still being charged"]


def test_a_card_that_pays_after_its_user_was_deactivated_is_refunded(ws, api):
    address = checkout(ws, f"{OWN}/{subscribe(ws, ws.member, make_plan(ws))}")
    deactivate(ws)
    api.pay(address)
    api.deliver(ws)
    ws.run_jobs()
    assert api.all("subscription")[0]["status"] == "canceled"
    assert [one["amount"] for one in api.all("refund")] == [2400]
