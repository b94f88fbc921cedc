"""One's own notifications."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select, update

from myapp.core.actor import Actor
from myapp.core.db import db, paging
from myapp.core.db.transactions import transaction
from myapp.core.guards import in_session
from myapp.core.schemas import PageArguments
from myapp.inbox.models import Notification


@in_session
def my_notifications(actor: Actor, page: PageArguments) -> paging.Slice[Notification]:
    """The latest first. One that is repeated moves to the top."""
    mine = select(Notification).filter_by(user_id=actor.me)
    return paging.paginate_moving(
        mine,
        page,
        Notification.created_at,
        Notification.id,
        descending=True,
        changed_since=lambda moment: Notification.created_at > moment,
    )


@in_session
def unread_count(actor: Actor) -> int:
    unread = select(func.count()).select_from(Notification).filter_by(user_id=actor.me, read=False)
    return db.session.execute(unread).scalar_one()


@in_session
@transaction()
def mark_read(actor: Actor, ids: Sequence[str] | None = None) -> None:
    """Without `ids`, all of them."""
    unread = update(Notification).filter_by(user_id=actor.me, read=False).values(read=True)
    db.session.execute(unread if ids is None else unread.where(Notification.id.in_(ids)))


@in_session
@transaction()
def clear_read(actor: Actor) -> None:
    """Open questions stay."""
    db.session.execute(
        delete(Notification).filter_by(user_id=actor.me, read=True, answer_path=None)
    )


@in_session
def mark_topic_read(actor: Actor, topic: str) -> None:
    """For a page that shows what the notifications of a topic are about."""
    unread = select(Notification.id).filter_by(user_id=actor.me, read=False, topic=topic)
    if ids := db.session.scalars(unread).all():
        mark_read(actor, ids)
