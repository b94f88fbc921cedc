"""Granian: one process that starts the web processes, and replaces any that ends."""

from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from myapp.core.web.capacity import THREADS_PER_PROCESS

# In place of granian's own handlers, so that its lines look like ours.
_LOGGING: dict[str, Any] = {"handlers": {}, "loggers": {}}


def serve_until_stopped(
    load_app: Callable[[], WSGIApplication], address: str, port: int, processes: int
) -> None:
    """Each web process calls `load_app`. On SIGTERM or SIGINT they stop listening."""
    server = Granian(
        "monark",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        respawn_failed_workers=True,
        blocking_threads=THREADS_PER_PROCESS,
        websockets=False,
        log_level=LogLevels.error,
        log_dictconfig=_LOGGING,
    )
    server.serve(target_loader=load_app, wrap_loader=False)
