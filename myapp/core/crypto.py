"""Encryption of the secrets that must be read back, such as API keys for other services."""

import base64
import hashlib
import hmac

from cryptography.fernet import Fernet, InvalidToken

from myapp.core.errors import Unavailable
from myapp.core.settings import settings


def _cipher() -> Fernet:
    key = hmac.digest(settings().secret_key.encode(), b"monark stored secrets", hashlib.sha256)
    return Fernet(base64.urlsafe_b64encode(key))


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    try:
        return _cipher().decrypt(stored).decode()
    except InvalidToken:
        raise Unavailable(
            "A stored secret cannot be read, because MONARK_SECRET_KEY has changed. Enter it again."
        ) from None
