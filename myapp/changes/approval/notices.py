"""Telling a user that a change waits. Neither the note nor the mail holds any of its values."""

from datetime import datetime, timedelta

from sqlalchemy import func

from myapp.accounts.mailing import mail_user
from myapp.changes.approval.waiting import LIFETIME, asker_of, topic_of, waiting_for
from myapp.changes.area import changes
from myapp.changes.cards import asker_name
from myapp.changes.models import ProposedChange
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MAIL_ATTEMPTS
from myapp.core.util import clock
from myapp.core.util.text import counted
from myapp.core.web.urls import trusted_base_url
from myapp.inbox.delivering import deliver
from myapp.inbox.mailing import wants_mail_at_once
from myapp.inbox.models import APPROVAL

# One mail stands for all that a connection asks without a pause this long.
_QUIET = timedelta(hours=1)


def tell_user(
    actor: Actor, change_id: str, label: str, *, waiting: int, asked_before: datetime | None
) -> None:
    topic, name = topic_of(actor.me, asker_of(actor)), asker_name(actor.channel, actor.client)
    deliver(
        actor.me,
        sender=name,
        source_id=topic,
        topic=topic,
        title="A change waits for your approval"
        if waiting == 1
        else "Changes wait for your approval",
        message=f"{name}: {label}" if waiting == 1 else f"The latest from {name}: {label}",
        link=f"/changes/{change_id}" if waiting == 1 else "/changes",
        kind=APPROVAL,
        has_own_mail=True,
    )
    if wants_mail_at_once(actor.me) and (
        asked_before is None or clock.now() - asked_before > _QUIET
    ):
        mail_request.enqueue({"user": actor.me, "asker": asker_of(actor)})


@changes.job("changes.mail_request", attempts=MAIL_ATTEMPTS)
def mail_request(job: RunningJob) -> None:
    waiting = waiting_for(job.payload["user"], ProposedChange.asker == job.payload["asker"])
    if (latest := db.session.scalar(waiting.order_by(ProposedChange.id.desc()).limit(1))) is None:
        return
    count = db.session.execute(waiting.with_only_columns(func.count())).scalar_one()
    name = asker_name(latest.channel, latest.client)
    mail_user(
        job,
        latest.user_id,
        f"{name} asks for your approval",
        f"“{name}” wants to make {counted(count, 'change')} in your name. Nothing happens until "
        "you approve:",
        trusted_base_url() + (f"/changes/{latest.id}" if count == 1 else "/changes"),
        f"A change that is not decided expires after {LIFETIME.days} days.",
    )
