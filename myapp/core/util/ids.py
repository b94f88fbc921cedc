"""Identifiers for rows, and secrets for credentials."""

import hashlib
import re
import secrets
import time
from datetime import UTC, datetime

ID_PATTERN = r"[a-z]{1,8}_(?:[0-9]+_)?[0-9a-f]{16,}"
_ID = re.compile(ID_PATTERN)


def new_id(prefix: str) -> str:
    """An opaque id such as `usr_…`. Time comes first, so that new rows land together in an index."""
    return f"{prefix}_{time.time_ns() // 1000:013x}{secrets.token_hex(4)}"


def time_of(made_id: str) -> datetime:
    """When `new_id` made it."""
    return datetime.fromtimestamp(int(made_id.partition("_")[2][:13], 16) / 10**6, UTC)


def ids_in(text: str) -> list[str]:
    """Whatever looks like an id, a record's too."""
    return _ID.findall(text)


def family_of(subject_id: str) -> str:
    """What the ids of one model's records share, or those of all pages: `rec_5`, `pag`."""
    return subject_id.rpartition("_")[0]


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """What is stored in place of a secret. It has 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()
