"""A command finishes the jobs that it queued, and those that follow from them, and no others."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import click
from flask import current_app
from sqlalchemy import or_, select

from myapp.core.db import db
from myapp.core.db.transactions import release_connection
from myapp.core.jobs.broker import WAKER
from myapp.core.jobs.queue import Job, from_origin
from myapp.core.jobs.runner import run_due_jobs
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.monitoring.presence import running_processes

WORKER_WAIT_SECONDS = 10


@contextmanager
def finishing_own_jobs() -> Iterator[None]:
    """A live worker runs them, since this shell may lack the server's settings."""
    origin, wake_workers = new_id("cmd"), current_app.extensions[WAKER]
    wakes: list[bool] = []
    current_app.extensions[WAKER] = lambda: wakes.append(True)
    with from_origin(origin):
        yield
    if not wakes:
        return
    if not any(process.role == "worker" for process in running_processes()):
        run_due_jobs(origin=origin)
        return
    wake_workers()
    deadline = time.monotonic() + WORKER_WAIT_SECONDS
    while _has_unfinished_jobs(origin):
        if time.monotonic() > deadline:
            click.echo("The worker is still on the automations or jobs that follow.", err=True)
            return
        release_connection()
        time.sleep(0.02)


def _has_unfinished_jobs(origin: str) -> bool:
    """A delay, or the pause before a retry, is not waited for."""
    is_current = or_(Job.status == "running", Job.due_at <= clock.now())
    ours = select(Job.id).where(Job.origin == origin, Job.due_at.is_not(None), is_current)
    return db.session.scalar(ours.limit(1)) is not None
