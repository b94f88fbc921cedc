"""Putting notifications in people's inboxes, and taking them out. Call these in a transaction."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Delete, Update, delete, insert, select, update

from myapp.core.actor import Actor
from myapp.core.audit.erasure import has_trace
from myapp.core.audit.marks import mark_changed
from myapp.core.db import db, rows_changed
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.inbox.items import reader, seen_among
from myapp.inbox.mailing import plan_mail
from myapp.inbox.models import NOTE, QUOTE, Notification

_MAX_QUOTED = 100


def deliver(
    user_id: str,
    *,
    sender: str,
    source_id: str,
    title: str = "",
    message: str = "",
    link: str = "",
    about: Collection[str] = (),
    quotes: Iterable[str] = (),
    topic: str | None = None,
    answer_path: str | None = None,
    kind: str = NOTE,
    count: int = 1,
    has_own_mail: bool = False,
) -> bool:
    """Whether it is news: not while an unread one has the same topic, which counts it instead.

    A sender with `has_own_mail` writes to those who want mail at once. Digests still include it.
    `quotes` are ids. The note hides if its user loses sight of one. Those that they do not see now
    are left out, since the sender has chosen to tell them.
    """
    if (quoted := list(dict.fromkeys(quotes))[:_MAX_QUOTED]) and (person := reader(user_id)):
        about = sorted(seen_among(person, quoted))
        kind = QUOTE if about else kind
    content = {
        "sender": sender,
        "source_id": source_id,
        "about": " ".join(about),
        "title": title,
        "message": message,
        "link": link or None,
        "answer_path": answer_path,
        "kind": kind,
        "created_at": clock.now(),
    }
    mark_changed(inbox_topic(user_id))
    earlier = unread_of(user_id, topic) if topic else None
    content["mail_due_at"] = plan_mail(user_id, earlier, has_own_mail=has_own_mail)
    if earlier:
        unread = update(Notification).filter_by(id=earlier.id, read=False)
        if rows_changed(unread.values(count=Notification.count + count, **content)):
            return False
    new = {"id": new_id("note"), "user_id": user_id, "topic": topic, "count": count, "read": False}
    db.session.connection().execute(insert(Notification), new | content)
    return True


def deliver_about(
    user_id: str, by: Actor, subject_ids: Sequence[str], *, kind: str, topic: str, keep: int
) -> None:
    """One item for all the subjects of a topic. It counts them, and holds the last `keep` ids."""
    earlier = unread_of(user_id, topic)
    known = earlier.about.split() if earlier else []
    about = list(dict.fromkeys([*subject_ids, *known]))
    deliver(
        user_id,
        sender=sender_name(by),
        source_id=topic,
        about=about[:keep],
        topic=topic,
        kind=kind,
        count=len(about) - len(known),
    )


def unread_of(user_id: str, topic: str) -> Notification | None:
    unread = select(Notification).filter_by(user_id=user_id, read=False, topic=topic).limit(1)
    return db.session.scalar(unread.execution_options(populate_existing=True))


def sender_name(actor: Actor) -> str:
    if not actor.is_agent:
        return actor.name
    return f"{actor.client or 'An agent'} (for {actor.name})"


def others_than(actor: Actor, user_ids: Iterable[str]) -> list[str]:
    """Nobody is told of their own doing. An automation runs while its owner looks elsewhere."""
    own = None if actor.channel == "automation" else actor.user_id
    return [one for one in dict.fromkeys(user_ids) if one != own]


def inbox_topic(user_id: str) -> str:
    return f"inbox:{user_id}"


def change_notifications(statement: Update | Delete) -> None:
    """So that the open pages of those whose notifications they are look again."""
    users = db.session.scalars(statement.returning(Notification.user_id)).all()
    mark_changed(*map(inbox_topic, users))


def close_questions(verdict: str, *which: ColumnElement[bool]) -> None:
    """They lose their buttons, and say how they ended."""
    closing = update(Notification).where(Notification.answer_path.is_not(None), *which)
    ended = Notification.message + f"\n\n{verdict}"
    change_notifications(closing.values(answer_path=None, message=ended, read=True))


def withdraw(source_ids: Collection[str]) -> None:
    change_notifications(delete(Notification).where(Notification.source_id.in_(source_ids)))


def withdraw_erased(traces: Sequence[str]) -> None:
    mentions = has_trace(traces, Notification.about, Notification.source_id, Notification.link)
    change_notifications(delete(Notification).where(mentions))
