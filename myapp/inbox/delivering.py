"""Putting notifications in people's inboxes, and taking them out. Call these in a transaction."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, delete, insert, update

from myapp.core.audit.erasure import has_trace
from myapp.core.db import db, rows_changed
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.inbox.models import Notification


def deliver(
    user_id: str,
    *,
    sender: str,
    source_id: str,
    title: str,
    message: str,
    link: str,
    about: Collection[str] = (),
    topic: str | None = None,
    answer_path: str | None = None,
) -> bool:
    """Whether it is news: not while an unread one has the same topic, which counts it instead."""
    content = {
        "sender": sender,
        "source_id": source_id,
        "about": " ".join(about),
        "title": title,
        "message": message,
        "link": link or None,
        "answer_path": answer_path,
        "created_at": clock.now(),
    }
    if topic:
        unread = update(Notification).filter_by(user_id=user_id, read=False, topic=topic)
        if rows_changed(unread.values(count=Notification.count + 1, **content)):
            return False
    new = {"id": new_id("note"), "user_id": user_id, "topic": topic, "count": 1, "read": False}
    db.session.connection().execute(insert(Notification), new | content)
    return True


def close_questions(verdict: str, *which: ColumnElement[bool]) -> None:
    """They lose their buttons, and say how they ended."""
    closing = update(Notification).where(Notification.answer_path.is_not(None), *which)
    ended = Notification.message + f"\n\n{verdict}"
    db.session.connection().execute(closing.values(answer_path=None, message=ended, read=True))


def withdraw(source_ids: Collection[str]) -> None:
    db.session.execute(delete(Notification).where(Notification.source_id.in_(source_ids)))


def withdraw_erased(traces: Sequence[str]) -> None:
    mentions = has_trace(traces, Notification.about, Notification.source_id, Notification.link)
    db.session.execute(delete(Notification).where(mentions))
