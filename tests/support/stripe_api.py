"""A strict stand-in for the part of Stripe that we use, on loopback, with a page to pay on.

It refuses a wrong key, another API version, parameters that the installed library does not
declare, amounts and expiry times that Stripe's documentation rules out, and an idempotency key
that comes back with other parameters. Its account has automatic tax and Managed Payments on by
default, as some have.
"""

import threading
from contextlib import contextmanager
from copy import deepcopy

import stripe
from flask import Flask, abort, jsonify, redirect, request
from markupsafe import escape
from stripe import params

from tests.support.servers import serving
from tests.support.stripe_account import WEBHOOK_SECRET, StripeAccount, now

SECRET_KEY = "sk_test_standin"
_STEPS = dict.fromkeys(("isk", "ugx"), 100) | dict.fromkeys(("bhd", "jod", "kwd", "omr", "tnd"), 10)
_MINIMUMS = {"usd": 50, "eur": 50, "gbp": 30, "jpy": 50, "sek": 300, "czk": 1500, "huf": 17_500}
_PAGE_SIZE = 2  # Smaller than Stripe's, so that paging is exercised.


def _refuse(status, message, code=None, kind="invalid_request_error"):
    response = jsonify(error={"type": kind, "message": message, "code": code})
    response.status_code = status
    abort(response)


def _parameters(declared):
    """The request's `a[b][0]=c` pairs as nested dictionaries."""
    tree = {}
    for name, value in request.values.items():
        *path, last = name.replace("]", "").split("[")
        branch = tree
        for part in path:
            branch = branch.setdefault(part, {})
        branch[last] = value
    if unknown := tree.keys() - declared.__annotations__.keys():
        _refuse(400, f"Received unknown parameter: {min(unknown)}", "parameter_unknown")
    return tree


def _amount(text, currency):
    if not 0 < int(text) < 10**8 or int(text) % _STEPS.get(currency, 1):
        _refuse(400, f"Invalid amount for {currency}: {text}")
    if int(text) < _MINIMUMS.get(currency, 0) and request.path != "/v1/refunds":
        _refuse(400, f"The total amount due is below the least for {currency}.", "amount_too_small")
    return int(text)


def _is_on(sent, setting):
    return sent.get(setting, {"enabled": "true"})["enabled"] == "true"


