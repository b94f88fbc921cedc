"""Kills whatever does an action, and looks at what it has left."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from subprocess import TimeoutExpired

from sqlalchemy import select, update

from benchmarks.stalls.actions import Action
from benchmarks.stalls.site import Site
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import Job
from myapp.core.util import clock
from myapp.data.models import FollowUp, Lease
from tests.support.long_work import leftovers
from tests.support.programs import wait_for
from tests.support.servers import monark_process, run_monark

PATIENCE = 900


def kill_and_resume(
    site: Site, action: Action, kills: int, longest: float
) -> tuple[int, list[str]]:
    """How often it was killed, and what was wrong. It is killed within `longest` seconds of its start."""
    draw, environment = random.Random(action.name), site.bench.environment()
    site.prepare(action)
    before, seen = site.state(), list[object]()
    page = None if action.command else site.send(action)
    while len(seen) < kills:
        # An import that has been published is not run again, and the worker completes it.
        is_due = action.command and site.state() == before
        if not is_due and site.is_idle():
            break
        _kill(site, action if is_due else None, draw.uniform(0, longest))
        seen.append(site.state())
        _expire_leases(site)
    if action.command and site.state() == before:
        site.import_file(*action.command)
    with monark_process(environment, "worker"):
        wait_for(site.is_idle, PATIENCE, action.name)
    site.check_ended_well(page)
    after = site.state()
    half_done = ["showed half done"] * any(state not in (before, after) for state in seen)
    return len(seen), [*half_done, *_faults(site)]


def _kill(site: Site, command: Action | None, seconds: float) -> None:
    """Start the import, or else a worker, and kill it that long after it has got to work."""
    leases, worker = _leases(site), monark_process(site.bench.environment(), "worker")
    with site.importing(*command.command) if command else worker as process:

        def has_begun() -> bool:
            is_over = process.poll() is not None if command else site.is_idle()
            return is_over or bool(_leases(site) - leases)

        wait_for(has_begun, PATIENCE)
        with suppress(TimeoutExpired):
            process.wait(seconds)


def _leases(site: Site) -> set[object]:
    """It changes as soon as a process is at work."""
    with site.bench.app.app_context():
        queries = (
            select(Lease.id, Lease.expires_at),
            select(FollowUp.lease_id, FollowUp.due_at),
            select(Job.id, Job.attempt).filter_by(status="running"),
        )
        return {tuple(row) for query in queries for row in db.session.execute(query.distinct())}


def _expire_leases(site: Site) -> None:
    time.sleep(0.1)  # For PostgreSQL to see that the connection has gone.
    with site.bench.app.app_context(), transaction():
        now = clock.now()
        db.session.execute(update(Lease).values(expires_at=now))
        db.session.execute(update(FollowUp).values(due_at=now))
        db.session.execute(update(Job).where(Job.due_at.is_not(None)).values(due_at=now))


def _faults(site: Site) -> Iterator[str]:
    with site.bench.app.app_context():
        yield from (f"left {name}" for name in leftovers())
    checked = run_monark(site.bench.environment(), "check")
    if checked.returncode:
        yield f"monark check: {checked.stderr.strip()}"
