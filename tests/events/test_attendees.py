import csv
import io

import pytest
from sqlalchemy import select

from myapp.accounts.actors import actor_for
from myapp.accounts.models import User
from myapp.core.audit.previews import describe
from myapp.core.db import db, paging
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.core.registry import registry
from myapp.core.util import codec, spreadsheets
from tests.support.graphs import inbox, node, on, save
from tests.support.selling import FREE, PAID, make_event, mine, pay_in_cash, press, register


@pytest.fixture
def event(ws):
    return make_event(ws, PAID | {"capacity": 20}, FREE | {"capacity": 20, "limitPerPerson": 20})


@pytest.fixture
def ticket_id(ws, event):
    """Teammate's, paid."""
    ticket_id = register(ws, ws.teammate, event)
    pay_in_cash(ws, ticket_id, note="From Teammate")
    return ticket_id


@pytest.fixture
def doorkeeper(ws):
    """Runs events and the ledger, but may not know who is coming."""
    ws.set_role(
        "door",
        "events:manage",
        "tickets:read",
        "billing.manage",
        "billing:read",
        "billing:pii",
        "activity.read",
    )
    return ws.add_user("doorkeeper", ["door"])


def attendees(ws, event, *opt_ins, **arguments):
    return ws.call(
        ws.admin, "list-attendees", {"eventId": event["id"], **arguments}, opt_ins=opt_ins
    )


def names(ws, shown):
    return any(trace in shown for trace in (ws.teammate.name, ws.teammate.email, ws.teammate.id))


def test_an_agent_gets_names_only_with_the_scope_and_that_is_logged(ws, event, ticket_id):
    withheld = attendees(ws, event)
    assert (withheld["total"], withheld["counts"]) == (1, {"confirmed": 1})
    assert "events:pii" in withheld["notice"]
    assert not {"name", "email", "userId"} & withheld["items"][0].keys()
    assert not names(ws, codec.dumps(withheld))
    assert not ws.activity("personal_data")

    shown = attendees(ws, event, "events:pii")
    assert (shown["items"][0]["email"], "notice" in shown) == (ws.teammate.email, False)
    [read] = ws.activity("personal_data")
    assert (read.user_id, read.subject_id, read.after) == (ws.admin.id, event["id"], {"count": 1})


def test_search_by_name_needs_the_scope_and_by_code_does_not(ws, event, ticket_id):
    register(ws, ws.member, event)
    with ws.context(), transaction():
        db.session.get_one(User, ws.teammate.id).name = "Zoë Teammate"
    for search in ("ZOE", "teammate zoë", "mate@example"):
        found = attendees(ws, event, "events:pii", search=search)
        assert ([item["id"] for item in found["items"]], found["total"]) == ([ticket_id], 1)
        with pytest.raises(Invalid, match="events:pii"):
            attendees(ws, event, search=search)
    code = mine(ws, ws.teammate, "tickets")[0]["code"]
    assert attendees(ws, event, search=code.lower().replace("-", " "))["total"] == 1
    assert attendees(ws, make_event(ws, slug="other"), search=code)["total"] == 0


def test_no_page_or_export_names_an_attendee_without_the_permission(
    ws, event, ticket_id, doorkeeper
):
    payment_id = mine(ws, ws.teammate, "payments")[0]["id"]
    for path in (
        f"/events/manage/{event['id']}/attendees",
        f"/events/manage/{event['id']}/attendees.csv",
        f"/events/manage/tickets/{ticket_id}",
        "/admin/billing",
        "/admin/billing/payments.csv",
        f"/admin/billing/payments/{payment_id}",
    ):
        response = ws.web(doorkeeper).get(path)
        assert (response.status_code, names(ws, response.text)) == (200, False), path
        assert names(ws, ws.web(ws.admin).get(path).text), path
        assert ws.web(ws.member).get(path).status_code == 403
    assert ws.web(doorkeeper).get(f"/events/manage/{event['id']}/attendees/new").status_code == 403


