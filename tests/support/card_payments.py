"""Paying by card, at the stand-in for Stripe."""

from tests.support.selling import PAID, make_event, make_plan, mine, register, subscribe


def checkout(ws, path):
    response = ws.web(ws.member).post(f"{path}/pay")
    assert response.status_code == 303
    return response.location


def ticket_checkout(ws, event=None):
    ticket_id = register(ws, ws.member, event or make_event(ws, PAID))
    return ticket_id, checkout(ws, f"/events/tickets/{ticket_id}")


def paid_ticket(ws, api):
    """The id of its payment."""
    api.pay(ticket_checkout(ws)[1])
    api.deliver(ws)
    return mine(ws, ws.member, "payments")[0]["id"]


def subscribed(ws, api):
    """Our path for it, and Stripe's object."""
    path = f"/account/subscriptions/{subscribe(ws, ws.member, make_plan(ws))}"
    api.pay(checkout(ws, path))
    return path, api.all("subscription")[0]
