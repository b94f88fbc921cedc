"""The stored keys, and a client of the official library that uses them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from myapp.billing.provider.amounts import can_be_charged
from myapp.core.errors import Conflict, Unavailable
from myapp.core.preferences import Preference
from myapp.core.util.crypto import decrypt

if TYPE_CHECKING:
    from stripe import StripeClient

log = logging.getLogger(__name__)

# Both are encrypted.
SECRET_KEY = Preference("billing.stripe.secret_key", "")
WEBHOOK_SECRET = Preference("billing.stripe.webhook_secret", "")
# test or live.
MODE = Preference("billing.stripe.mode", "")


class StripeRefused(Conflict):
    """Stripe said no, and would say so again."""


class UnknownToStripe(StripeRefused):
    """The account, in this mode, has no such object."""


def is_connected() -> bool:
    return bool(SECRET_KEY.get())


def takes_cards(amount: int, currency: str) -> bool:
    return is_connected() and can_be_charged(amount, currency)


@contextmanager
def calling_stripe(secret_key: str = "") -> Iterator["StripeClient"]:
    """Yields a client, and turns the library's errors into ours."""
    import stripe

    from myapp.billing.provider.transport import OutboundTransport

    if not (secret_key or is_connected()):
        raise StripeRefused("Stripe is not connected.")
    stripe.enable_telemetry = False  # It would keep an id in the home folder, and report it.
    try:
        # The library gives each POST an idempotency key, where we do not, and keeps it for retries.
        yield stripe.StripeClient(
            secret_key or decrypt(SECRET_KEY.get()),
            base_addresses={"api": stripe.api_base},
            http_client=OutboundTransport(),
            max_network_retries=2,
        )
    except (stripe.AuthenticationError, stripe.PermissionError):
        # Stripe's own message quotes part of the key.
        raise StripeRefused("Stripe does not accept this workspace's key for this.") from None
    except (stripe.InvalidRequestError, stripe.CardError) as error:
        refusal = UnknownToStripe if error.code == "resource_missing" else StripeRefused
        raise refusal(f"Stripe refused: {error.user_message}") from None
    except stripe.StripeError as error:
        log.warning("Stripe gave no usable answer: %s", error)
        raise Unavailable("Stripe is not answering. Try again in a moment.") from None
