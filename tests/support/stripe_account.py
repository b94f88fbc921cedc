"""What the stand-in for Stripe holds, and what payers, time and the Dashboard do to it.

Webhooks are queued, so a test decides their order.
"""

import hashlib
import hmac
import json
import secrets
import time
from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta

from myapp.billing.operations.provider import WEBHOOK_EVENTS
from myapp.core.util import clock

WEBHOOK_SECRET = "whsec_standin"
WEBHOOK_PATH = "/billing/stripe/webhook"


def now():
    return int(clock.now().timestamp())


def sign(body, secret=WEBHOOK_SECRET, at=None):
    at = int(at or time.time())
    return f"t={at},v1={hmac.new(secret.encode(), f'{at}.{body}'.encode(), hashlib.sha256).hexdigest()}"


class StripeAccount:
    def __init__(self):
        self.url = ""
        self.objects, self.webhooks, self._prices = {}, [], {}
        self.refund_status = "succeeded"

    def all(self, kind):
        return [found for found in self.objects.values() if found["object"] == kind]

    def pay(self, url):
        """Pay at a Checkout address, and return where the payer is sent."""
        session = self.objects[url.rpartition("/")[2]]
        assert session["status"] == "open" and now() < session["expires_at"]
        session.update(status="complete", payment_status="paid", url=None)
        if session["mode"] == "payment":
            session["payment_intent"] = self._charge(session["amount_total"], session["currency"])
        else:
            subscription = self._add(
                "sub",
                "subscription",
                metadata=self._prices[session["id"]]["metadata"],
                cancel_at=None,
                cancel_at_period_end=False,
                cancellation_details={"reason": None},
                items={"object": "list", "data": [{"current_period_end": now()}]},
            )
            session["subscription"] = subscription["id"]
            self._prices[subscription["id"]] = self._prices[session["id"]]
            self.renew(subscription)
        self._announce("checkout.session.completed", session)
        return session["success_url"]

    def renew(self, subscription, paid=True):
        price, item = self._prices[subscription["id"]], subscription["items"]["data"][0]
        step = relativedelta(**{price["recurring"]["interval"] + "s": 1})
        end = datetime.fromtimestamp(item["current_period_end"], UTC) + step
        item["current_period_end"] = int(end.timestamp())
        subscription["status"] = "active" if paid else "past_due"
        amount, currency = int(price["unit_amount"]), price["currency"]
        details = {"subscription": subscription["id"], "metadata": subscription["metadata"]}
        intent = self._charge(amount, currency) if paid else None
        part = {"status": "paid", "payment": {"type": "payment_intent", "payment_intent": intent}}
        invoice = self._add(
            "in",
            "invoice",
            status="paid" if paid else "open",
            amount_paid=amount * paid,
            currency=currency,
            hosted_invoice_url=f"{self.url}/invoice",
            parent={"type": "subscription_details", "subscription_details": details},
            payments={"object": "list", "data": [part] * paid},
        )
        self._announce("invoice.paid" if paid else "invoice.payment_failed", invoice)
        self._announce("customer.subscription.updated", subscription)

    def end(self, subscription, reason="cancellation_requested"):
        subscription.update(status="canceled", cancellation_details={"reason": reason})
        self._announce("customer.subscription.deleted", subscription)
        return subscription

    def refund(self, intent_id, amount, metadata=None):
        """Also what someone does in the Dashboard."""
        refund = self._add(
            "re",
            "refund",
            payment_intent=intent_id,
            amount=amount,
            status=self.refund_status,
            metadata=metadata or {},
        )
        self._announce("refund.created", refund)
        self._announce("charge.refunded", {"object": "charge", "payment_intent": intent_id})
        return refund

    def settle(self, refund, status, **more):
        refund.update(status=status, **more)
        self._announce("refund.failed" if status == "failed" else "refund.updated", refund)

    def unrefunded(self, intent):
        return intent["amount"] - sum(
            each["amount"]
            for each in self.all("refund")
            if each["payment_intent"] == intent["id"]
            and each["status"] not in ("failed", "canceled")
        )

    def deliver(self, ws, webhooks=None):
        """Send these webhooks, or else the queued ones, and return the statuses."""
        if webhooks is None:
            webhooks, self.webhooks = self.webhooks, []
        return [
            ws.app.test_client()
            .post(
                WEBHOOK_PATH,
                data=body,
                headers={"Stripe-Signature": sign(body), "Content-Type": "application/json"},
            )
            .status_code
            for body in webhooks
        ]

    def _announce(self, kind, subject):
        assert kind in WEBHOOK_EVENTS, "Stripe sends only those that the endpoint asks for."
        event = {"id": f"evt_{secrets.token_hex(8)}", "object": "event", "type": kind}
        self.webhooks.append(json.dumps(event | {"data": {"object": subject}}))

    def _add(self, prefix, kind, **values):
        new = {"id": f"{prefix}_{secrets.token_hex(8)}", "object": kind, **values}
        self.objects[new["id"]] = new
        return new

    def _charge(self, amount, currency):
        return self._add("pi", "payment_intent", amount=amount, currency=currency)["id"]
