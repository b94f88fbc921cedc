from myapp.accounts.access import check_grantable, check_known
from myapp.accounts.bearer import TOKEN_PREFIX
from myapp.accounts.models import ApiToken
from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.accounts.schemas import NewToken
from myapp.core import activity
from myapp.core.activity import Entry
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.guards import requires
from myapp.core.ids import digest, new_secret
from myapp.core.transactions import transaction


@requires(MANAGE_OWN_TOKENS)
def create_token(actor: Actor, args: NewToken) -> str:
    check_known(args.scopes, "scopes")
    check_grantable(actor, args.scopes)
    return issue_token(actor, actor.me, args)


@transaction()
def issue_token(actor: Actor, owner_id: str, args: NewToken) -> str:
    """Return the token itself, which is stored only as a digest. It never outranks its owner."""
    check_known(args.scopes, "scopes")
    secret = new_secret(TOKEN_PREFIX)
    token = ApiToken(
        user_id=owner_id,
        name=args.name,
        digest=digest(secret),
        scopes=sorted(set(args.scopes)) or None,
        expires_at=args.expires_at,
    )
    db.session.add(token)
    db.session.flush()
    after = {"name": token.name, "scopes": token.scopes}
    activity.record(actor, Entry("token.created", "token", token.id, after=after))
    return secret
