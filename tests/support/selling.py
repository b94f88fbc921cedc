"""Events, tickets and plans, arranged through the pages and tools that people use."""

from html import unescape

from myapp.core.util.ids import new_secret

FREE = {"key": "free", "name": "Free", "capacity": 2}
PAID = {"key": "paid", "name": "Paid", "price": 52.2, "currency": "USD", "capacity": 1}


def make_event(ws, *ticket_types, **details):
    event = {"name": "Tasting", "startsAt": "2099-03-21T18:00Z", "status": "published"}
    kinds = {"ticketTypes": list(ticket_types or [FREE])}
    return ws.call(ws.admin, "create-event", event | kinds | details)


def try_register(ws, user, event, position=0, **form):
    data = {"ticket_type_id": event["ticketTypes"][position]["id"], "key": new_secret(), **form}
    return ws.web(user).post(f"/events/{event['slug']}", data=data)


def register(ws, user, event, position=0, **form):
    """The new ticket's id."""
    response = try_register(ws, user, event, position, **form)
    assert response.status_code == 302, response.text
    return response.location.rpartition("/")[2]


def pay_in_cash(ws, ticket_id, **form):
    data = {"method": "cash", "key": new_secret(), **form}
    return ws.web(ws.admin).post(f"/events/manage/tickets/{ticket_id}", data=data)


def refund(ws, payment_id, amount, method="cash", **form):
    data = {"amount": amount, "method": method, "key": new_secret(), **form}
    return ws.web(ws.admin).post(f"/admin/billing/payments/{payment_id}", data=data)


def remaining(ws, event):
    found = ws.call(ws.member, "get-event", {"slug": event["slug"]})
    return found["ticketTypes"][0]["remaining"]


def mine(ws, user, what):
    """The items of my-tickets, my-payments or my-subscriptions, newest first."""
    return ws.call(user, f"my-{what}")["items"]


def statuses(ws, user, what):
    return [item["status"] for item in mine(ws, user, what)]


def press(ws, user, path, **form):
    """Press a button, and return the text of the page that follows."""
    return unescape(ws.web(user).post(path, data=form, follow_redirects=True).text)


def make_plan(ws, **form):
    plan = {"name": "Club", "price": "24", "currency": "usd", "interval": "month", "offered": "y"}
    assert ws.web(ws.admin).post("/admin/billing/plans/new", data=plan | form).status_code == 302
    return ws.activity("plan.created")[-1].subject_id


def subscribe(ws, user, plan_id):
    ws.web(user).post("/account/subscriptions", data={"plan_id": plan_id})
    return mine(ws, user, "subscriptions")[0]["id"]
