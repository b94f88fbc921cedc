import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import icalendar
import pytest
from sqlalchemy import select

from myapp.accounts.actors import host_actor
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewUser
from myapp.billing.models import Payment
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util.ids import new_secret
from myapp.events.models import Ticket, TicketType
from myapp.events.states import SEATED
from tests.support.selling import (
    FREE,
    PAID,
    make_event,
    mine,
    pay_in_cash,
    press,
    refund,
    register,
    remaining,
    statuses,
    try_register,
)


def all_at_once(requests):
    """Post each (client, path, form) from a thread of its own, and count the statuses."""
    gate = threading.Barrier(len(requests))

    def send(request):
        client, path, form = request
        gate.wait()
        return client.post(path, data=form).status_code

    with ThreadPoolExecutor(len(requests)) as pool:
        return Counter(pool.map(send, requests))


def test_two_hundred_people_racing_for_fifty_seats_get_fifty(ws):
    event = make_event(ws, FREE | {"capacity": 50})
    with ws.context(), transaction():
        host = host_actor()
        people = [add_user(host, NewUser(email=f"racer{n}@example.com")) for n in range(200)]
    form = {"ticket_type_id": event["ticketTypes"][0]["id"]}
    answers = all_at_once([(ws.web(person), "/events/tasting", form) for person in people])
    assert answers == {302: 50, 409: 150}
    listed = ws.call(ws.admin, "list-attendees", {"eventId": event["id"], "limit": 100})
    assert (listed["total"], len(listed["items"]), remaining(ws, event)) == (50, 50, 0)


def test_a_double_click_registers_once_and_many_tabs_keep_to_the_limit(ws):
    event = make_event(ws, FREE | {"capacity": 9, "limitPerPerson": 3})
    form = {"ticket_type_id": event["ticketTypes"][0]["id"]}
    same = form | {"key": new_secret()}
    assert all_at_once([(ws.web(ws.member), "/events/tasting", same) for _ in range(4)]) == {302: 4}
    assert remaining(ws, event) == 8
    answers = all_at_once([(ws.web(ws.member), "/events/tasting", form) for _ in range(6)])
    assert (answers, remaining(ws, event)) == ({302: 2, 409: 4}, 6)


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("terms", "details", "form", "reason"),
    [
        ({"salesStartAt": "2098-01-01"}, {}, {}, "not on sale yet"),
        ({"salesEndAt": "2001-01-01"}, {}, {}, "has closed"),
        ({}, {"startsAt": "2001-01-01"}, {}, "has closed"),
        ({"capacity": 0}, {}, {}, "sold out"),
        ({"limitPerPerson": 5}, {}, {"quantity": 3}, "only 2 left"),
        ({}, {}, {"quantity": 2}, "1 for each person"),
        ({}, {}, {"quantity": -1}, "at least 1"),
        ({}, {}, {"ticket_type_id": "other"}, "Choose one"),
    ],
)
def test_a_refused_registration_says_why(ws, terms, details, form, reason):
    response = try_register(ws, ws.member, make_event(ws, FREE | terms, **details), **form)
    assert response.status_code in (400, 409)
    assert reason in response.text
    assert not mine(ws, ws.member, "tickets")


def test_a_ticket_is_its_holders_alone_and_a_viewer_cannot_register(ws):
    event = make_event(ws)
    assert try_register(ws, ws.viewer, event).status_code == 403
    path = f"/events/tickets/{register(ws, ws.member, event)}"
    teammate = ws.web(ws.teammate)
    assert teammate.get(path).status_code == 404
    assert {teammate.post(f"{path}/{action}").status_code for action in ("cancel", "pay")} == {404}
    assert (mine(ws, ws.teammate, "tickets"), remaining(ws, event)) == ([], 1)
    for _ in range(2):
        assert "Ticket cancelled" in press(ws, ws.member, f"{path}/cancel")
    assert (statuses(ws, ws.member, "tickets"), remaining(ws, event)) == (["cancelled"], 2)


