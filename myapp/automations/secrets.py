"""Secrets as steps use them: only towards their own hosts, and never in what is recorded."""

import base64
import html
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

import httpx2
from sqlalchemy import select

from myapp.automations.language.values import as_text
from myapp.automations.models import Secret
from myapp.core.db import db
from myapp.core.errors import Invalid, Unavailable, choices, quoted
from myapp.core.util import codec
from myapp.core.util.crypto import decrypt


def origin_of(address: str) -> str | None:
    """Scheme, host and port, read by the same parser that makes the request."""
    try:
        url = httpx2.URL(address)
        known = url.scheme in ("http", "https") and url.host
    except (httpx2.InvalidURL, UnicodeError):
        return None
    return f"{url.scheme}://{url.netloc.decode()}" if known else None


def mask(name: str) -> str:
    return f"[secret {name}]"


def origins_by_name() -> dict[str, list[str]]:
    rows = db.session.execute(select(Secret.name, Secret.origins).order_by(Secret.name))
    return {row.name: row.origins for row in rows}


def unknown_secret(name: str, known: Iterable[str]) -> str:
    return (
        f"There is no secret {quoted(name)}. Valid: {choices(known)}. "
        "People add secrets at /automation/secrets."
    )


class Vault:
    """The secrets, for one request."""

    def __init__(self) -> None:
        self._secrets = {secret.name: secret for secret in db.session.scalars(select(Secret))}
        self.used: set[str] = set()

    def reveal(self, name: str) -> str:
        if name not in self._secrets:
            raise Invalid(unknown_secret(name, self._secrets))
        self.used.add(name)
        return decrypt(self._secrets[name].encrypted)

    def check_destination(self, origin: str | None) -> None:
        for name in sorted(self.used):
            if origin not in (allowed := self._secrets[name].origins):
                raise Invalid(f"The secret {name} may be sent only to {choices(allowed)}.")

    def scrub(self, value: Any, origin: str | None) -> Any:
        """Mask every secret that this host may know, since it could send back an earlier one."""
        masks = {
            spelling: mask(name)
            for name, secret in self._secrets.items()
            if origin in secret.origins
            for spelling in _spellings(secret)
        }
        if not masks:
            return value
        pattern = re.compile("|".join(map(re.escape, sorted(masks, key=len, reverse=True))))
        return _scrubbed(value, pattern, masks)


def _spellings(secret: Secret) -> set[str]:
    try:
        value = decrypt(secret.encrypted)
    except Unavailable:  # Unreadable, so it cannot have been sent since.
        return set()
    in_json = codec.dumps(value)[1:-1]
    encoded = base64.b64encode(value.encode()).decode().rstrip("=")
    escaped = (quote(value), quote(value, safe=""), quote_plus(value), html.escape(value))
    # "Bearer abc" is often echoed without its first word.
    words = (word for word in value.split() if len(word) >= 8)
    return {value, in_json, in_json.replace("/", "\\/"), encoded, *escaped, *words}


def _scrubbed(value: Any, pattern: re.Pattern[str], masks: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {
            _scrubbed(key, pattern, masks): _scrubbed(item, pattern, masks)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_scrubbed(item, pattern, masks) for item in value]
    text, found = pattern.subn(lambda match: masks[match[0]], as_text(value))
    return text if found else value
