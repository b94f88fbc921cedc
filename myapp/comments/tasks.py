"""Comments go when their record, model or page is erased."""

from collections.abc import Sequence

from sqlalchemy import select

from myapp.comments import store
from myapp.comments.area import comments
from myapp.comments.models import Comment
from myapp.comments.operations import COMMENT
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.erasure import erased
from myapp.core.db import db
from myapp.core.jobs.queue import RunningJob


@erased.connect
def _notice_erasure(actor: Actor, traces: list[str]) -> None:
    on_them = Comment.subject_id.in_(traces)
    named = select(Comment.id, Comment.subject_id).where(on_them, Comment.model_id.is_not(None))
    rows = db.session.execute(named).all()
    store.remove_all(on_them)
    # Copies of one that a merge has moved name its first record, so they go by its own id.
    if gone := [Entry("comment.erased", COMMENT, one, after={"on": on}) for one, on in rows]:
        activity.record(actor, *gone)


@activity.recorded.connect
def _notice_erased_models(_actor: Actor, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.action == "model.erased":
            _erase_of_model.enqueue({"model": int(entry.subject_id)})


@comments.job("comments.erase_of_model", attempts=5, transactional=True)
def _erase_of_model(job: RunningJob) -> None:
    if store.remove_some(Comment.model_id == job.payload["model"]):
        _erase_of_model.enqueue(job.payload)