def test_an_unpaid_hold_expires_with_no_worker_running(ws, advance_clock):
    event = make_event(ws, PAID, holdMinutes=60)
    register(ws, ws.member, event)
    advance_clock(minutes=59)
    assert try_register(ws, ws.teammate, event).status_code == 409
    advance_clock(minutes=2)
    register(ws, ws.teammate, event)
    assert statuses(ws, ws.member, "tickets") == ["expired"]
    advance_clock(minutes=61)
    assert remaining(ws, event) == 1
    assert [row.user_id for row in ws.activity("ticket.expired")] == [None, None]


def test_cash_confirms_a_ticket_once(ws):
    ticket_id, key = register(ws, ws.member, make_event(ws, PAID)), new_secret()
    assert [pay_in_cash(ws, ticket_id, key=key).status_code for _ in range(2)] == [302, 302]
    assert pay_in_cash(ws, ticket_id).status_code == 409
    [payment] = mine(ws, ws.member, "payments")
    assert (payment["amount"], payment["currency"], payment["purposeId"]) == (
        52.2,
        "USD",
        ticket_id,
    )
    assert statuses(ws, ws.member, "tickets") == ["confirmed"]


@pytest.mark.parametrize(
    ("seat_taken", "ticket", "payment"),
    [(False, "confirmed", "paid"), (True, "expired", "refund_due")],
)
def test_late_money_gets_the_seat_or_is_owed_back(ws, advance_clock, seat_taken, ticket, payment):
    event = make_event(ws, PAID)
    ticket_id = register(ws, ws.member, event)
    advance_clock(days=3)
    if seat_taken:
        register(ws, ws.teammate, event)
    pay_in_cash(ws, ticket_id)
    assert statuses(ws, ws.member, "tickets") == [ticket]
    assert (statuses(ws, ws.member, "payments"), remaining(ws, event)) == ([payment], 0)


def test_cancelling_a_paid_ticket_frees_the_seat_and_makes_a_refund_due(ws):
    event = make_event(ws, PAID)
    pay_in_cash(ws, ticket_id := register(ws, ws.member, event))
    assert "a refund of $52.20" in press(ws, ws.member, f"/events/tickets/{ticket_id}/cancel")
    [payment] = mine(ws, ws.member, "payments")
    assert (payment["status"], remaining(ws, event)) == ("refund_due", 1)
    assert payment["id"] in ws.web(ws.admin).get("/admin/billing?refund_due=1").text
    refund(ws, payment["id"], "40")
    assert statuses(ws, ws.member, "payments") == ["refund_due"]
    press(ws, ws.admin, f"/admin/billing/payments/{payment['id']}/keep")
    assert statuses(ws, ws.member, "payments") == ["partly_refunded"]
    assert payment["id"] not in ws.web(ws.admin).get("/admin/billing?refund_due=1").text


def test_only_a_full_refund_cancels_the_ticket(ws):
    event = make_event(ws, PAID)
    pay_in_cash(ws, register(ws, ws.member, event))
    [payment] = mine(ws, ws.member, "payments")
    refund(ws, payment["id"], "2.20")
    assert statuses(ws, ws.member, "tickets") == ["confirmed"]
    refund(ws, payment["id"], "50")
    assert (statuses(ws, ws.member, "tickets"), remaining(ws, event)) == (["cancelled"], 1)
    assert statuses(ws, ws.member, "payments") == ["refunded"]


def test_a_ticket_is_checked_in_once_and_only_when_paid(ws):
    ticket_id = register(ws, ws.member, make_event(ws, PAID))
    desk = f"/events/manage/tickets/{ticket_id}"
    assert "not paid yet" in press(ws, ws.admin, f"{desk}/check-in")
    pay_in_cash(ws, ticket_id)
    assert ws.web(ws.member).post(f"{desk}/check-in").status_code == 403
    press(ws, ws.admin, f"{desk}/check-in")
    assert "already checked in" in press(ws, ws.admin, f"{desk}/check-in")
    assert "has been used" in press(ws, ws.member, f"/events/tickets/{ticket_id}/cancel")
    press(ws, ws.admin, f"{desk}/undo-check-in")
    assert statuses(ws, ws.member, "tickets") == ["confirmed"]
    assert len(ws.activity("ticket.confirmed")) == 1


