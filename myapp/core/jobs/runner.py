"""Runs due jobs: brief ones inside a transaction, the others under a lease."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import bindparam, delete, select, tuple_, update

from myapp.core.db import db, on_sqlite
from myapp.core.db.outages import outage_behind
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError, Unavailable
from myapp.core.jobs.broker import WORKER_THREADS, wake_workers
from myapp.core.jobs.queue import Job, LeaseLost, RunningJob
from myapp.core.registry import registry
from myapp.core.util import clock

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
KEEP_FINISHED = timedelta(days=7)
# A job that keeps killing its worker must not be picked up for ever.
SPARE_ATTEMPTS = 20
# About how long brief jobs may keep other writers waiting.
BATCH_SECONDS = 0.025
# On PostgreSQL only those wait who want the very same rows.
_POSTGRESQL_BATCH_SECONDS = 0.1
BATCH_SIZE = 32
# After a full batch, long enough for a waiting writer in another process to get its turn.
_TURN_SECONDS = 0.001
# While jobs stream in, letting a few gather is much cheaper than a commit for each.
_GATHER_SECONDS = 0.04

_CANNOT_RUN = "No worker was able to run this job."

# What this process is running, by id, for the thread that renews leases.
_running: dict[str, RunningJob] = {}
# Slow jobs never take every thread, so a brief one can always start.
_brief_lane = threading.Semaphore(1)
_leased_lanes = threading.Semaphore(WORKER_THREADS - 2)

_DUE = (
    select(Job.id, Job.kind, Job.payload, Job.attempt)
    .where(Job.brief == bindparam("is_brief"), Job.due_at <= bindparam("now"))
    .order_by(Job.due_at)
)
_ANY_DUE = _DUE.with_only_columns(Job.id).limit(1)
_TAKE = _DUE.limit(bindparam("size")).with_for_update(skip_locked=True)
_DELETE = delete(Job).where(Job.id.in_(bindparam("jobs", expanding=True)))


def has_due_jobs() -> bool:
    return _has_due(brief=True) or _has_due(brief=False)


def run_due_jobs(stopping: threading.Event | None = None) -> int:
    """Run jobs until none is due that another thread will not see to, and count them."""
    count = 0
    while not (stopping and stopping.is_set()):
        try:
            with _lane(_brief_lane) as free:
                done = _run_brief_jobs() if free and _has_due(brief=True) else 0
            if not done:
                with _lane(_leased_lanes) as may_lease:
                    done = _run_leased_job() if may_lease and _has_due(brief=False) else 0
        finally:
            db.session.remove()
        if not done:
            break
        count += done
    return count


@contextmanager
def _lane(lanes: threading.Semaphore) -> Iterator[bool]:
    free = lanes.acquire(blocking=False)
    try:
        yield free
    finally:
        if free:
            lanes.release()


def _has_due(*, brief: bool) -> bool:
    due = {"is_brief": brief, "now": clock.now()}
    return db.session.connection().execute(_ANY_DUE, due).first() is not None


def _take(size: int, *, brief: bool) -> list[RunningJob]:
    due = {"is_brief": brief, "now": clock.now(), "size": size}
    rows = db.session.connection().execute(_TAKE, due)
    return [RunningJob(row.id, row.kind, row.payload, row.attempt + 1) for row in rows]


def _hold(job: RunningJob) -> bool:
    """Take the lease, unless another worker has had the job since it was read."""
    unchanged = update(Job).where(Job.id == job.id, Job.attempt == job.attempt - 1)
    lease = unchanged.values(status="running", due_at=clock.now() + LEASE, attempt=job.attempt)
    return db.session.connection().execute(lease).rowcount == 1


def _run_brief_jobs() -> int:
    """They share a commit."""
    begun: list[RunningJob] = []
    try:
        with transaction():
            deadline = time.monotonic() + (
                BATCH_SECONDS if on_sqlite() else _POSTGRESQL_BATCH_SECONDS
            )
            for job in _take(BATCH_SIZE, brief=True):
                begun.append(job)
                registry().jobs[job.kind].handler(job)
                if time.monotonic() > deadline:
                    break
            if begun:
                db.session.connection().execute(_DELETE, {"jobs": [job.id for job in begun]})
    except Exception as error:
        if not begun:
            raise
        # The whole batch is undone. With the culprit put off, the others run again at once.
        culprit = begun[-1]
        with transaction():
            if _hold(culprit):
                cause = outage_behind(error) or error
                _fail(culprit, _cause(culprit, cause), passing=isinstance(cause, Unavailable))
        return 1
    if len(begun) == BATCH_SIZE or time.monotonic() > deadline:
        time.sleep(_TURN_SECONDS)
    elif len(begun) > 1:
        time.sleep(_GATHER_SECONDS)
    return len(begun)


def _run_leased_job() -> int:
    with transaction():
        job = next(filter(_hold, _take(1, brief=False)), None)
    if job is None:
        return 0
    if has_due_jobs():  # This thread may be gone a while.
        wake_workers()
    _running[job.id] = job
    try:
        with suppress(LeaseLost):
            _run(job)
    finally:
        _running.pop(job.id, None)
    return 1


def _run(job: RunningJob) -> None:
    kind = registry().jobs.get(job.kind)
    if kind is None or job.attempt > kind.attempts + SPARE_ATTEMPTS:
        _fail(job, _CANNOT_RUN)
        return
    job.is_last_attempt = job.attempt >= kind.attempts
    try:
        kind.handler(job)
    except LeaseLost:
        raise
    except Exception as error:
        db.session.remove()
        outage = outage_behind(error)
        _fail(job, _cause(job, outage or error), passing=outage is not None)
    else:
        if not job.settled:
            job.finish()


def _cause(job: RunningJob, error: Exception) -> str:
    if isinstance(error, DomainError):
        return error.message
    log.error("The job %s (%s) raised", job.id, job.kind, exc_info=error)
    return "Something went wrong on the server. Its log has the details."


@transaction()
def _fail(job: RunningJob, message: str, *, passing: bool = False) -> None:
    kind = registry().jobs.get(job.kind)
    if kind and job.attempt < kind.attempts + (SPARE_ATTEMPTS if passing else 0):
        job.change(status="pending", due_at=clock.now() + backoff(job.attempt), error=message)
        return
    job.change(status="failed", due_at=None, error=message)
    if kind and kind.after_failure:
        try:
            with transaction():
                kind.after_failure(job, message)
        except Exception:  # Or the job would be due again, and block those behind it.
            log.exception("The failure of the job %s (%s) could not be handled", job.id, job.kind)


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
