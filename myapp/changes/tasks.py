"""A proposed change ends when it is old, with its credential, and when what it names is erased."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update

from myapp.changes.approval import dependents
from myapp.changes.approval.notices import mail_request
from myapp.changes.approval.waiting import CONNECTION_ENDED, end, standing
from myapp.changes.area import changes
from myapp.changes.models import PENDING, ConnectionRead, ProposedChange, Status
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.erasure import erased, has_trace
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock

__all__ = ["dependents", "mail_request"]

# After this an applied change is still known by its activity.
KEPT_FOR = timedelta(days=90)

_ENDS = {
    "token.revoked": ProposedChange.asker,
    "app.disconnected": ProposedChange.asker,
    "user.deactivated": ProposedChange.user_id,
}


@changes.every(seconds=600)
def expire() -> None:
    for change_id in db.session.scalars(select(ProposedChange.id).filter_by(status=PENDING)).all():
        change = db.session.get_one(ProposedChange, change_id)
        status, reason = standing(change)
        if status == "expired":
            with transaction():
                end(change, status, reason)
    with transaction():
        long_ago = clock.now() - KEPT_FOR
        db.session.execute(delete(ProposedChange).where(ProposedChange.created_at < long_ago))
        db.session.execute(delete(ConnectionRead).where(ConnectionRead.at < long_ago))


@activity.recorded.connect
def _notice_endings(_actor: Actor, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.action in _ENDS:
            _end_all(_ENDS[entry.action] == entry.subject_id, "expired", CONNECTION_ENDED)


@erased.connect
def _notice_erasure(_actor: Actor, traces: list[str]) -> None:
    if db.session.scalar(select(ProposedChange.id).limit(1)):
        erase_from_proposals.enqueue({"traces": traces})


@changes.job("changes.erase_from_proposals", attempts=5)
def erase_from_proposals(job: RunningJob) -> None:
    names_it = has_trace(job.payload["traces"], ProposedChange.about)
    with transaction():
        db.session.execute(update(ProposedChange).where(names_it).values(reason=None))
        _end_all(names_it, "failed", "Something that it named has been erased.")


def _end_all(which: ColumnElement[bool], status: Status, reason: str) -> None:
    for change in db.session.scalars(
        select(ProposedChange).filter_by(status=PENDING).where(which)
    ).all():
        end(change, status, reason)