def test_staff_add_an_attendee_within_the_capacity(ws):
    event = make_event(ws, PAID | {"salesEndAt": "2001-01-01"})
    path = f"/events/manage/{event['id']}/attendees/new"
    form = {"ticket_type_id": event["ticketTypes"][0]["id"], "complimentary": "y"}
    assert "There is no user" in press(ws, ws.admin, path, email="who@example.com", **form)
    press(ws, ws.admin, path, email="Viewer@example.com", **form)
    assert statuses(ws, ws.viewer, "tickets") == ["confirmed"]
    assert "sold out" in press(ws, ws.admin, path, email=ws.member.email, **form)


def test_calling_an_event_off_cancels_every_ticket(ws):
    event = make_event(ws, PAID | {"capacity": 5})
    pay_in_cash(ws, register(ws, ws.member, event))
    register(ws, ws.teammate, event)
    assert "cannot be deleted" in press(ws, ws.admin, f"/events/manage/{event['id']}/delete")
    press(ws, ws.admin, f"/events/manage/{event['id']}/call-off")
    after = ws.call(ws.admin, "get-event-definition", {"id": event["id"]})
    assert (after["status"], after["counts"]) == ("archived", {"cancelled": 2})
    assert statuses(ws, ws.member, "payments") == ["refund_due"]


@pytest.mark.one_database
def test_the_calendar_file_keeps_text_as_text(ws):
    name = "Wine, cheese;\nEND:VEVENT"
    make_event(ws, slug="wine", name=name, endsAt="2099-03-21T21:00+01:00")
    response = ws.web(ws.viewer).get("/events/wine/calendar.ics")
    [entry] = icalendar.Calendar.from_ical(response.data).events
    assert (response.mimetype, entry["summary"]) == ("text/calendar", name)
    assert (entry.start.isoformat(), entry.duration.seconds) == ("2099-03-21T18:00:00+00:00", 7200)


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_actions_loses_track_of_a_seat_or_of_money(ws, advance_clock, seed):
    chance, people, tickets = random.Random(seed), (ws.member, ws.teammate, ws.admin), []
    event = make_event(ws, PAID | {"capacity": 4, "limitPerPerson": 3}, holdMinutes=60)
    for _ in range(60):
        action = chance.choice(
            ["register"] * 3 + ["pay"] * 3 + ["cancel", "check-in", "wait", "refund"]
        )
        if action == "register" or not tickets:
            answer = try_register(ws, chance.choice(people), event, quantity=chance.randint(1, 2))
            tickets += [answer.location.rpartition("/")[2]] if answer.location else []
        elif action == "pay":
            pay_in_cash(ws, chance.choice(tickets))
        elif action == "wait":
            advance_clock(minutes=45)
        elif action == "refund":
            for payment in mine(ws, chance.choice(people), "payments")[:1]:
                refund(ws, payment["id"], str(payment["amount"]))
        else:
            ws.web(ws.admin).post(f"/events/manage/tickets/{chance.choice(tickets)}/{action}")
        with ws.context():
            rows, kind = (
                db.session.scalars(select(Ticket)).all(),
                db.session.scalar(select(TicketType)),
            )
            assert kind.counts == Counter(row.status for row in rows)
            assert kind.taken == sum(row.quantity for row in rows if row.status in SEATED) <= 4
            for payment in db.session.scalars(select(Payment)):
                ticket = db.session.get_one(Ticket, payment.purpose_id)
                assert ticket.is_seated or payment.status in ("refund_due", "refunded")
    assert ws.activity("ticket.confirmed") and ws.activity("payment.refund_due")
