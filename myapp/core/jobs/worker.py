"""The Celery worker: one task that empties the jobs table, and the timers beside it."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from celery import Celery
from celery.signals import celeryd_after_setup, worker_shutting_down
from flask import Flask

from myapp.core.db.outages import outage_behind
from myapp.core.files import prune_unattached_files
from myapp.core.jobs import leases, runner
from myapp.core.jobs.broker import WAKE_TASK, make_celery
from myapp.core.jobs.queue import Routine
from myapp.core.jobs.scheduling import MAX_RUNNING
from myapp.core.registry import registry
from myapp.core.settings import settings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5


def create_worker(app: Flask) -> Celery:
    with app.app_context():
        celery = make_celery(settings())
        routines = [
            Routine(leases.renew_leases, leases.RENEW_SECONDS),
            Routine(runner.prune_finished_jobs, 3600),
            Routine(prune_unattached_files, 3600),
            *registry().routines,
        ]

    stopping = threading.Event()

    # Beside Celery's threads, which only a message can reach: jobs go on while Redis is away.
    threads = ThreadPoolExecutor(MAX_RUNNING, "jobs")

    def run_due_jobs() -> None:
        _attempt(app, lambda: runner.run_due_jobs(stopping, add_thread), "Running jobs")

    def add_thread() -> None:
        if not stopping.is_set():
            threads.submit(run_due_jobs)

    def sweep() -> None:
        """Catch what no message announced: delays that ended, and leases of workers that died."""
        if runner.has_work_for_a_thread():
            add_thread()

    def start_routines(**_signal: object) -> None:
        for routine in (Routine(sweep, 0.5), *routines):
            threading.Thread(target=_repeat, args=(app, routine), daemon=True).start()

    celery.task(name=WAKE_TASK, shared=False)(run_due_jobs)
    celeryd_after_setup.connect(start_routines, weak=False)
    worker_shutting_down.connect(lambda **_signal: stopping.set(), weak=False)
    return celery


def _repeat(app: Flask, routine: Routine) -> None:
    while True:
        went_well = _attempt(app, routine.chore, f"The routine {routine.chore.__name__}")
        time.sleep(routine.seconds if went_well else min(routine.seconds, _RETRY_SECONDS))


def _attempt(app: Flask, work: Callable[[], object], what: str) -> bool:
    """False after an outage, which has been logged in one line."""
    try:
        with app.app_context():
            work()
    except Exception as error:
        if outage_behind(error):
            return False
        log.exception("%s raised", what)
    return True
