from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import (
    access_user,
    check_grantable,
    check_known,
    lock_accounts,
    user_by_id,
)
from myapp.accounts.bearer import TOKEN_PREFIX
from myapp.accounts.models import ApiToken
from myapp.accounts.permissions import MANAGE_OWN_TOKENS, MANAGE_USERS
from myapp.accounts.schemas import NewToken
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, NotFound
from myapp.core.guards import in_session, requires
from myapp.core.util.ids import digest, new_secret

TOKEN = "token"  # noqa: S105


@requires(MANAGE_OWN_TOKENS)
def create_token(actor: Actor, args: NewToken) -> str:
    check_known(actor, args.scopes, "scopes")
    check_grantable(actor, args.scopes)
    return issue_token(actor, actor.me, args)


@transaction()
def issue_token(actor: Actor, owner_id: str, args: NewToken) -> str:
    """Return the token itself, which is stored only as a digest. It never outranks its owner."""
    check_known(actor, args.scopes, "scopes")
    lock_accounts()
    if not user_by_id(owner_id).active:
        raise Conflict(f"{directory.name_of(owner_id)} is deactivated, so they can have no token.")
    secret = new_secret(TOKEN_PREFIX)
    token = ApiToken(
        user_id=owner_id,
        name=args.name,
        digest=digest(secret),
        scopes=sorted(set(args.scopes)) or None,
        expires_at=args.expires_at,
        mode=args.mode,
    )
    db.session.add(token)
    db.session.flush()
    activity.record(actor, Entry("token.created", TOKEN, token.id, after=_logged_values(token)))
    return secret


@in_session
def list_tokens(actor: Actor, owner_id: str) -> Sequence[ApiToken]:
    if owner_id != actor.user_id:
        actor.require(MANAGE_USERS)
    theirs = select(ApiToken).filter_by(user_id=owner_id).order_by(ApiToken.created_at.desc())
    return db.session.scalars(theirs).all()


@in_session
@transaction()
def revoke_token(actor: Actor, token_id: str) -> None:
    """One's own, or that of a user whom one manages."""
    lock_accounts()
    token = db.session.get(ApiToken, token_id)
    if token is None or not (token.user_id == actor.user_id or actor.can(MANAGE_USERS)):
        raise NotFound("There is no such token.")
    access_user(actor, token.user_id)
    db.session.delete(token)
    activity.record(actor, Entry("token.revoked", TOKEN, token.id, before=_logged_values(token)))


def _logged_values(token: ApiToken) -> dict[str, Any]:
    return {
        "name": token.name,
        "owner": token.user_id,
        "scopes": token.scopes,
        "mode": token.mode,
        "expires": token.expires_at and token.expires_at.date().isoformat(),
    }
