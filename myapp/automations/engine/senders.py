"""How GitHub, Stripe and Slack sign a webhook, and how each names a delivery that it may repeat."""

import hmac
from collections.abc import Callable
from typing import Any, NamedTuple

from werkzeug.datastructures import Headers

from myapp.billing.provider.signatures import is_signed_by_stripe
from myapp.core.util import clock

_SLACK_TOLERANCE_SECONDS = 300


class Sender(NamedTuple):
    name: str
    # Where a person finds the secret.
    secret_help: str
    has_signed: Callable[[str, Headers, bytes], bool]
    delivery_of: Callable[[Headers, dict[str, Any]], object]


def _matches(sent: str, prefix: str, secret: str, message: bytes) -> bool:
    expected = prefix + hmac.new(secret.encode(), message, "sha256").hexdigest()
    return hmac.compare_digest(sent.encode(), expected.encode())


def _by_github(secret: str, headers: Headers, body: bytes) -> bool:
    return _matches(headers.get("X-Hub-Signature-256", ""), "sha256=", secret, body)


def _by_slack(secret: str, headers: Headers, body: bytes) -> bool:
    sent_at = headers.get("X-Slack-Request-Timestamp", "")
    if not (sent_at.isdecimal() and len(sent_at) < 12):
        return False
    is_recent = abs(clock.now().timestamp() - int(sent_at)) <= _SLACK_TOLERANCE_SECONDS
    message = f"v0:{sent_at}:".encode() + body
    return is_recent and _matches(headers.get("X-Slack-Signature", ""), "v0=", secret, message)


def _by_stripe(secret: str, headers: Headers, body: bytes) -> bool:
    return is_signed_by_stripe(body, headers.get("Stripe-Signature", ""), secret)


SENDERS = {
    "github": Sender(
        "GitHub",
        "Choose a long random text, and enter the same as the webhook's Secret on GitHub.",
        _by_github,
        lambda headers, _: headers.get("X-GitHub-Delivery"),
    ),
    "stripe": Sender(
        "Stripe",
        "Stripe shows it on the endpoint's page. It starts with whsec_.",
        _by_stripe,
        lambda _, body: body.get("id"),
    ),
    "slack": Sender(
        "Slack",
        "Slack shows it under the app's Basic Information.",
        _by_slack,
        lambda headers, body: body.get("event_id") or headers.get("X-Slack-Signature"),
    ),
}
