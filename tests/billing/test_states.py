"""Seeded walks through what members, staff, Stripe and time can do, with Stripe often down."""

import random
from collections import Counter

import pytest
from sqlalchemy import select

from myapp.billing.models import Payment, Refund, Subscription
from myapp.billing.states import SUBSCRIPTION_TRANSITIONS, subscription_status
from myapp.core.db import db
from myapp.core.util.ids import new_secret
from myapp.events.models import Ticket, TicketType
from myapp.events.states import SEATED
from tests.support.selling import PAID, make_event, make_plan, pay_in_cash, refund, try_register
from tests.support.stripe_account import now

STEPS = 120


class Walk:
    """Each step is a method, which is taken as often as its weight says."""

    def __init__(self, ws, api, advance_clock, seed):
        self.ws, self.api, self.advance_clock = ws, api, advance_clock
        self.random, self.seen = random.Random(seed), set()
        self.member, self.staff = ws.web(ws.member), ws.web(ws.admin)

    def rows(self, model):
        with self.ws.context():
            in_order = select(*model.__table__.c).order_by(model.id)
            return db.session.execute(in_order).all()

    def recent(self, rows):
        return self.random.choice(rows[-2:]) if rows else None

    def run(self, weights):
        for step in self.random.choices(list(weights), list(weights.values()), k=STEPS):
            self.api.is_down = self.random.random() < 0.2
            step()
            self.check()
        self.api.is_down = False
        self.catch_up()
        self.check()

    def catch_up(self):
        """Webhooks arrive in any order, and those that are refused come again."""
        self.ws.run_jobs()
        sent, self.api.webhooks = self.api.webhooks, []
        self.random.shuffle(sent)
        answers = self.api.deliver(self.ws, sent)
        self.api.webhooks += [
            one for one, status in zip(sent, answers, strict=True) if status != 200
        ]

    def post(self, client, path, **data):
        """Press a button. If it asked Stripe in vain, nothing has changed here."""
        client.get("/account/subscriptions")  # Applies the time that has passed.
        before, calls = self.money_and_plans(), len(self.api.requests)
        answer = client.post(path, data=data)
        assert answer.status_code in (302, 303, 400, 409)
        if self.api.is_down and len(self.api.requests) > calls:
            self.seen.add("a failed call")
            assert self.money_and_plans() == before
        return answer

    def money_and_plans(self):
        return [self.rows(model) for model in (Payment, Refund, Subscription)]

    def pay_by_card(self, path):
        answer = self.post(self.member, f"{path}/pay")
        if answer.status_code == 303:
            session = self.api.objects[answer.location.rpartition("/")[2]]
            if session["status"] == "open" and now() < session["expires_at"]:
                self.member.get(self.api.pay(answer.location))

    def check_payments(self):
        refunds = self.rows(Refund)
        for payment in self.rows(Payment):
            sums = Counter()
            for one in refunds:
                sums[one.status] += one.amount * (one.payment_id == payment.id)
            assert (payment.refunded, payment.refund_pending) == (
                sums["succeeded"],
                sums["pending"],
            )
            if payment.refunded + payment.refund_pending > payment.amount:
                assert payment.id in {row.subject_id for row in self.ws.activity("payment.over")}


