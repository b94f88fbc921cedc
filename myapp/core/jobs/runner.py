"""Claims due jobs under a lease and runs them."""

import logging
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select, tuple_, update

from myapp.core import clock
from myapp.core.db import db
from myapp.core.errors import DomainError
from myapp.core.jobs.queue import Job, LeaseLost, RunningJob
from myapp.core.registry import registry
from myapp.core.transactions import transaction

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
KEEP_FINISHED = timedelta(days=7)
# A job that keeps killing its worker must not be picked up for ever.
SPARE_ATTEMPTS = 20

# What this process is running, by id, for the thread that renews leases.
_running: dict[str, RunningJob] = {}


def has_due_jobs() -> bool:
    return db.session.scalar(select(Job.id).where(Job.due_at <= clock.now()).limit(1)) is not None


def run_due_jobs() -> int:
    """Run jobs until none is due, and count them."""
    count = 0
    while has_due_jobs() and (job := _claim()):
        _running[job.id] = job
        try:
            with suppress(LeaseLost):
                _run(job)
        finally:
            _running.pop(job.id, None)
            db.session.remove()
        count += 1
    return count


def _claim() -> RunningJob | None:
    now = clock.now()
    first = select(Job.id).where(Job.due_at <= now).order_by(Job.due_at).limit(1)
    claim = (
        update(Job)
        .where(Job.id == first.with_for_update(skip_locked=True).scalar_subquery())
        .values(status="running", due_at=now + LEASE, attempt=Job.attempt + 1)
        .returning(Job.id, Job.kind, Job.payload, Job.attempt)
    )
    with transaction():
        row = db.session.connection().execute(claim).first()
    return RunningJob(row.id, row.kind, row.payload, row.attempt) if row else None


def _run(job: RunningJob) -> None:
    kind = registry().jobs.get(job.kind)
    if kind is None or job.attempt > kind.attempts + SPARE_ATTEMPTS:
        _fail(job, "No worker was able to run this job.")
        return
    job.is_last_attempt = job.attempt >= kind.attempts
    try:
        kind.handler(job)
    except LeaseLost:
        raise
    except DomainError as error:
        _fail(job, error.message)
    except Exception:
        log.exception("The job %s (%s) raised", job.id, job.kind)
        _fail(job, "Something went wrong on the server. Its log has the details.")
    else:
        if not job.settled:
            job.finish()


def _fail(job: RunningJob, message: str) -> None:
    db.session.rollback()
    with transaction():
        if job.is_last_attempt:
            job.change(status="failed", due_at=None, error=message)
        else:
            job.change(status="pending", due_at=clock.now() + backoff(job.attempt), error=message)


def backoff(attempt: int) -> timedelta:
    """2 seconds, then 8, 32 and so on, up to an hour."""
    return timedelta(seconds=min(2 * 4 ** (attempt - 1), 3600))


def renew_leases() -> None:
    if mine := [(job.id, job.attempt) for job in list(_running.values())]:
        held = (tuple_(Job.id, Job.attempt).in_(mine), Job.status == "running")
        with transaction():
            db.session.execute(update(Job).where(*held).values(due_at=clock.now() + LEASE))


@transaction()
def prune_finished_jobs() -> None:
    old = (Job.due_at.is_(None), Job.created_at < clock.now() - KEEP_FINISHED)
    db.session.execute(delete(Job).where(*old))
