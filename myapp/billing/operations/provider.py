"""How the workspace gets paid: Stripe's keys and webhooks, and instructions for paying staff."""

import re
from typing import Any

from sqlalchemy import select

from myapp.billing.ledger import lock_ledger
from myapp.billing.models import Checkout, Subscription
from myapp.billing.notices import INSTRUCTIONS
from myapp.billing.permissions import MANAGE
from myapp.billing.provider.connection import (
    MODE,
    SECRET_KEY,
    WEBHOOK_SECRET,
    StripeRefused,
    calling_stripe,
    is_connected,
)
from myapp.billing.provider.signatures import is_signed_by_stripe
from myapp.billing.provider.sync import sync_checkout, sync_object
from myapp.billing.schemas import Instructions, StripeKeys
from myapp.billing.states import LIVE
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.paging import count
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.core.guards import in_session, requires
from myapp.core.util import codec
from myapp.core.util.crypto import decrypt, encrypt

SETTINGS = "billing_settings"
WEBHOOK_EVENTS = (
    "checkout.session.completed",
    "checkout.session.expired",
    "customer.subscription.updated",
    "customer.subscription.deleted",
    "invoice.paid",
    "invoice.payment_failed",
    "charge.refunded",
    "refund.created",
    "refund.updated",
    "refund.failed",
)


@requires(MANAGE)
def connect_stripe(actor: Actor, args: StripeKeys) -> None:
    """Store the keys, once Stripe has accepted the secret one. Nothing ever shows them again."""
    key = re.fullmatch(r"[sr]k_(test|live)_\w+", args.secret_key, re.ASCII)
    problems = {}
    if not key and (args.secret_key or not is_connected()):
        problems["secretKey"] = "A secret key starts with sk_test_, sk_live_ or rk_."
    if not re.fullmatch(r"whsec_[!-~]+", args.webhook_secret) and (
        args.webhook_secret or not is_connected()
    ):
        problems["webhookSecret"] = "A signing secret starts with whsec_."
    if problems:
        raise Invalid.of(problems)
    if key:
        try:
            with calling_stripe(args.secret_key) as stripe:
                stripe.v1.checkout.sessions.list({"limit": 1})
        except StripeRefused:
            raise Invalid.at("secretKey", "Stripe does not accept this key.") from None
    with transaction():
        changed = {}
        if key:
            SECRET_KEY.set(encrypt(args.secret_key))
            MODE.set(key[1])
            changed["stripe_key"] = f"A new {key[1]} key"
        if args.webhook_secret:
            WEBHOOK_SECRET.set(encrypt(args.webhook_secret))
            changed["signing_secret"] = "A new one"  # noqa: S105
        if changed:
            _record(actor, None, changed)


@requires(MANAGE)
@transaction()
def disconnect_stripe(actor: Actor) -> None:
    lock_ledger()
    charged = (Subscription.stripe_id.is_not(None), Subscription.status.in_(LIVE))
    if running := count(select(Subscription).where(*charged)):
        raise Conflict(
            f"Stripe would go on charging for subscriptions ({running}). End them first."
        )
    if db.session.scalar(select(Checkout.id).where(Checkout.is_open, Checkout.url.is_not(None))):
        raise Conflict("Someone may be paying right now. Try again once their checkout is over.")
    for preference in (SECRET_KEY, WEBHOOK_SECRET, MODE):
        preference.set("")
    _record(actor, {"stripe": "Connected"}, {"stripe": "Not connected"})


@requires(MANAGE)
@transaction()
def set_instructions(actor: Actor, args: Instructions) -> None:
    if (before := INSTRUCTIONS.get()) != args.text:
        INSTRUCTIONS.set(args.text)
        _record(actor, {"instructions": before}, {"instructions": args.text})


def _record(actor: Actor, before: dict[str, Any] | None, after: dict[str, Any]) -> None:
    activity.record(actor, Entry("billing_settings.updated", SETTINGS, "billing", before, after))


@in_session
def own_checkout(actor: Actor, checkout_id: str) -> Checkout:
    checkout = db.session.get(Checkout, checkout_id)
    if checkout is None or checkout.user_id != actor.me:
        raise NotFound("There is no such checkout.")
    return checkout


@in_session
def finish_checkout(actor: Actor, checkout_id: str) -> None:
    """The payer is back, perhaps before the webhook. Only Stripe is believed about the result."""
    if (checkout := own_checkout(actor, checkout_id)).is_open:
        sync_checkout(checkout)


def receive_webhook(body: bytes, signature: str) -> None:
    """The signature is the credential. After an error, Stripe sends the webhook again."""
    if not is_connected():
        raise NotFound("Stripe is not connected.")

    if not is_signed_by_stripe(body, signature, decrypt(WEBHOOK_SECRET.get())):
        raise Invalid("The signature is missing, wrong or too old.")
    match codec.parse(body):
        case {"data": {"object": dict(announced)}}:
            sync_object(announced)
