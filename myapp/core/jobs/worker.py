"""The Celery worker: one task that empties the jobs table, and the timers beside it."""

import logging
import threading
import time

from celery import Celery
from celery.signals import worker_ready, worker_shutting_down
from flask import Flask

from myapp.core.files import prune_unattached_files
from myapp.core.jobs import runner
from myapp.core.jobs.broker import WAKE_TASK, make_celery, wake_workers
from myapp.core.jobs.queue import Routine
from myapp.core.registry import registry
from myapp.core.settings import settings

log = logging.getLogger(__name__)


def create_worker(app: Flask) -> Celery:
    with app.app_context():
        celery = make_celery(settings())
        routines = [
            Routine(_sweep, 0.5),
            Routine(runner.renew_leases, runner.LEASE.total_seconds() / 3),
            Routine(runner.prune_finished_jobs, 3600),
            Routine(prune_unattached_files, 3600),
            *registry().routines,
        ]

    stopping = threading.Event()

    def run_due_jobs() -> None:
        with app.app_context():
            runner.run_due_jobs(stopping)

    def start_routines(**_signal: object) -> None:
        for routine in routines:
            threading.Thread(target=_repeat, args=(app, routine), daemon=True).start()

    celery.task(name=WAKE_TASK, shared=False)(run_due_jobs)
    worker_ready.connect(start_routines, weak=False)
    worker_shutting_down.connect(lambda **_signal: stopping.set(), weak=False)
    return celery


def _sweep() -> None:
    """Catch what no message announced: delays that ended, and leases of workers that died."""
    if runner.has_due_jobs():
        wake_workers()


def _repeat(app: Flask, routine: Routine) -> None:
    while True:
        try:
            with app.app_context():
                routine.chore()
        except Exception:
            log.exception("The routine %s raised", routine.chore.__name__)
        time.sleep(routine.seconds)
