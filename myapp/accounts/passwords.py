from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_hasher = PasswordHasher()


def hash_password(password: str) -> str:
    return _hasher.hash(password)


def password_matches(stored_hash: str | None, password: str) -> bool:
    """It takes as long for an unknown user, so that timing does not tell who has an account."""
    try:
        return _hasher.verify(stored_hash or _decoy_hash(), password) and stored_hash is not None
    except VerificationError:
        return False


@cache
def _decoy_hash() -> str:
    return _hasher.hash("no account has this password")
