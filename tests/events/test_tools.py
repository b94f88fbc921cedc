from decimal import Decimal

import pytest
from sqlalchemy import select

from myapp.accounts.actors import actor_for
from myapp.accounts.models import User
from myapp.core.area import Area
from myapp.core.audit.previews import preview
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound
from myapp.core.registry import registry
from myapp.events.models import TicketType
from tests.support.mcp import Mcp, Refused, expose
from tests.support.selling import FREE, PAID, make_event, register

MEMBER_TOOLS = {"list-events", "get-event", "my-tickets"}
STAFF_TOOLS = {
    "list-all-events",
    "get-event-definition",
    "create-event",
    "update-event",
    "update-ticket-type",
    "list-attendees",
}


def tools_of(ws, user, *scopes):
    return set(Mcp(ws.with_token(user, *scopes)).tool_names()) & (MEMBER_TOOLS | STAFF_TOOLS)


def test_tools_appear_once_exposed_and_by_scope(ws):
    assert tools_of(ws, ws.admin) == set()
    expose(ws, "events")
    assert tools_of(ws, ws.admin, "events:manage") == STAFF_TOOLS
    assert tools_of(ws, ws.admin, "tickets:read") == MEMBER_TOOLS
    assert tools_of(ws, ws.viewer) == MEMBER_TOOLS
    assert tools_of(ws, ws.member, "events:manage", "events:pii") == set()


@pytest.mark.one_database
def test_the_gate_is_asked_on_every_listing_call_and_staff_page(new_workspace):
    host, allowed = Area("host", __name__, title="Host"), [True]
    host.gate("events:authorize")(lambda actor: allowed[0])
    ws = new_workspace(plugins=[host])
    expose(ws, "events")
    event = make_event(ws)
    client, page = Mcp(ws.with_token(ws.admin)), f"/events/manage/{event['id']}/attendees"
    assert client.call("list-attendees", {"eventId": event["id"]})["total"] == 0
    assert ws.web(ws.admin).get(page).status_code == 200

    allowed[0] = False
    assert tools_of(ws, ws.admin) == MEMBER_TOOLS
    with pytest.raises(Refused):
        client.call("list-attendees", {"eventId": event["id"]})
    assert ws.web(ws.admin).get(page).status_code == 403
    assert ws.web(ws.admin).get(page + ".csv").status_code == 403


def test_members_see_only_published_events(ws):
    for status in ("draft", "published", "archived"):
        make_event(ws, slug=status, status=status)
    listed = ws.call(ws.member, "list-events")
    assert ([event["slug"] for event in listed["items"]], listed["total"]) == (["published"], 1)
    assert ws.call(ws.admin, "list-all-events")["total"] == 3
    assert ws.call(ws.admin, "list-all-events", {"status": "draft"})["total"] == 1
    for hidden in ("draft", "archived"):
        with pytest.raises(NotFound):
            ws.call(ws.member, "get-event", {"slug": hidden})
        for path in (f"/events/{hidden}", f"/events/{hidden}/calendar.ics"):
            assert ws.web(ws.member).get(path).status_code == 404
    with pytest.raises(Forbidden):
        ws.call(ws.member, "list-all-events")


def test_upcoming_events_are_paged_soonest_first(ws):
    for year in (2093, 2001, 2091, 2092):
        make_event(ws, slug=f"y{year}", startsAt=f"{year}-01-01")
    first = ws.call(ws.member, "list-events", {"when": "upcoming", "limit": 2})
    rest = ws.call(ws.member, "list-events", {"when": "upcoming", "cursor": first["nextCursor"]})
    assert [event["slug"] for event in first["items"] + rest["items"]] == [
        "y2091",
        "y2092",
        "y2093",
    ]
    assert (first["total"], rest["nextCursor"]) == (3, None)
    assert ws.call(ws.member, "list-events", {"when": "past"})["total"] == 1


def test_prices_are_stored_in_minor_units_and_come_back_as_sent(ws):
    prices = [(52.2, "USD"), (500, "JPY"), (1.234, "KWD"), ("1.234,50", "eur"), (0, None)]
    specs = [{"key": f"k{n}", "price": p, "currency": c} for n, (p, c) in enumerate(prices)]
    event = make_event(ws, *specs)
    assert [kind["price"] for kind in event["ticketTypes"]] == [52.2, 500, 1.234, 1234.5, 0]
    with ws.context():
        stored = db.session.scalars(select(TicketType.price).order_by(TicketType.key)).all()
    assert stored == [5220, 500, 1234, 123450, 0]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("terms", "argument"),
    [
        ({"price": 1.005}, "price"),
        ({"price": Decimal("52.200000000000000001")}, "price"),
        ({"price": 0.5, "currency": "JPY"}, "price"),
        ({"price": -1}, "price"),
        ({"price": 1e300}, "price"),
        ({"price": "NaN"}, "price"),
        ({"price": True}, "price"),
        ({"currency": "ZZZ"}, "currency"),
        ({"currency": None}, "currency"),
        ({"capacity": -1}, "capacity"),
        ({"key": "free"}, "key"),
        ({"salesStartAt": "2099-02-01", "salesEndAt": "2099-01-01"}, "salesEndAt"),
    ],
)
def test_a_bad_ticket_type_is_named_and_nothing_is_created(ws, terms, argument):
    with pytest.raises(Invalid) as refusal:
        make_event(ws, FREE, PAID | terms)
    assert list(refusal.value.fields) == [f"ticketTypes.1.{argument}"]
    assert ws.call(ws.admin, "list-all-events")["total"] == 0