def test_the_log_of_a_ticket_shows_only_to_those_who_may_know_its_holder(ws, ticket_id, doorkeeper):
    entries = [row.entry for row in ws.activity("ticket.") + ws.activity("payment.")]
    for user, visible in ((ws.admin, 3), (ws.teammate, 3), (doorkeeper, 0), (ws.member, 0)):
        with ws.acting_as(user) as actor:
            assert len(list(filter(None, describe(actor, entries)))) == visible
    (taken, *_) = (row for row in ws.activity("ticket.") if row.user_id == ws.teammate.id)
    for user, may_know in ((ws.admin, True), (doorkeeper, False)):
        browser = ws.web(user)
        log = browser.get("/admin/activity/export", query_string={"user": ws.teammate.id})
        assert (log.status_code, "ticket." in log.text) == (200, may_know)
        assert browser.get(f"/admin/activity/{taken.id}").status_code == (200 if may_know else 404)


@pytest.mark.parametrize("name", ["ticket.confirmed", "payment.received"])
def test_an_automation_hears_who_it_was_only_if_it_opted_in(ws, ticket_id, name):
    [row] = ws.activity(name)

    def payload(user, *opt_ins):
        with ws.context():
            actor = actor_for(user.id, "automation", opt_ins=opt_ins)
            return codec.dumps(registry().events[name].payload(actor, row.entry))

    assert payload(ws.member) == payload(ws.teammate) == "null"
    for withheld in (payload(ws.admin), payload(ws.admin, "billing:pii")):
        assert "52.2" in withheld and "notice" in withheld and not names(ws, withheld)
    assert not ws.activity("personal_data")
    assert names(ws, payload(ws.admin, "events:pii", "billing:pii"))
    assert len(ws.activity("personal_data")) == 1


def test_automations_fire_on_tickets_and_payments(ws, event):
    for trigger, message in (
        ("ticket.confirmed", "{{ trigger.ticket.quantity }} for {{ trigger.event.name }}"),
        ("payment.received", "{{ trigger.payment.amount }} {{ trigger.payment.currency }}"),
    ):
        save(ws, on(trigger), node("tell", "notify", message=message), name=trigger, enabled=True)
    pay_in_cash(ws, register(ws, ws.teammate, event))
    ws.run_jobs()
    assert sorted(note.message for note in inbox(ws, ws.admin)) == ["1 for Tasting", "52.2 USD"]


def test_pages_cover_everyone_once_in_a_fixed_number_of_queries(ws, event):
    ids = [register(ws, user, event, 1) for user in (ws.member, ws.teammate, ws.admin) * 3]
    press(ws, ws.admin, f"/events/manage/tickets/{ids.pop()}/cancel")
    first = attendees(ws, event, limit=5)
    rest = attendees(ws, event, cursor=first["nextCursor"])
    assert [item["id"] for item in first["items"] + rest["items"]] == ids[::-1]
    assert (first["total"], attendees(ws, event, status="cancelled")["total"]) == (8, 1)
    attendees(ws, event, "events:pii")
    for opt_ins, reads in (((), 5), (("events:pii",), 6)):
        with ws.queries() as statements:
            attendees(ws, event, *opt_ins)
        assert sum(statement.startswith("SELECT") for statement in statements) == reads
        assert not any("count(" in statement for statement in statements)


def test_the_export_keeps_a_name_from_running_as_a_formula(ws, event, ticket_id):
    with ws.context(), transaction():
        db.session.scalar(select(User).filter_by(id=ws.teammate.id)).name = "=1+1"
    exported = ws.web(ws.admin).get(f"/events/manage/{event['id']}/attendees.csv")
    [row] = csv.DictReader(io.StringIO(exported.data.decode("utf-8-sig")))
    assert (row["Name"], row["Amount"], row["Status"]) == ("'=1+1", "52.2", "confirmed")


def test_exports_that_stream_in_many_batches_are_whole(ws, event, monkeypatch):
    for user in (ws.member, ws.teammate, ws.admin):
        pay_in_cash(ws, register(ws, user, event))
        register(ws, user, event, 1)
    monkeypatch.setattr(spreadsheets, "_CHUNK_BYTES", 1)
    monkeypatch.setattr(paging, "BATCH_ROWS", 2)
    for path, each in (
        (f"/events/manage/{event['id']}/attendees.csv", 2),
        ("/admin/billing/payments.csv", 1),
    ):
        rows = csv.DictReader(io.StringIO(ws.web(ws.admin).get(path).data.decode("utf-8-sig")))
        assert [row["Name"] for row in rows] == ["Member"] * each + ["Teammate"] * each + [
            "Admin"
        ] * each
