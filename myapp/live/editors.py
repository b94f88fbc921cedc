"""Who has a wiki page open in the editor."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.transactions import transaction
from myapp.core.errors import Unavailable
from myapp.core.guards import requires
from myapp.core.util import clock
from myapp.live.models import Editor
from myapp.wiki.access import find_page, may_edit
from myapp.wiki.permissions import READ, UPDATE

# How long someone counts whose tab is hidden, or whose browser could not say that it left.
LIFETIME = timedelta(minutes=2)


@requires(READ, UPDATE)
def join_editors(actor: Actor, page_id: str) -> list[str]:
    """The names of the others. It writes about once a minute, and never waits to."""
    page, now = find_page(actor, page_id), clock.now()
    if not may_edit(actor, page):
        return []
    present = select(Editor.user_id, Editor.until).filter_by(page_id=page.id)
    until = dict(db.session.execute(present.where(Editor.until > now)).all())
    if until.pop(actor.me, now) < now + LIFETIME / 2:
        with suppress(Unavailable), transaction(wait=False):
            is_mine = (Editor.page_id == page.id) & (Editor.user_id == actor.me)
            db.session.execute(delete(Editor).where(is_mine | (Editor.until <= now)))
            insert_if_absent(Editor, page_id=page.id, user_id=actor.me, until=now + LIFETIME)
    return sorted(map(directory.name_of, until))


@requires(READ, UPDATE)
@transaction()
def leave_editors(actor: Actor, page_id: str) -> None:
    db.session.execute(delete(Editor).filter_by(page_id=page_id, user_id=actor.me))