@pytest.mark.one_database
@pytest.mark.parametrize(
    "details",
    [
        {"slug": "tasting"},
        {"slug": "Manage"},
        {"slug": "!!"},
        {"startsAt": "03/04/2099"},
        {"startsAt": "soon"},
        {"startsAt": "0001-01-01"},
        {"endsAt": "2099-03-20"},
        {"status": "live"},
    ],
)
def test_bad_details_are_named(ws, details):
    make_event(ws)
    with pytest.raises(Invalid) as refusal:
        make_event(ws, **{"slug": "other"} | details)
    assert list(refusal.value.fields) == list(details)


def test_times_are_read_in_the_callers_zone(ws):
    with ws.context(), transaction():
        db.session.get_one(User, ws.admin.id).timezone = "Pacific/Auckland"
    event = make_event(ws, startsAt="21 March 2099 6pm", endsAt="2099-03-21")
    assert (event["startsAt"], event["endsAt"]) == ("2099-03-21T05:00:00Z", "2099-03-21T10:59:00Z")


def test_an_update_changes_only_what_is_sent(ws):
    event = make_event(ws, FREE, PAID, location="Hall", endsAt="2099-03-22")
    change = {"id": event["id"], "name": "Cupping", "endsAt": "", "status": None}
    kinds = [{"key": "paid", "capacity": None}, {"name": "Late bird"}]
    changed = ws.call(ws.admin, "update-event", change | {"ticketTypes": kinds})
    free, paid, late = changed["ticketTypes"]
    assert changed == event | {"name": "Cupping", "version": 2, "ticketTypes": [free, paid, late]}
    assert (free, paid["price"], paid["capacity"]) == (event["ticketTypes"][0], 52.2, None)
    assert (late["key"], late["price"]) == ("late-bird", 0)
    with pytest.raises(Conflict):
        ws.call(ws.admin, "update-event", {"id": event["id"], "name": "Stale", "version": 1})


def test_a_ticket_type_cannot_be_changed_from_under_its_tickets(ws):
    event = make_event(ws, PAID | {"capacity": 5, "limitPerPerson": 3})

    def update(**terms):
        return ws.call(
            ws.admin, "update-ticket-type", {"id": event["ticketTypes"][0]["id"], **terms}
        )

    with pytest.raises(Invalid, match="price in JPY"):
        update(currency="JPY")
    register(ws, ws.member, event, quantity=3)
    with pytest.raises(Invalid, match="3 seats are taken"):
        update(capacity=2)
    with pytest.raises(Invalid, match="taken in USD"):
        update(currency="EUR", price=50)
    assert update(capacity=3, price=60)["remaining"] == 0
    assert ws.call(ws.member, "my-tickets")["items"][0]["amount"] == 156.6


def test_a_confirm_card_shows_the_change_and_makes_none(ws):
    event = make_event(ws, PAID)
    register(ws, ws.member, event)
    kinds = [{"key": "paid", "price": 60}]
    arguments = {"id": event["id"], "status": "draft", "startsAt": "2099-04-01 19:00"}
    with ws.context():
        agent = actor_for(ws.admin.id, "assistant")
        card = preview(agent, registry().tool("update-event"), arguments | {"ticketTypes": kinds})
    shown = [(f.label, f.before, f.after) for change in card.changes for f in change.fields]
    assert shown == [
        ("Status", "published", "draft"),
        ("Starts at", "21 Mar 2099, 18:00", "1 Apr 2099, 19:00"),
        ("Price", "$52.20", "$60.00"),
    ]
    assert "tickets stay valid" in card.effects[0]
    assert ws.call(ws.member, "get-event", {"slug": "tasting"})["ticketTypes"][0]["price"] == 52.2


def undo(ws, row):
    with ws.acting_as(ws.admin) as admin, transaction():
        registry().subject_types[row.subject_type].undo(admin, row.entry)


def test_changes_are_undone_unless_that_would_lose_something(ws):
    event = make_event(ws, PAID)
    kinds = [{"key": "paid", "price": 1.234, "currency": "KWD", "salesEndAt": "2099-01-01"}]
    ws.call(ws.admin, "update-event", {"id": event["id"], "location": "Hall", "ticketTypes": kinds})
    for row in ws.activity("event.updated") + ws.activity("ticket_type.updated"):
        undo(ws, row)
    assert ws.call(ws.admin, "get-event-definition", {"id": event["id"]}) == event | {"version": 3}
    with pytest.raises(Conflict, match="changed again"):
        undo(ws, ws.activity("event.updated")[0])

    register(ws, ws.member, event)
    with pytest.raises(Conflict, match="has tickets"):
        undo(ws, ws.activity("event.created")[0])
    make_event(ws, slug="unused")
    undo(ws, ws.activity("ticket_type.created")[-1])
    undo(ws, ws.activity("event.created")[-1])
    assert ws.call(ws.admin, "list-all-events")["total"] == 1
