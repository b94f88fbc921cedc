"""Uses of the secret key: signatures, and encrypting secrets that must be read back."""

import base64
import hmac
from typing import TYPE_CHECKING

from myapp.core.errors import Unavailable
from myapp.core.settings import settings

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def keyed_digest(message: str) -> bytes:
    """A digest that only this workspace can make."""
    return hmac.digest(settings().secret_key.encode(), message.encode(), "sha256")


def _cipher(password: str) -> "Fernet":
    from cryptography.fernet import Fernet  # It takes 6 MB, and few requests need it.

    return Fernet(base64.urlsafe_b64encode(keyed_digest(f"monark stored secrets{password}")))


def encrypt(secret: str, *, password: str = "") -> str:
    """With a `password`, the workspace's key alone does not open it."""
    return _cipher(password).encrypt(secret.encode()).decode()


def decrypt(stored: str, *, password: str = "") -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(password).decrypt(stored).decode()
    except InvalidToken:
        raise Unavailable(
            "A stored secret cannot be read, because MONARK_SECRET_KEY has changed. Enter it again."
        ) from None
