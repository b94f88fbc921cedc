"""Codes and tokens: stored as digests, and turned back into actors."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select, update

from myapp.accounts.bearer import KnownCredential, actor_using
from myapp.core.actor import Actor
from myapp.core.db import db, rows_changed
from myapp.core.db.cache import cached
from myapp.core.errors import Unauthenticated
from myapp.core.util import clock
from myapp.core.util.ids import digest, new_secret
from myapp.oauth.addresses import is_our_resource
from myapp.oauth.models import Grant, Token, TokenKind

PREFIXES: dict[TokenKind, str] = {"code": "mrc_", "access": "mra_", "refresh": "mrr_"}
LIFETIMES: dict[TokenKind, timedelta] = {
    "code": timedelta(minutes=5),
    "access": timedelta(hours=1),
    "refresh": timedelta(days=30),
}


def new_token(kind: TokenKind) -> str:
    return new_secret(PREFIXES[kind])


def store(
    kind: TokenKind, secret: str, grant_id: str, scopes: Sequence[str], **bound_to: str | None
) -> None:
    expires_at = clock.now() + LIFETIMES[kind]
    db.session.add(
        Token(
            digest=digest(secret),
            kind=kind,
            grant_id=grant_id,
            scopes=list(scopes),
            expires_at=expires_at,
            **bound_to,
        )
    )


def find(kind: TokenKind, secret: str) -> Token | None:
    """One that has not expired. It may be spent."""
    token = _stored(kind, digest(secret))
    return token if token and token.expires_at > clock.now() else None


def _stored(kind: TokenKind, token_digest: str) -> Token | None:
    query = select(Token).filter_by(digest=token_digest, kind=kind)
    return db.session.scalar(query.execution_options(populate_existing=True))


def spend(token_digest: str) -> bool:
    """True for exactly one of the requests that present it."""
    unspent = update(Token).filter_by(digest=token_digest, spent_at=None)
    return bool(rows_changed(unspent.values(spent_at=clock.now())))


def actor_for_access_token(secret: str) -> Actor:
    credential, resource = _known(digest(secret))
    if not is_our_resource(resource):
        raise Unauthenticated("This token was issued for another address.")
    return actor_using(credential, Grant, "mcp")


@cached
def _known(token_digest: str) -> tuple[KnownCredential, str]:
    token = _stored("access", token_digest)
    if token is None:
        raise Unauthenticated("This token is not valid. It may have been revoked.")
    grant = token.grant
    credential = KnownCredential(
        grant.id,
        grant.user_id,
        grant.application.name,
        tuple(token.scopes),
        token.expires_at,
        grant.last_used_at,
        grant.mode,
        grant.paused,
    )
    return credential, grant.resource