class StripeApi(StripeAccount):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.is_down = False
        # How many POSTs are carried out, and then answered as if the connection had broken.
        self.answers_to_lose = 0
        self._replays, self._lock = {}, threading.RLock()
        self.app = Flask(__name__)
        for method, rule, handler in (
            ("POST", "checkout/sessions", self._create_session),
            ("GET", "checkout/sessions", lambda: self._list("checkout.session")),
            ("POST", "checkout/sessions/<id>/expire", self._expire),
            ("GET", "checkout/sessions/<id>", self._get),
            ("GET", "subscriptions/<id>", self._get),
            ("POST", "subscriptions/<id>", self._update_subscription),
            ("DELETE", "subscriptions/<id>", self._cancel_subscription),
            ("GET", "invoices/<id>", self._get),
            ("GET", "invoices", self._list_invoices),
            ("POST", "refunds", self._create_refund),
            ("GET", "refunds", self._list_refunds),
        ):
            self.app.add_url_rule(
                f"/v1/{rule}", method + rule, self._api(handler), methods=[method]
            )
        self.app.add_url_rule("/pay/<id>", "pay", self._hosted_page, methods=["GET", "POST"])

    def _api(self, handler):
        def view(**path):
            with self._lock:
                self.requests.append(f"{request.method} {request.path}")
                if self.is_down:
                    _refuse(500, "Something went wrong.", kind="api_error")
                if request.headers.get("Authorization") != f"Bearer {SECRET_KEY}":
                    _refuse(401, "Invalid API Key provided.")
                if request.headers.get("Stripe-Version") != stripe.api_version:
                    _refuse(400, "Invalid Stripe API version.")
                return self._once(handler, path) if request.method == "POST" else handler(**path)

        return view

    def _once(self, handler, path):
        key, sent = request.headers["Idempotency-Key"], (request.path, request.form.to_dict())
        if key not in self._replays:
            self._replays[key] = sent, deepcopy(handler(**path))
        if self._replays[key][0] != sent:
            _refuse(400, "This key was used with other parameters.", kind="idempotency_error")
        if self.answers_to_lose:
            self.answers_to_lose -= 1
            return "Bad gateway", 502
        return self._replays[key][1]

    def _get(self, id):
        return self.objects.get(id) or _refuse(404, f"No such object: {id}", "resource_missing")

    def _list(self, kind, keep=lambda found: True):
        found = [each for each in reversed(self.all(kind)) if keep(each)]
        if after := request.args.get("starting_after"):
            found = found[[each["id"] for each in found].index(after) + 1 :]
        page = {"data": deepcopy(found[:_PAGE_SIZE]), "has_more": len(found) > _PAGE_SIZE}
        return {"object": "list", "url": request.path, **page}

    def _create_session(self):
        sent = _parameters(params.checkout.SessionCreateParams)
        price = sent["line_items"]["0"]["price_data"]
        if not 30 * 60 <= int(sent["expires_at"]) - now() <= 24 * 3600:
            _refuse(400, "expires_at must be from 30 minutes to 24 hours from now.")
        if ("recurring" in price) != (sent["mode"] == "subscription"):
            _refuse(400, "Recurring prices go with the subscription mode.")
        if _is_on(sent, "managed_payments") and "tax_code" not in price["product_data"]:
            _refuse(400, "Managed Payments needs a product with a tax code.")
        amount = _amount(price["unit_amount"], price["currency"])
        session = self._add(
            "cs",
            "checkout.session",
            **{name: sent[name] for name in ("mode", "metadata", "success_url", "cancel_url")},
            amount_total=amount + amount // 5 * _is_on(sent, "automatic_tax"),
            currency=price["currency"],
            expires_at=int(sent["expires_at"]),
            status="open",
            payment_status="unpaid",
            payment_intent=None,
            subscription=None,
        )
        session["url"] = f"{self.url}/pay/{session['id']}"
        self._prices[session["id"]] = price | sent.get("subscription_data", {})
        return session

    def _expire(self, id):
        if (session := self._get(id))["status"] != "open":
            _refuse(400, "Only an open session can be expired.")
        session.update(status="expired", url=None)
        self._announce("checkout.session.expired", session)
        return session

    def _running(self, id):
        if self._get(id)["status"] == "canceled":
            _refuse(404, f"No such subscription: {id}", "resource_missing")
        return self.objects[id]

    def _update_subscription(self, id):
        sent, subscription = _parameters(params.SubscriptionUpdateParams), self._running(id)
        subscription["cancel_at_period_end"] = {"true": True, "false": False}[
            sent["cancel_at_period_end"]
        ]
        self._announce("customer.subscription.updated", subscription)
        return subscription

    def _cancel_subscription(self, id):
        return self.end(self._running(id))

    def _list_invoices(self):
        sent = _parameters(params.InvoiceListParams)
        page = self._list(
            "invoice",
            lambda each: (
                each["parent"]["subscription_details"]["subscription"] == sent["subscription"]
            ),
        )
        if "data.payments" not in sent.get("expand", {}).values():
            for invoice in page["data"]:
                del invoice["payments"]
        return page

    def _list_refunds(self):
        intent_id = _parameters(params.RefundListParams)["payment_intent"]
        return self._list("refund", lambda each: each["payment_intent"] == intent_id)

    def _create_refund(self):
        sent = _parameters(params.RefundCreateParams)
        intent = self._get(sent["payment_intent"])
        amount = _amount(sent["amount"], intent["currency"])
        if amount > self.unrefunded(intent):
            _refuse(400, "The refund is greater than the unrefunded amount on the charge.")
        return self.refund(intent["id"], amount, sent.get("metadata"))

    def _hosted_page(self, id):
        if request.method == "POST":
            return redirect(self.pay(request.url), 303)
        session = self._get(id)
        total = escape(f"{session['amount_total']} {session['currency']}")
        return f"<h1>Stand-in checkout: {total}</h1><form method=post><button>Pay</button></form>"


@contextmanager
def stand_in(ws, monkeypatch):
    """Point the library at a new stand-in. It is not yet connected: see `connect`."""
    api = StripeApi()
    with serving(api.app) as api.url:
        monkeypatch.setattr(stripe, "api_base", api.url)
        monkeypatch.setattr(stripe.HTTPClient, "_sleep_time_seconds", lambda *_, **__: 0)
        monkeypatch.setattr(ws.settings, "outbound_allow", api.url.removeprefix("http://"))
        yield api


def connect(ws):
    keys = {"secret_key": SECRET_KEY, "webhook_secret": WEBHOOK_SECRET}
    assert ws.web(ws.admin).post("/admin/billing/settings", data=keys).status_code == 302