class Tickets(Walk):
    def start(self):
        self.event = make_event(self.ws, PAID | {"capacity": 30, "limitPerPerson": 30})
        steps = {self.buy: 3, self.door: 6, self.refund: 4, self.at_stripe: 3}
        self.run(steps | {self.catch_up: 4, self.wait: 1})

    def wait(self):
        self.advance_clock(minutes=31)

    def buy(self):
        try_register(self.ws, self.ws.member, self.event)
        ticket = self.recent(self.rows(Ticket))
        if self.random.random() < 0.8:
            self.pay_by_card(f"/events/tickets/{ticket.id}")
        else:
            pay_in_cash(self.ws, ticket.id)

    def door(self):
        if ticket := self.recent(self.rows(Ticket)):
            action = self.random.choice(["check-in"] * 4 + ["undo-check-in"] * 4 + ["cancel"])
            self.post(self.staff, f"/events/manage/tickets/{ticket.id}/{action}")
            if ticket.id in self.refunded_tickets() and ticket.status != "checked_in":
                self.seen.add("a refunded ticket at the door")
                assert {row.id: row.status for row in self.rows(Ticket)}[ticket.id] != "checked_in"

    def refund(self):
        if payment := self.recent(self.rows(Payment)):
            self.api.refund_status = self.random.choice(["pending", "succeeded"])
            amount, method = (
                self.random.choice(["52.20", "26.10"]),
                self.random.choice(["cash", "stripe"]),
            )
            refund(self.ws, payment.id, amount, method)

    def at_stripe(self):
        """A refund is settled, or made in the Dashboard."""
        intent = self.recent(self.api.all("payment_intent"))
        if self.random.random() < 0.6 and (one := self.recent(self.api.all("refund"))):
            if one["status"] != "failed":
                self.api.settle(one, self.random.choice(["succeeded", "failed"]))
        elif intent and (left := self.api.unrefunded(intent)):
            self.api.refund(intent["id"], left)

    def refunded_tickets(self):
        gone = {
            row.id for row in self.rows(Payment) if row.refunded + row.refund_pending >= row.amount
        }
        return {row.id for row in self.rows(Ticket) if row.payment_id in gone}

    def check(self):
        self.check_payments()
        tickets, refunded = self.rows(Ticket), self.refunded_tickets()
        for ticket in tickets:
            self.seen.add(ticket.status)
            assert not (ticket.status == "confirmed" and ticket.id in refunded)
            assert ticket.status != "refunding" or ticket.id in refunded
        (kind,) = self.rows(TicketType)
        assert kind.taken == sum(ticket.status in SEATED for ticket in tickets)
        assert kind.counts == Counter(ticket.status for ticket in tickets)


class Subscriptions(Walk):
    def start(self):
        self.plan, self.before = make_plan(self.ws), {}
        self.run({self.buy: 3, self.change: 6, self.at_stripe: 2, self.catch_up: 3, self.wait: 1})
        for row in self.rows(Subscription):
            if remote := self.api.objects.get(row.stripe_id):
                status = subscription_status(
                    remote["status"], remote["cancellation_details"]["reason"]
                )
                assert (row.status, row.cancel_at_period_end) == (
                    status,
                    remote["cancel_at_period_end"],
                )

    def wait(self):
        self.advance_clock(days=self.random.choice([5, 32]))
        self.member, self.staff = self.ws.web(self.ws.member), self.ws.web(self.ws.admin)

    def buy(self):
        self.post(self.member, "/account/subscriptions", plan_id=self.plan)
        self.check()
        newest = self.rows(Subscription)[-1].id
        if self.random.random() < 0.7:
            self.pay_by_card(f"/account/subscriptions/{newest}")
        else:
            path = f"/admin/billing/subscriptions/{newest}"
            self.post(self.staff, path, method="cash", key=new_secret())

    def change(self):
        if row := self.recent(self.rows(Subscription)):
            action = self.random.choice(["cancel", "cancel", "resume", "resume", "end"])
            if action == "end":
                self.post(self.staff, f"/admin/billing/subscriptions/{row.id}/end")
            else:
                client = self.random.choice([self.member, self.staff])
                self.post(client, f"/account/subscriptions/{row.id}/{action}")

    def at_stripe(self):
        remote = self.recent(self.api.all("subscription"))
        if remote and remote["status"] != "canceled":
            if remote["cancel_at_period_end"]:
                self.api.end(remote)
            else:
                self.api.renew(remote, paid=self.random.random() < 0.6)

    def check(self):
        self.check_payments()
        for row in self.rows(Subscription):
            self.seen.add(row.status)
            was = self.before.get(row.id, row.status)
            assert SUBSCRIPTION_TRANSITIONS[was] or row.status == was, "An end is final."
            assert row.cancel_at_period_end or not row.cancelled_by_staff, "They can cancel."
            self.before[row.id] = row.status


@pytest.mark.parametrize("seed", [1, 2])
def test_a_fully_refunded_ticket_never_admits(ws, api, advance_clock, seed):
    walk = Tickets(ws, api, advance_clock, seed)
    walk.start()
    assert walk.seen >= {"refunding", "checked_in", "cancelled", "a refunded ticket at the door"}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_failed_call_to_stripe_changes_no_subscription(ws, api, advance_clock, seed):
    walk = Subscriptions(ws, api, advance_clock, seed)
    walk.start()
    assert walk.seen >= {"active", "cancelled", "a failed call"}
