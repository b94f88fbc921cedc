"""What a refund does to a ticket, and how long and in which ways a ticket can be paid."""

from datetime import timedelta

import pytest

from myapp.core.util import clock
from tests.support.card_payments import checkout, paid_ticket
from tests.support.graphs import inbox
from tests.support.selling import (
    PAID,
    make_event,
    mine,
    pay_in_cash,
    press,
    refund,
    register,
    remaining,
    statuses,
)
from tests.support.smtp import mail_server

BANK = "Account 12345"


def at_the_door(ws, action):
    ticket_id = mine(ws, ws.member, "tickets")[0]["id"]
    return press(ws, ws.admin, f"/events/manage/tickets/{ticket_id}/{action}")


def from_now(**amount):
    return (clock.now() + timedelta(**amount)).isoformat()


def test_undoing_the_check_in_of_a_refunded_ticket_cancels_it(ws):
    event = make_event(ws, PAID)
    pay_in_cash(ws, register(ws, ws.member, event))
    at_the_door(ws, "check-in")
    refund(ws, mine(ws, ws.member, "payments")[0]["id"], "52.20")
    assert "no longer admits" in at_the_door(ws, "undo-check-in")
    assert (statuses(ws, ws.member, "tickets"), remaining(ws, event)) == (["cancelled"], 1)
    assert "is cancelled" in at_the_door(ws, "check-in")


def test_the_door_is_told_of_a_refund_after_the_check_in(ws):
    event = make_event(ws, PAID)
    door, path = ws.web(ws.admin), f"/events/manage/{event['id']}/attendees"
    pay_in_cash(ws, register(ws, ws.member, event))
    at_the_door(ws, "check-in")
    assert "refunded since" not in at_the_door(ws, "check-in")
    assert "Refunded" not in door.get(path).text
    refund(ws, mine(ws, ws.member, "payments")[0]["id"], "52.20")
    assert "refunded since, and no longer admits" in at_the_door(ws, "check-in")
    assert "Refunded" in door.get(path).text
    assert door.get(f"{path}.csv").text.strip().endswith(",refunded")
    (listed,) = ws.call(ws.admin, "list-attendees", {"eventId": event["id"]})["items"]
    assert (listed["status"], listed["paymentStatus"]) == ("checked_in", "refunded")


@pytest.mark.parametrize(
    ("outcome", "payment", "ticket"),
    [
        ("succeeded", "refunded", "cancelled"),
        ("failed", "refund_due", "confirmed"),
        ("canceled", "refund_due", "confirmed"),
    ],
)
def test_a_pending_refund_is_shown_as_pending_and_its_ticket_does_not_admit(
    ws, api, outcome, payment, ticket
):
    api.refund_status = "requires_action" if outcome == "canceled" else "pending"
    refund(ws, paid_ticket(ws, api), "52.20", "stripe")
    ws.run_jobs()
    (shown,) = mine(ws, ws.member, "payments")
    assert (shown["status"], shown["refunded"], shown["refundPending"]) == (
        "refund_pending",
        0,
        52.2,
    )
    assert "is being refunded" in at_the_door(ws, "check-in")
    page = ws.web(ws.member).get(f"/events/tickets/{shown['purposeId']}").text
    assert "on its way" in page and "Show this code" not in page
    api.settle(api.all("refund")[0], outcome)
    api.deliver(ws)
    assert statuses(ws, ws.member, "payments") + statuses(ws, ws.member, "tickets") == [
        payment,
        ticket,
    ]
    assert len(ws.activity("ticket.confirmed")) == 1


