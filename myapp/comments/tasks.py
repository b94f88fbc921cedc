"""Comments go when their record, model or page is erased."""

from collections.abc import Sequence

from myapp.comments import store
from myapp.comments.area import comments
from myapp.comments.models import Comment
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.erasure import erased_traces
from myapp.core.jobs.queue import RunningJob


@activity.recorded.connect
def _notice_erasure(_actor: Actor, entries: Sequence[Entry]) -> None:
    for traces in erased_traces(entries):
        store.remove_all(Comment.subject_id.in_(traces))
    for entry in entries:
        if entry.action == "model.erased":
            _erase_of_model.enqueue({"model": int(entry.subject_id)})


@comments.job("comments.erase_of_model", attempts=5, transactional=True)
def _erase_of_model(job: RunningJob) -> None:
    if store.remove_some(Comment.model_id == job.payload["model"]):
        _erase_of_model.enqueue(job.payload)
