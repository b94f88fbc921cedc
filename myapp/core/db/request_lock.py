"""Lets the short requests of one process run one after another.

SQLite gives up Python's global lock at every row, so threads that read together switch at every
row too. One at a time serves up to half as many lists again. Nobody waits for a slow request.
"""

import threading
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

HOLD_SECONDS = 0.005

_lock = threading.Lock()
_holder = 0
_ends_at = 0.0


def one_at_a_time(app: WSGIApplication) -> WSGIApplication:
    """For requests with a token, from before Flask sees them. Pages take too long to gain by it."""

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        global _ends_at, _holder
        if "HTTP_AUTHORIZATION" in environ and _lock.acquire(
            timeout=max(_ends_at - time.monotonic(), 0)
        ):
            _holder, _ends_at = threading.get_ident(), time.monotonic() + HOLD_SECONDS
        try:
            return app(environ, start_response)
        finally:
            release_request_lock()

    return answer


def release_request_lock() -> None:
    """Let the next request begin, if this thread holds the lock, before it waits for something."""
    global _holder
    if _holder == threading.get_ident():
        _holder = 0
        _lock.release()
