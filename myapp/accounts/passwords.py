import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a burst of sign-ins queues instead of using up the memory.
_hashing = threading.BoundedSemaphore(2)


def hash_password(password: str) -> str:
    with _hashing:
        return _hasher.hash(password)


def password_matches(stored_hash: str | None, password: str) -> bool:
    """It takes as long for an unknown user, so that timing does not tell who has an account."""
    checked = stored_hash or _decoy_hash()
    try:
        with _hashing:
            return _hasher.verify(checked, password) and stored_hash is not None
    except VerificationError:
        return False


@cache
def _decoy_hash() -> str:
    return hash_password("no account has this password")
