"""What a tool server is shown: its secret header, or the token from an admin's sign-in."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import or_, update

from myapp.assistant.catalog import Server
from myapp.assistant.custom import oauth
from myapp.assistant.custom.client import Unauthorized
from myapp.assistant.models import ServerSignIn
from myapp.core.db import db
from myapp.core.db.transactions import release_connection, transaction
from myapp.core.errors import Unavailable
from myapp.core.util import clock, codec, crypto

if TYPE_CHECKING:
    from mcp.shared.auth import OAuthToken

NOT_SIGNED_IN = "An admin must sign in to this tool server, under Admin, Tool servers."

_EARLY = timedelta(seconds=60)
# Longer than a request for tokens can take.
_LEASE = timedelta(seconds=20)


def sealed(value: dict[str, Any]) -> str:
    return crypto.encrypt(codec.dumps(value))


def unsealed(stored: str) -> dict[str, Any]:
    value: dict[str, Any] = codec.loads(crypto.decrypt(stored))
    return value


def sign_in_of(server_id: str) -> ServerSignIn | None:
    return db.session.get(ServerSignIn, server_id, populate_existing=True)


def keep_tokens(
    row: ServerSignIn,
    authority: oauth.Authority,
    client: oauth.Client,
    tokens: "OAuthToken",
    refresh_token: str | None = None,
) -> None:
    """`refresh_token` stays, where the server sends no new one."""
    row.tokens = sealed(
        {
            "authority": asdict(authority),
            "client": asdict(client),
            "access": tokens.access_token,
            "refresh": tokens.refresh_token or refresh_token,
        }
    )
    lifetime = (
        None if tokens.expires_in is None else timedelta(seconds=min(tokens.expires_in, 10**8))
    )
    row.renew_at = None if lifetime is None else clock.now() + lifetime - min(_EARLY, lifetime / 2)
    row.renewing_until = None


@contextmanager
def presenting(server: Server) -> Iterator[dict[str, str]]:
    """Yields the headers. A token that the block finds refused is renewed for the next request."""
    if server.header_name or (row := sign_in_of(server.id)) is None:
        yield server.headers()
        return
    stored = _current_tokens(row)
    try:
        yield {"Authorization": f"Bearer {unsealed(stored)['access']}"}
    except Unauthorized:
        _change(server.id, stored, renew_at=clock.now())
        raise Unavailable("The tool server refused its token. Try again with a new one.") from None


def _current_tokens(row: ServerSignIn | None) -> str:
    """A refresh token may be good only once, so one process renews it while the others wait."""
    give_up_at = time.monotonic() + _LEASE.total_seconds() + 1
    while row and row.tokens and time.monotonic() < give_up_at:
        server_id, stored, now = row.server_id, row.tokens, clock.now()
        if row.renew_at is None or now < row.renew_at:
            return stored
        is_free = or_(ServerSignIn.renewing_until.is_(None), ServerSignIn.renewing_until < now)
        if _change(server_id, stored, is_free, renewing_until=now + _LEASE):
            return _renewed(server_id, stored)
        release_connection()
        time.sleep(0.1)
        row = sign_in_of(server_id)
    raise Unavailable(NOT_SIGNED_IN)


def _renewed(server_id: str, stored: str) -> str:
    held = unsealed(stored)
    authority, client = oauth.Authority(**held["authority"]), oauth.Client(**held["client"])
    try:
        if not (refresh := held["refresh"]):
            raise oauth.GrantEnded("Its token has expired.")
        tokens = oauth.get_tokens(
            authority, client, grant_type="refresh_token", refresh_token=refresh
        )
    except oauth.GrantEnded as error:
        _change(server_id, stored, tokens="")
        raise Unavailable(f"{NOT_SIGNED_IN} {error.message}") from None
    except Unavailable:
        _change(server_id, stored, renewing_until=None)
        raise
    with transaction():
        if (row := sign_in_of(server_id)) is None or not row.tokens:
            raise Unavailable(NOT_SIGNED_IN)
        if row.tokens == stored:  # Or else an admin has signed in again meanwhile.
            keep_tokens(row, authority, client, tokens, refresh)
        return row.tokens


@transaction()
def _change(server_id: str, stored: str, *conditions: Any, **values: Any) -> bool:
    """Only while the tokens are still those that were read."""
    row = update(ServerSignIn).filter_by(server_id=server_id, tokens=stored).where(*conditions)
    return bool(db.session.connection().execute(row.values(**values)).rowcount)
