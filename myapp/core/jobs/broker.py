"""Celery, on Redis or on a folder. Its one message says "look at the jobs table"."""

import logging
import threading
import time
from typing import TYPE_CHECKING

from flask import current_app

from myapp.core.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

log = logging.getLogger(__name__)

WAKE_TASK = "monark.run_due_jobs"
WAKER = "monark.waker"

_QUEUE = "monark"
_MIN_SECONDS_BETWEEN_MESSAGES = 0.1


def make_celery(settings: Settings) -> "Celery":
    from celery import Celery  # Slow to import, and most commands never need it.

    celery = Celery("monark", broker=settings.redis_url or "localhost", set_as_current=False)
    celery.conf.update(
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        accept_content=["json"],
        worker_pool="threads",
        worker_concurrency=4,  # A task starts further threads as its jobs need them.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if not settings.redis_url:
        celery.conf.broker_transport = "myapp.core.jobs.folder:Transport"
        celery.conf.broker_transport_options = {"folder": str(settings.data_dir / "broker")}
    return celery


class Waker:
    """Sends from a thread of its own: a request never waits on the broker, and bursts coalesce.

    A lost message costs half a second, since workers also look at the table by themselves.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._wanted = threading.Event()
        self._starting = threading.Lock()
        self._sender: threading.Thread | None = None

    def __call__(self) -> None:
        self._wanted.set()
        with self._starting:
            if self._sender is None:
                self._sender = threading.Thread(target=self._send_forever, daemon=True)
                self._sender.start()

    def _send_forever(self) -> None:
        celery = make_celery(self._settings)
        while self._wanted.wait():
            self._wanted.clear()
            try:
                celery.send_task(WAKE_TASK)
            except Exception as error:
                log.warning("Could not wake the workers: %s", error)
                time.sleep(1)
            time.sleep(_MIN_SECONDS_BETWEEN_MESSAGES)


def wake_workers() -> None:
    current_app.extensions[WAKER]()
