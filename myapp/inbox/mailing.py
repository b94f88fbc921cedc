"""Mail about unread notifications: at once, as a daily digest, or not at all."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from sqlalchemy import func, select, update

from myapp.accounts.mailing import mail_user
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MAIL_ATTEMPTS, mail_is_set_up
from myapp.core.util import clock
from myapp.core.web.urls import trusted_base_url
from myapp.inbox.area import inbox
from myapp.inbox.items import Item, items_of, reader
from myapp.inbox.models import MailChoice, Notification

Frequency = Literal["at_once", "daily", "none"]
DIGEST_AT = time(8)

# After this many messages within the pause, the next waits that long and takes all that has come.
_BURST, _PAUSE = 5, timedelta(minutes=10)
_MAX_COUNTED = 200
_MAX_LISTED = 50
_MAX_QUOTED = 1000


def frequency_of(user_id: str) -> str:
    chosen = select(MailChoice.frequency).filter_by(user_id=user_id)
    return db.session.scalar(chosen) or "at_once"


def wants_mail_at_once(user_id: str) -> bool:
    return mail_is_set_up() and frequency_of(user_id) == "at_once"


def plan_mail(
    user_id: str, earlier: Notification | None = None, *, has_own_mail: bool = False
) -> datetime | None:
    """When a notification is to be mailed, with a job for then. `earlier` is the one it repeats."""
    if earlier and earlier.mail_due_at:
        return earlier.mail_due_at
    if not (mail_is_set_up() and (person := reader(user_id))):
        return None
    frequency, now = frequency_of(user_id), clock.now()
    if frequency == "daily":
        due = _next_digest(person)
    elif frequency == "none" or has_own_mail:
        return None
    elif _is_in_a_burst(user_id):
        due = now + _PAUSE
    else:
        due = max(now, earlier.created_at + _PAUSE) if earlier else now
    mail_unread.enqueue({"user": user_id}, at=due)
    return due


def _next_digest(person: Actor) -> datetime:
    today, zone = clock.today(person.timezone), ZoneInfo(person.timezone)
    times = (datetime.combine(today + timedelta(days), DIGEST_AT, zone) for days in (0, 1))
    return next(moment for moment in times if moment > clock.now())


def _is_in_a_burst(user_id: str) -> bool:
    lately = select(Notification.mail_job).where(
        Notification.user_id == user_id, Notification.created_at > clock.now() - _PAUSE
    )
    jobs = lately.order_by(Notification.created_at).limit(_MAX_COUNTED).subquery()
    messages, notes = db.session.execute(
        select(func.count(jobs.c[0].distinct()), func.count())
    ).one()
    return messages >= _BURST or notes == _MAX_COUNTED


@inbox.job("inbox.mail", attempts=MAIL_ATTEMPTS)
def mail_unread(job: RunningJob) -> None:
    """It takes all that is due, so that other jobs find nothing and a retry finds the same."""
    user_id = job.payload["user"]
    unread = Notification.user_id == user_id, ~Notification.read
    due = update(Notification).where(*unread, Notification.mail_due_at <= clock.now())
    with transaction():
        db.session.execute(due.values(mail_due_at=None, mail_job=job.id))
    if not (mail_is_set_up() and (person := reader(user_id))) or frequency_of(user_id) == "none":
        return
    taken = select(Notification).where(*unread, Notification.mail_job == job.id)
    if items := items_of(person, db.session.scalars(taken.order_by(Notification.created_at)).all()):
        subject = items[0].title if len(items) == 1 else f"{len(items):,} new items in your Inbox"
        mail_user(job, user_id, subject, *_paragraphs(items))


def _paragraphs(items: Sequence[Item]) -> list[str]:
    inbox_url, paragraphs = f"{trusted_base_url()}/inbox", []
    for item in items[:_MAX_LISTED]:
        quote = item.message[:_MAX_QUOTED] + "…" * (len(item.message) > _MAX_QUOTED)
        opens = item.link and not item.note.answer_path
        url = f"{inbox_url}/{item.note.id}/open" if opens else inbox_url
        paragraphs.append("\n".join(filter(None, (item.title, quote, url))))
    if (rest := len(items) - _MAX_LISTED) > 0:
        paragraphs.append(f"And {rest:,} more: {inbox_url}")
    return [*paragraphs, f"To choose how often you get this mail: {inbox_url}/settings"]
