"""Notifications go when they are old, or when what they are about is erased."""

from datetime import timedelta

from sqlalchemy import delete, select

from myapp.core.actor import Actor
from myapp.core.audit.erasure import erased
from myapp.core.audit.marks import prune_marks
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.inbox.area import inbox
from myapp.inbox.delivering import withdraw_erased
from myapp.inbox.following import forget_follows
from myapp.inbox.models import Notification

KEEP_NOTIFICATIONS = timedelta(days=30)

_CHUNK = 1000

inbox.every(seconds=120)(prune_marks)


@inbox.every(seconds=3600)
def prune() -> None:
    old = select(Notification.id).where(Notification.created_at < clock.now() - KEEP_NOTIFICATIONS)
    while ids := db.session.scalars(old.limit(_CHUNK)).all():
        with transaction():
            db.session.execute(delete(Notification).where(Notification.id.in_(ids)))


@erased.connect
def _notice_erasure(_actor: Actor, traces: list[str]) -> None:
    forget_follows(traces)
    if db.session.scalar(select(Notification.id).limit(1)):
        erase_notifications.enqueue({"traces": traces})


@inbox.job("inbox.erase_notifications", attempts=5)
def erase_notifications(job: RunningJob) -> None:
    with transaction():
        withdraw_erased(job.payload["traces"])
