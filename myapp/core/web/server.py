"""Granian, serving in this very process."""

from typing import Any
from wsgiref.types import WSGIApplication

from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer

from myapp.core.web.capacity import THREADS_PER_PROCESS
from myapp.core.web.visits import wait_for_requests

# In place of granian's own handlers, so that its lines look like ours.
_LOGGING: dict[str, Any] = {"handlers": {}, "loggers": {}}


class _Server(MPServer):
    """`monark serve` supervises, so granian's supervisor and its helper would only cost 40 MB."""

    def _serve(self, spawn_target: Any, target_loader: Any) -> None:
        self._init_shared_socket()  # type: ignore[no-untyped-call]
        self._spawn_worker(0, spawn_target, target_loader).inner.run()


def serve_until_stopped(app: WSGIApplication, address: str, port: int) -> None:
    """On SIGTERM or SIGINT it stops listening, and returns once every request has ended."""
    server = _Server(
        "monark",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=THREADS_PER_PROCESS,
        websockets=False,
        log_level=LogLevels.error,
        log_dictconfig=_LOGGING,
    )
    server.serve(target_loader=lambda: app, wrap_loader=False)
    wait_for_requests()
