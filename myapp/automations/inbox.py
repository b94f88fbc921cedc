"""Putting notifications in people's inboxes."""

from sqlalchemy import insert, update

from myapp.automations.models import Notification
from myapp.core.db import db, rows_changed
from myapp.core.util import clock
from myapp.core.util.ids import new_id


def deliver(
    user_id: str,
    *,
    sender: str,
    run_id: str,
    title: str,
    message: str,
    link: str,
    topic: str | None = None,
) -> bool:
    """Whether it is news: not while an unread one has the same topic, which counts it instead."""
    content = {
        "sender": sender,
        "run_id": run_id,
        "title": title,
        "message": message,
        "link": link or None,
        "created_at": clock.now(),
    }
    if topic:
        unread = update(Notification).filter_by(user_id=user_id, read=False, topic=topic)
        if rows_changed(unread.values(count=Notification.count + 1, **content)):
            return False
    new = {"id": new_id("note"), "user_id": user_id, "topic": topic, "count": 1, "read": False}
    db.session.connection().execute(insert(Notification), new | content)
    return True
