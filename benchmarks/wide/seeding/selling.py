"""Forms, events and payments. Bulk rows come with the counts that operations would have left."""

from datetime import timedelta
from io import BytesIO
from itertools import cycle

from benchmarks.wide.seeding.bulk import Known, insert_all, moments, rows_of
from benchmarks.wide.sizes import Size
from myapp.accounts.actors import actor_for
from myapp.billing.models import Payment
from myapp.billing.operations import payments, plans, subscriptions
from myapp.billing.schemas import Grant, NewPayment, PlanTerms
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.files import store_file
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.events.models import Ticket, TicketType, new_code
from myapp.events.operations.managing import create_event
from myapp.events.operations.registering import register
from myapp.events.schemas import Register
from myapp.forms.models import Delivery, Destination, Form, Submission
from myapp.forms.operations.destinations import deliver_to_new_model
from myapp.forms.operations.filling import submit_form
from myapp.forms.operations.managing import create_form
from tests.support.workspace import Workspace

STEPS = [
    {
        "fields": [
            {"key": "name", "required": True},
            {"key": "email", "type": "email"},
            {"key": "kind", "type": "select", "choices": ["Café", "Office"]},
            {"key": "desks", "type": "integer", "showIf": {"field": "kind", "value": "Office"}},
            {"key": "menu", "type": "file"},
        ]
    }
]
ANSWERS = {"name": "Sample", "email": "sample@example.com", "kind": "Office", "desks": 12}


def seed(ws: Workspace, size: Size, known: Known) -> Known:
    with ws.context(), transaction():
        admin, member = (actor_for(known[name], "web") for name in ("admin", "member"))
        return (
            _billing(admin, size, known["users"])
            | _events(admin, member, size, known["users"])
            | _forms(admin, member, size)
        )


def _forms(admin: Actor, member: Actor, size: Size) -> Known:
    definition = {"status": "published", "steps": STEPS}
    form, *_ = [create_form(admin, definition | {"name": f"Survey {n}"}) for n in range(size.forms)]
    deliver_to_new_model(admin, form.id, "Answers")
    submit_form(member, {"slug": form.slug, "answers": ANSWERS})
    db.session.flush()
    (first,), (destination,) = rows_of(Submission), rows_of(Destination)
    copies = [
        first | {"id": new_id("fsb"), "number": number, "key": str(number)}
        for number in range(2, size.submissions + 1)
    ]
    insert_all(Submission, copies)
    delivered = {"destination_id": destination["id"], "status": "delivered"}
    links = ({"id": new_id("fdl"), "submission_id": copy["id"]} for copy in copies)
    insert_all(Delivery, (delivered | link for link in links))
    row = db.session.get_one(Form, form.id)
    row.submission_count = row.last_number = size.submissions
    file = store_file(BytesIO(b"Sample"), "menu.txt", uploaded_by=None, owner_id=first["id"])
    return {
        "form": form.id,
        "submission": first["id"],
        "submission_count": size.submissions,
        "destination": destination["id"],
        "form_file": file.id,
    }


def _events(admin: Actor, member: Actor, size: Size, users: list[str]) -> Known:
    details = {"status": "published", "ticketTypes": [{"name": "Entry"}]}
    starts = [str(clock.now() + timedelta(days=30 + n)) for n in range(size.events)]
    event, *_ = [
        create_event(admin, details | {"name": f"Meetup {n}", "startsAt": start})
        for n, start in enumerate(starts)
    ]
    kind = db.session.get_one(TicketType, event.ticket_types[0].id)
    register(member, event.slug, Register.parse({"ticketTypeId": kind.id}))
    db.session.flush()
    (first,) = rows_of(Ticket)
    insert_all(
        Ticket,
        (
            first
            | {"id": new_id("tkt"), "code": new_code(), "key": str(at)}
            | {"user_id": user, "created_at": at}
            for at, user in zip(moments(size.attendees - 1), cycle(users))
        ),
    )
    kind.taken, kind.counts = size.attendees, {"confirmed": size.attendees}
    return {
        "event": event.id,
        "ticket_type": kind.id,
        "ticket": first["id"],
        "attendee_count": size.attendees,
    }


def _billing(admin: Actor, size: Size, users: list[str]) -> Known:
    terms = PlanTerms.parse({"name": "Club", "price": 24, "currency": "USD"})
    plan = plans.save_plan(admin, None, terms)
    granted = [subscriptions.grant(admin, Grant(user_id=user, plan_id=plan.id)) for user in users]
    paid = {"description": "Dues", "amount": 24, "currency": "USD", "method": "cash"}
    payments.record_payment(admin, NewPayment.parse(paid | {"userId": users[1]}))
    db.session.flush()
    (first,) = rows_of(Payment)
    insert_all(
        Payment,
        (
            first | {"id": new_id("pay"), "key": str(at), "user_id": user, "created_at": at}
            for at, user in zip(moments(size.payments - 1), cycle(users))
        ),
    )
    return {"plan": plan.id, "subscription": granted[0].id, "payment": first["id"]}
