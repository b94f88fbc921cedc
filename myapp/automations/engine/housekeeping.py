"""Old runs are pruned, and what is erased leaves the runs that saw it."""

from collections import defaultdict
from datetime import timedelta

from sqlalchemy import Text, bindparam, case, cast, delete, exists, select, union, union_all, update

from myapp.automations import catalog
from myapp.automations.area import automations
from myapp.automations.engine.journal import forget_looping_runs
from myapp.automations.models import Run, Step, run_path
from myapp.core.actor import Actor
from myapp.core.audit.erasure import erased, has_trace
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.core.util.ids import ids_in
from myapp.inbox.delivering import close_questions, withdraw, withdraw_erased
from myapp.inbox.models import ONLY_FOR_ERASURE, Notification

KEEP_RUNS = timedelta(days=30)

_CHUNK = 200
_LOOK_AGAIN = timedelta(minutes=10)


automations.every(seconds=60)(forget_looping_runs)


@automations.every(seconds=3600)
def prune() -> None:
    old = select(Run.id).where(Run.finished_at < clock.now() - KEEP_RUNS).limit(_CHUNK)
    while ids := db.session.scalars(old).all():
        with transaction():
            pruned = delete(Run).where(Run.id.in_(ids), Run.finished_at.is_not(None))
            withdraw(db.session.scalars(pruned.returning(Run.id)).all())


def detach_notifications(automation_id: str) -> None:
    """Only its run shows what a notification is about. Note that on each, before the runs go."""
    sent = select(Run.id).where(
        Run.automation_id == automation_id, exists().where(Notification.source_id == Run.id)
    )
    seen = union_all(
        select(Run.id, cast(Run.payload, Text)).where(Run.id.in_(sent)),
        *(
            select(Step.run_id, cast(column, Text)).where(Step.run_id.in_(sent))
            for column in (Step.input, Step.output)
        ),
    )
    close_questions("The automation was deleted.", Notification.source_id.in_(sent))
    about: dict[str, set[str]] = defaultdict(set)
    for run_id, text in db.session.execute(seen):
        about[run_id].update(ids_in(text or ""))
    if about:
        dead_link = Notification.link == bindparam("page")
        db.session.connection().execute(
            update(Notification)
            .where(Notification.source_id == bindparam("run"))
            .values(
                about=Notification.about + ONLY_FOR_ERASURE + bindparam("ids"),
                link=case((dead_link, None), else_=Notification.link),
            ),
            [
                {"run": run_id, "page": run_path(run_id), "ids": " ".join(ids)}
                for run_id, ids in about.items()
            ],
        )


@erased.connect
def _notice_erasure(_actor: Actor, traces: list[str]) -> None:
    if catalog.known():
        erase_run_data.enqueue({"traces": traces})


@automations.job("automation.erase_run_data", attempts=5)
def erase_run_data(job: RunningJob) -> None:
    """Statuses and timings stay. A run that is still going needs its data, so it is seen to later."""
    traces = job.payload["traces"]
    mentions = union(
        select(Run.id).where(has_trace(traces, Run.payload)),
        select(Step.run_id).where(has_trace(traces, Step.input, Step.output)),
    )
    runs = db.session.execute(select(Run.id, Run.finished_at).where(Run.id.in_(mentions))).all()
    over = [run.id for run in runs if run.finished_at]
    for start in range(0, len(over), _CHUNK):
        with transaction():
            still_over = (Run.id.in_(over[start : start + _CHUNK]), Run.finished_at.is_not(None))
            emptied = update(Run).where(*still_over).values(payload=None, progress=None)
            ids = db.session.scalars(emptied.returning(Run.id)).all()
            steps = update(Step).where(Step.run_id.in_(ids))
            db.session.execute(steps.values(input=None, output=None, error=None))
            withdraw(ids)
    with transaction():
        withdraw_erased(traces)  # Of runs that went with their automation while this job waited.
        if len(over) < len(runs):
            erase_run_data.enqueue(job.payload, at=clock.now() + _LOOK_AGAIN)
            job.finish()