def test_refunds_in_cash_and_in_the_dashboard_that_exceed_the_payment_are_flagged(ws, api):
    payment_id = paid_ticket(ws, api)
    refund(ws, payment_id, "30")
    api.refund(api.all("payment_intent")[0]["id"], 5220)
    api.deliver(ws)
    assert statuses(ws, ws.member, "payments") == ["over_refunded"]
    assert (
        "more than was paid" in ws.web(ws.admin).get(f"/admin/billing/payments/{payment_id}").text
    )
    (note,) = inbox(ws, ws.admin)
    assert ("$30.00 more" in note.message, note.count, inbox(ws, ws.member)) == (True, 1, [])


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_hold_ends_with_its_event(ws, advance_clock, is_moved):
    soon = {"startsAt": from_now(minutes=5), "endsAt": from_now(hours=1)}
    event = make_event(ws, PAID, **({} if is_moved else soon))
    ticket_id = register(ws, ws.member, event)
    if is_moved:
        ws.call(ws.admin, "update-event", {"id": event["id"], **soon})
    advance_clock(minutes=61)
    assert statuses(ws, ws.member, "tickets") == ["expired"]
    assert "since the event is over" in (
        ws.web(ws.admin).get(f"/events/manage/tickets/{ticket_id}").text
    )
    pay_in_cash(ws, ticket_id)
    assert statuses(ws, ws.member, "payments") + statuses(ws, ws.member, "tickets") == [
        "refund_due",
        "expired",
    ]
    late = {
        "email": ws.teammate.email,
        "ticket_type_id": event["ticketTypes"][0]["id"],
        "key": "k" * 20,
    }
    assert "This event is over" in press(
        ws, ws.admin, f"/events/manage/{event['id']}/attendees/new", **late
    )


@pytest.mark.parametrize(("hours", "status"), [(2, "confirmed"), (26, "expired")])
def test_an_event_with_no_end_takes_payment_at_the_door(ws, advance_clock, hours, status):
    event = make_event(ws, PAID | {"capacity": 2}, startsAt=from_now(hours=1))
    ticket_id = register(ws, ws.member, event)
    advance_clock(hours=hours)
    pay_in_cash(ws, ticket_id)
    assert statuses(ws, ws.member, "tickets") == [status]
    walk_in = {"email": ws.teammate.email, "ticket_type_id": event["ticketTypes"][0]["id"]}
    press(ws, ws.admin, f"/events/manage/{event['id']}/attendees/new", **walk_in, key="k" * 20)
    assert statuses(ws, ws.teammate, "tickets") == ["held"] * (status == "confirmed")


def test_stripes_code_for_a_failed_refund_is_shown_in_words(ws, api):
    payment_id = paid_ticket(ws, api)
    made = api.refund(api.all("payment_intent")[0]["id"], 5220)
    api.settle(made, "failed", failure_reason="expired_or_canceled_card")
    api.deliver(ws)
    page = ws.web(ws.admin).get(f"/admin/billing/payments/{payment_id}").text
    assert "Expired or canceled card." in page


@pytest.mark.parametrize(("minutes", "is_offered"), [(None, True), (30, False)])
def test_bank_details_come_only_with_time_for_a_transfer(
    ws, api, advance_clock, minutes, is_offered
):
    ws.web(ws.admin).post("/admin/billing/settings", data={"text": BANK})
    with mail_server(ws.settings) as mailbox:
        ticket_id = register(ws, ws.member, make_event(ws, PAID, holdMinutes=minutes))
        ws.run_jobs()
    page = ws.web(ws.member).get(f"/events/tickets/{ticket_id}").text
    assert "by card" in page
    assert (BANK in page, BANK in mailbox.messages[0].get_content()) == (is_offered, is_offered)
    advance_clock(days=1)
    assert statuses(ws, ws.member, "tickets") == ["held" if is_offered else "expired"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("currency", "too_small", "enough"),
    [("USD", 0.49, 0.5), ("GBP", 0.29, 0.3), ("JPY", 49, 50), ("HUF", 174, 175)],
)
def test_a_card_is_offered_only_for_a_price_that_stripe_charges(
    ws, api, currency, too_small, enough
):
    kinds = [
        {"key": f"t{n}", "price": price, "currency": currency}
        for n, price in enumerate((too_small, enough))
    ]
    event = make_event(ws, *kinds)
    small, large = (f"/events/tickets/{register(ws, ws.member, event, n)}" for n in range(2))
    assert "by card" not in ws.web(ws.member).get(small).text
    api.pay(checkout(ws, large))
    api.deliver(ws)
    (payment,) = mine(ws, ws.member, "payments")
    assert (payment["amount"], payment["status"]) == (enough, "paid"), "No tax was added."
