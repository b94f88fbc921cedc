import pytest

from tests.support.selling import (
    PAID,
    make_event,
    make_plan,
    mine,
    pay_in_cash,
    press,
    register,
    subscribe,
)
from tests.support.smtp import mail_server

pytestmark = pytest.mark.one_database


def test_no_job_is_queued_without_a_mail_server(ws):
    register(ws, ws.member, make_event(ws))
    assert ws.run_jobs() == 0


def test_a_holder_is_told_how_to_pay_and_then_gets_the_ticket(ws, advance_clock):
    press(ws, ws.admin, "/admin/billing/settings", text="Account 12 3456")
    with mail_server(ws.settings) as mailbox:
        ticket_id = register(ws, ws.member, make_event(ws, PAID))
        ws.run_jobs()
        pay_in_cash(ws, ticket_id)
        mailbox.replies.append("451 Try later")
        ws.run_jobs()
        advance_clock(minutes=1)
        ws.run_jobs()
    held, confirmed = mailbox.messages
    assert mailbox.recipients == [[ws.member.email]] * 2
    assert "Pay $52.20 by" in held.get_content() and "Account 12 3456" in held.get_content()
    assert confirmed["Subject"] == "Your ticket for Tasting"
    assert mine(ws, ws.member, "tickets")[0]["code"] in confirmed.get_content()


def test_a_subscriber_is_told_when_payment_is_due(ws, advance_clock):
    path = f"/admin/billing/subscriptions/{subscribe(ws, ws.member, make_plan(ws))}"
    press(ws, ws.admin, path, method="cash")
    advance_clock(days=32)
    with mail_server(ws.settings) as mailbox:
        mine(ws, ws.member, "subscriptions")
        ws.run_jobs()
    assert [sent["Subject"] for sent in mailbox.messages] == [
        "Your subscription to Club is due for payment"
    ]
