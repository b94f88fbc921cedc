"""Whether the secret key is there, and is the one that stored secrets were encrypted with."""

from collections.abc import Iterator

from sqlalchemy import select

from myapp.accounts.models import SecondFactor
from myapp.accounts.policy import provider
from myapp.assistant.models import ServerSignIn, ToolServer
from myapp.automations.models import Automation, Secret
from myapp.billing.provider.connection import SECRET_KEY, WEBHOOK_SECRET
from myapp.core.db import db
from myapp.core.errors import Unavailable, choices
from myapp.core.llm.choice import CONNECTIONS
from myapp.core.settings import settings
from myapp.core.util.crypto import decrypt
from myapp.forms.models import Destination
from myapp.monitoring.check.findings import Finding, fault, warning

SHORTEST_KEY = 32

_TOPIC = "Secret key"
_COLUMNS = {
    "second factors": SecondFactor.secret,
    "automation secrets": Secret.encrypted,
    "webhooks' signing secrets": Automation.signing_secret,
    "tool servers' headers": ToolServer.header_value,
    "tool servers' tokens": ServerSignIn.tokens,
    "forms' webhook secrets": Destination.secret,
}


def check_secret_key(*, is_missing: bool) -> Finding:
    put_back = "Set MONARK_SECRET_KEY, or put back the file secret_key, as it was"
    if is_missing:
        text = "there is none, and the next start would make a new one"
        return fault(_TOPIC, text, f"{put_back}. A backup holds a generated key.")
    stored = [(kind, value) for kind, value in _stored_secrets() if value]
    if unreadable := sorted({kind for kind, value in stored if not _is_readable(value)}):
        text = f"these were stored under another key: {choices(unreadable)}"
        return fault(_TOPIC, text, f"{put_back}, or enter them again.")
    if len(settings().secret_key) < SHORTEST_KEY:
        advice = "Whoever guesses it can forge cookies. Make one with `openssl rand -hex 32`."
        return warning(_TOPIC, f"it has fewer than {SHORTEST_KEY} characters", advice)
    return Finding(_TOPIC, f"opens every stored secret ({len(stored)})")


def _stored_secrets() -> Iterator[tuple[str, str | None]]:
    for connection in CONNECTIONS.get().values():
        yield "model keys", connection.get("key")
    for preference in (SECRET_KEY, WEBHOOK_SECRET):
        yield "Stripe's keys", preference.get()
    if single_sign_on := provider():
        yield "the single sign-on secret", single_sign_on.client_secret
    for kind, column in _COLUMNS.items():
        yield from ((kind, value) for value in db.session.scalars(select(column)))


def _is_readable(stored: str) -> bool:
    try:
        decrypt(stored)
    except Unavailable:
        return False
    return True
