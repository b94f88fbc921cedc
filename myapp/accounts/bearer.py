"""Turns an `Authorization: Bearer mrk_…` header into an actor."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select, update

from myapp.accounts.actors import actor_for
from myapp.accounts.models import ApiToken
from myapp.core.actor import Actor, Channel, Mode
from myapp.core.db import Base, db
from myapp.core.db.cache import cached
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, Unauthenticated, Unavailable
from myapp.core.util import clock
from myapp.core.util.ids import digest

TOKEN_PREFIX = "mrk_"  # noqa: S105
# Last use is kept to the minute, so that reads stay reads.
LAST_USE_PRECISION = timedelta(minutes=1)


@dataclass
class KnownCredential:
    id: str
    user_id: str
    name: str
    scopes: tuple[str, ...] | None
    expires_at: datetime | None
    last_used_at: datetime | None
    mode: Mode
    paused: bool


class Paused(Forbidden):
    """Not a 401, which would make a client drop its tokens. An agent may go on asking all night."""

    logged = True


def bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("Send a token in the header Authorization: Bearer mrk_…")
    return secret.strip()


def actor_for_token(secret: str, channel: Channel) -> Actor:
    return actor_using(_known_token(digest(secret)), ApiToken, channel)


def actor_using(token: KnownCredential, model: type[Base], channel: Channel) -> Actor:
    """The actor behind a token, whose use is noted in its row of `model`."""
    now = clock.now()
    if token.expires_at and token.expires_at <= now:
        raise Unauthenticated("This token has expired.")
    if token.paused:
        raise Paused("Its user has paused this connection. It works again once they resume it.")
    actor = actor_for(
        token.user_id,
        channel,
        scopes=token.scopes,
        credential=token.id,
        client=token.name,
        mode=token.mode,
    )
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
        token.last_used_at = now
        with suppress(Unavailable), transaction(wait=False):
            db.session.execute(update(model).filter_by(id=token.id).values(last_used_at=now))
    return actor


@cached
def _known_token(token_digest: str) -> KnownCredential:
    query = select(ApiToken).filter_by(digest=token_digest)
    token = db.session.scalar(query.execution_options(populate_existing=True))
    if token is None:
        raise Unauthenticated("This token is not valid. It may have been revoked.")
    scopes = None if token.scopes is None else tuple(token.scopes)
    return KnownCredential(
        token.id,
        token.user_id,
        token.name,
        scopes,
        token.expires_at,
        token.last_used_at,
        token.mode,
        token.paused,
    )
