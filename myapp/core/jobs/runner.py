"""Runs due jobs: transactional ones in batches, the others under a lease."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import bindparam, delete, or_, select

from myapp.core.db import db, on_sqlite, start_afresh
from myapp.core.db.outages import outage_behind
from myapp.core.db.scope import connection
from myapp.core.db.transactions import transaction
from myapp.core.db.writers import waiting_as_job
from myapp.core.errors import DatabaseBusy, DomainError, ModelBusy, Unavailable
from myapp.core.jobs import leases, scheduling
from myapp.core.jobs.queue import Job, LeaseLost, RunningJob, from_origin
from myapp.core.net.errors import ServiceError
from myapp.core.registry import registry
from myapp.core.util import clock

log = logging.getLogger(__name__)

KEEP_FINISHED = timedelta(days=7)
# A job that keeps killing its worker must not be picked up for ever.
SPARE_ATTEMPTS = 20
# About how long transactional jobs may keep other writers waiting.
BATCH_SECONDS = 0.025
# On PostgreSQL only those wait who want the very same rows.
_POSTGRESQL_BATCH_SECONDS = 0.1
BATCH_SIZE = 32
# After a full batch, long enough for a waiting writer in another process to get the lock.
_PAUSE_SECONDS = 0.001
# While jobs stream in, letting a few gather is much cheaper than a commit for each.
_GATHER_SECONDS = 0.04
_AFTER_LOST_RACE_SECONDS = 0.1

_CANNOT_RUN = "No worker was able to run this job."

# One thread runs the batches.
_batching = threading.Lock()

_TAKE = (
    select(Job.id, Job.kind, Job.payload, Job.attempt, Job.origin)
    .where(Job.queue == bindparam("queue"), Job.due_at <= bindparam("now"))
    .where(or_(Job.status == "pending", Job.status == bindparam("or_status")))
    .order_by(Job.due_at)
    .limit(bindparam("size"))
    .with_for_update(skip_locked=True)
)
_TAKE_OF_ORIGIN = _TAKE.where(Job.origin == bindparam("origin"))
_DELETE = delete(Job).where(Job.id.in_(bindparam("jobs", expanding=True)))


def has_work_for_a_thread() -> bool:
    return any(map(_could_start, scheduling.due_queues()))


def run_due_jobs(
    stopping: threading.Event | None = None,
    add_thread: Callable[[], object] = lambda: None,
    *,
    origin: str | None = None,
) -> int:
    """Run jobs until none is due that another thread will not see to, and count them.

    `add_thread` is called when this one is about to be busy and more is due. With an `origin`, only
    that command's jobs run.
    """
    count = 0
    while not (stopping and stopping.is_set()):
        try:
            with waiting_as_job():
                done = _run_next(add_thread, origin)
        finally:
            start_afresh()
        if not done:
            break
        count += done
    return count


def _could_start(queue: str) -> bool:
    if scheduling.is_transactional(queue):
        return not _batching.locked()
    return scheduling.has_room(queue)


def _run_next(add_thread: Callable[[], object], origin: str | None) -> int:
    due = scheduling.due_queues(origin)
    batched = [queue for queue in due if scheduling.is_transactional(queue)]
    leased = [queue for queue in due if queue not in batched]
    if batched and _batching.acquire(blocking=False):
        try:
            if any(map(scheduling.has_room, leased)):
                add_thread()
            if done := _run_batch(batched, origin):
                return done
        finally:
            _batching.release()
    for queue in leased:
        with scheduling.thread_for(queue) as granted:
            if granted and _run_leased_job(queue, add_thread, origin):
                return 1
    return 0


def _take(queue: str, size: int, origin: str | None) -> list[RunningJob]:
    scheduling.note_turn(queue)
    wanted = {
        "queue": queue,
        "now": clock.now(),
        "or_status": "running" if leases.may_take_over() else None,
        "size": size,
        "origin": origin,
    }
    rows = connection().execute(_TAKE_OF_ORIGIN if origin else _TAKE, wanted)
    return [RunningJob(row.id, row.kind, row.payload, row.attempt + 1, row.origin) for row in rows]


def _take_batch(queues: Sequence[str], origin: str | None) -> Iterator[RunningJob]:
    room = BATCH_SIZE
    for queue in queues:
        jobs = _take(queue, room, origin)
        yield from jobs
        if not (room := room - len(jobs)):
            return


def _run_batch(queues: Sequence[str], origin: str | None) -> int:
    """They share a commit."""
    begun: list[RunningJob] = []
    try:
        with transaction():
            deadline = time.monotonic() + (
                BATCH_SECONDS if on_sqlite() else _POSTGRESQL_BATCH_SECONDS
            )
            for job in _take_batch(queues, origin):
                begun.append(job)
                with from_origin(job.origin):
                    registry().jobs[job.kind].handler(job)
                if time.monotonic() > deadline:
                    break
            if begun:
                connection().execute(_DELETE, {"jobs": [job.id for job in begun]})
    except Exception as error:
        if not begun:
            raise
        # The whole batch is undone. With the culprit put off, the others run again at once.
        culprit = begun[-1]
        with from_origin(culprit.origin), transaction():
            if leases.claim(culprit):
                cause = outage_behind(error) or error
                if isinstance(cause, ModelBusy):
                    _put_off(culprit)
                elif isinstance(cause, DatabaseBusy):  # As after a deadlock, which the other won.
                    _put_off(culprit, _AFTER_LOST_RACE_SECONDS)
                else:
                    _fail(culprit, _cause(culprit, cause), passing=isinstance(cause, Unavailable))
        return 1
    if len(begun) == BATCH_SIZE or time.monotonic() > deadline:
        time.sleep(_PAUSE_SECONDS)
    elif len(begun) > 1:
        time.sleep(_GATHER_SECONDS)
    return len(begun)


def _run_leased_job(queue: str, add_thread: Callable[[], object], origin: str | None) -> bool:
    with transaction():
        job = next(filter(leases.claim, _take(queue, 1, origin)), None)
    if job is None:
        return False
    with leases.renewing(job), from_origin(job.origin), suppress(LeaseLost):
        if has_work_for_a_thread():
            add_thread()
        _run(job)
    return True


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
    except ModelBusy:
        start_afresh()
        _put_off(job)
    except Exception as error:
        start_afresh()
        outage = outage_behind(error)
        is_final = isinstance(error, ServiceError) and not error.retryable
        _fail(job, _cause(job, outage or error), passing=outage is not None, final=is_final)
    else:
        if not job.settled:
            job.finish()


def _cause(job: RunningJob, error: Exception) -> str:
    if isinstance(error, DomainError | ServiceError):
        return error.message
    log.error("The job %s (%s) raised", job.id, job.kind, exc_info=error)
    return "Something went wrong on the server. Its log has the details."


@transaction()
def _put_off(job: RunningJob, seconds: float = ModelBusy.retry_after) -> None:
    """Long work ends by itself, however long it takes, so waiting for it uses up no attempt."""
    due_at = clock.now() + timedelta(seconds=seconds)
    job.change(status="pending", due_at=due_at, attempt=job.attempt - 1)


@transaction()
def _fail(job: RunningJob, message: str, *, passing: bool = False, final: bool = False) -> None:
    kind = registry().jobs.get(job.kind)
    if kind and not final and job.attempt < kind.attempts + (SPARE_ATTEMPTS if passing else 0):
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


@transaction()
def prune_finished_jobs() -> None:
    old = (Job.due_at.is_(None), Job.created_at < clock.now() - KEEP_FINISHED)
    db.session.execute(delete(Job).where(*old))
