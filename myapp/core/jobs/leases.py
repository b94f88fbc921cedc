"""A worker holds a slow job under a lease, and renews it. When the worker dies, the lease ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import tuple_, update

from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import Job, RunningJob
from myapp.core.util import clock

LEASE = timedelta(seconds=15)
RENEW_SECONDS = 3

# What this process is running, by id.
_held: dict[str, RunningJob] = {}
# When this process last renewed its leases, and since when it has done so with no gap.
_renewed_at: float | None = None
_steady_since = -float("inf")


def claim(job: RunningJob) -> bool:
    """Take the lease, unless another worker has had the job since it was read."""
    unchanged = update(Job).where(Job.id == job.id, Job.attempt == job.attempt - 1)
    lease = unchanged.values(status="running", due_at=clock.now() + LEASE, attempt=job.attempt)
    return db.session.connection().execute(lease).rowcount == 1


@contextmanager
def renewing(job: RunningJob) -> Iterator[None]:
    _held[job.id] = job
    try:
        yield
    finally:
        _held.pop(job.id, None)


def renew_leases() -> None:
    global _renewed_at, _steady_since
    with transaction():  # Also with none to renew, to learn whether others could.
        if mine := [(job.id, job.attempt) for job in list(_held.values())]:
            held = (tuple_(Job.id, Job.attempt).in_(mine), Job.status == "running")
            db.session.execute(update(Job).where(*held).values(due_at=clock.now() + LEASE))
    now = time.monotonic()
    if _is_late(now):
        _steady_since = now
    _renewed_at = now


def may_take_over() -> bool:
    """Not just after the database was busy or away, when a live worker could not renew either."""
    now = time.monotonic()
    return not _is_late(now) and now - _steady_since > 2 * RENEW_SECONDS


def _is_late(now: float) -> bool:
    return _renewed_at is not None and now - _renewed_at > 3 * RENEW_SECONDS
