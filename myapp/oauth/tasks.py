from datetime import timedelta

from sqlalchemy import and_, delete, or_, select

from myapp.accounts.access import lock_accounts
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import clock
from myapp.oauth.area import oauth
from myapp.oauth.models import Application, Grant, Token
from myapp.oauth.operations.grants import has_live_token

NEVER_CONNECTED_FOR = timedelta(days=1)
# Long, because a client keeps its registration and does not expect to lose it.
IDLE_FOR = timedelta(days=180)
MAX_NEVER_CONNECTED = 1000


@oauth.every(seconds=600)
@transaction()
def prune() -> None:
    lock_accounts()
    now = clock.now()
    db.session.execute(delete(Token).where(Token.expires_at <= now))
    db.session.execute(delete(Grant).where(~has_live_token()))
    introduced_itself = and_(Application.origin != "admin", ~Application.blocked)
    never_connected = and_(introduced_itself, Application.last_used_at.is_(None))
    newest_first = select(Application.id).where(never_connected).order_by(Application.id.desc())
    unused = or_(
        and_(never_connected, Application.created_at < now - NEVER_CONNECTED_FOR),
        and_(introduced_itself, Application.last_used_at < now - IDLE_FOR),
        Application.id.in_(newest_first.offset(MAX_NEVER_CONNECTED).correlate(None)),
    )
    db.session.execute(delete(Application).where(unused))
