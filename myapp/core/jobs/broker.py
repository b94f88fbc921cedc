"""Celery, on Redis or on a folder. Its one message says "look at the jobs table"."""

import logging
import threading
import time
from typing import TYPE_CHECKING, Any

from flask import current_app

from myapp.core.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

log = logging.getLogger(__name__)

WAKE_TASK = "monark.run_due_jobs"
WAKER = "monark.waker"
WORKER_THREADS = 12

_MIN_SECONDS_BETWEEN_MESSAGES = 0.02
_MAX_UNREAD_MESSAGES = 16


def make_celery(settings: Settings) -> "Celery":
    from celery import Celery  # Slow to import, and most commands never need it.

    celery = Celery(
        "monark", broker=settings.redis_url or "filesystem://localhost", set_as_current=False
    )
    celery.conf.update(
        task_default_queue="monark",
        task_ignore_result=True,
        task_publish_retry=False,
        accept_content=["json"],
        worker_pool="threads",
        worker_concurrency=WORKER_THREADS,
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if not settings.redis_url:
        celery.conf.broker_transport_options = _folder_transport(settings)
    return celery


def _folder_transport(settings: Settings) -> dict[str, Any]:
    messages = settings.data_dir / "broker" / "messages"
    messages.mkdir(parents=True, exist_ok=True)
    return {
        "data_folder_in": str(messages),
        "data_folder_out": str(messages),
        "control_folder": str(messages.parent / "control"),
        "polling_interval": 0.05,
    }


class Waker:
    """Sends from a thread of its own: a request never waits on the broker, and bursts coalesce.

    A lost message costs a second at most, since workers also look at the table by themselves.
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
                if not self._is_backed_up():
                    celery.send_task(WAKE_TASK)
            except Exception as error:
                log.warning("Could not wake the workers: %s", error)
                time.sleep(1)
            time.sleep(_MIN_SECONDS_BETWEEN_MESSAGES)

    def _is_backed_up(self) -> bool:
        """With no worker running, the folder must not fill up."""
        unread = (self._settings.data_dir / "broker" / "messages").glob("*.msg")
        return not self._settings.redis_url and len(list(unread)) >= _MAX_UNREAD_MESSAGES


def wake_workers() -> None:
    current_app.extensions[WAKER]()
