"""One's own notifications."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, delete, func, select, update

from myapp.core.actor import Actor
from myapp.core.db import db, paging
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.transactions import transaction
from myapp.core.errors import NotFound
from myapp.core.guards import in_session
from myapp.core.schemas import Input, PageArguments
from myapp.inbox.delivering import change_notifications
from myapp.inbox.items import KINDS, Item, items_of
from myapp.inbox.mailing import Frequency, frequency_of, plan_mail
from myapp.inbox.models import APPROVAL, QUOTE, MailChoice, Notification

# Access is checked for each, so no more are counted. The badge stops at 99.
_MAX_CHECKED = 200
_IS_OPEN_QUESTION = Notification.answer_path.is_not(None) | (Notification.kind == APPROVAL)


class ChooseMail(Input):
    frequency: Frequency


@in_session
def my_notifications(actor: Actor, page: PageArguments) -> paging.Slice[Notification]:
    """The latest first. One that is repeated moves to the top. Show them through `items_of`."""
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
def waiting_items(actor: Actor, limit: int) -> list[Item]:
    """Open questions, and then what is unread."""
    mine = select(Notification).filter_by(user_id=actor.me)
    waiting = mine.where(_IS_OPEN_QUESTION | ~Notification.read).limit(_MAX_CHECKED)
    in_order = waiting.order_by(_IS_OPEN_QUESTION.desc(), Notification.created_at.desc())
    return items_of(actor, db.session.scalars(in_order).all())[:limit]


@in_session
def unread_count(actor: Actor) -> int:
    by_kind = select(Notification.kind, func.count()).filter_by(user_id=actor.me, read=False)
    counts = dict(db.session.execute(by_kind.group_by(Notification.kind)).all())
    count: int = sum(n for kind, n in counts.items() if kind not in KINDS)
    if counts.keys() & KINDS.keys():
        checked = _latest(actor, ~Notification.read, Notification.kind.in_(KINDS))
        count += len(items_of(actor, db.session.scalars(checked.limit(_MAX_CHECKED)).all()))
    return count


@in_session
def unread_subjects(actor: Actor) -> list[str]:
    """The ids of what `unread_count` checks access to, whether or not the actor sees it."""
    checked = _latest(actor, ~Notification.read, Notification.kind.in_(KINDS)).limit(_MAX_CHECKED)
    return " ".join(db.session.scalars(checked.with_only_columns(Notification.about))).split()


@in_session
def open_item(actor: Actor, note_id: str) -> Item:
    notes = db.session.scalars(_latest(actor, Notification.id == note_id)).all()
    if not (items := items_of(actor, notes)):
        raise NotFound("This is no longer in your Inbox.")
    _mark_unread_ones(actor, Notification.id == note_id)
    return items[0]


@in_session
@transaction()
def mark_read(actor: Actor, ids: Sequence[str] | None = None) -> None:
    """Without `ids`, all of them."""
    unread = update(Notification).filter_by(user_id=actor.me, read=False).values(read=True)
    change_notifications(unread if ids is None else unread.where(Notification.id.in_(ids)))


@in_session
@transaction()
def clear_read(actor: Actor) -> None:
    """Open questions stay."""
    read = delete(Notification).filter_by(user_id=actor.me, read=True)
    change_notifications(read.where(~_IS_OPEN_QUESTION))


@in_session
def mark_topic_read(actor: Actor, topic: str) -> None:
    """For a page that shows what the notifications of a topic are about."""
    _mark_unread_ones(actor, Notification.topic == topic)


@in_session
def mark_subject_read(actor: Actor, subject_id: str) -> None:
    """For the page of a record, or a wiki page: the items that it shows, which a note is not."""
    is_shown = Notification.kind.in_(KINDS.keys() - {QUOTE})
    _mark_unread_ones(actor, Notification.about == subject_id, is_shown)


@in_session
@transaction()
def choose_mail(actor: Actor, args: ChooseMail) -> None:
    """What has not been mailed yet follows the new choice."""
    if args.frequency == frequency_of(actor.me):
        return
    insert_if_absent(MailChoice, user_id=actor.me, frequency=args.frequency)
    chosen = update(MailChoice).filter_by(user_id=actor.me).values(frequency=args.frequency)
    db.session.execute(chosen)
    planned = Notification.user_id == actor.me, Notification.mail_due_at.is_not(None)
    if db.session.scalar(select(Notification.id).where(*planned).limit(1)):
        due = plan_mail(actor.me)
        db.session.execute(update(Notification).where(*planned).values(mail_due_at=due))


def _latest(actor: Actor, *which: ColumnElement[bool]) -> Select[Notification]:
    mine = select(Notification).filter_by(user_id=actor.me).where(*which)
    return mine.order_by(Notification.created_at.desc())


def _mark_unread_ones(actor: Actor, *which: ColumnElement[bool]) -> None:
    """It looks first, so that a page with none takes no write lock."""
    unread = select(Notification.id).filter_by(user_id=actor.me, read=False).where(*which)
    if ids := db.session.scalars(unread).all():
        mark_read(actor, ids)
