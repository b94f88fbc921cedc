"""Gives each request an id and a line in the log, and knows which are still being answered."""

import time
from collections.abc import Iterable
from functools import partial
from random import getrandbits
from string import ascii_letters, digits
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from myapp.core.audit import logs

_ID_CHARACTERS = digits + ascii_letters + "-_."
_METHODS = {name: name for name in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")}
# Logged only when they fail.
_ROUTINE = frozenset(
    (
        "static",
        "bootstrap.static",
        "monitoring.healthz",
        "monitoring.readyz",
        "monitoring.metrics",
        "live.poll",
    )
)

_unfinished: set[int] = set()


def observed(app: WSGIApplication) -> WSGIApplication:
    """The line names the route's pattern, never the path or query: those hold one-time links."""

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        request_id = environ.get("HTTP_X_REQUEST_ID")
        if not request_id or len(request_id) > 128 or request_id.strip(_ID_CHARACTERS):
            request_id = getrandbits(64).to_bytes(8).hex()
        line = {
            "time": time.time(),
            "level": "info",
            "event": "request",
            "request_id": request_id,
            "method": _METHODS.get(environ["REQUEST_METHOD"], "OTHER"),
            "route": "unknown",
        }
        is_stream = False

        def respond(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            nonlocal is_stream
            code = line["status"] = int(status[:3])
            if rule := getattr(environ.get("werkzeug.request"), "url_rule", None):
                line["route"] = rule.rule
                if rule.endpoint in _ROUTINE and code < 400:
                    line["quiet"] = True
            for name, _ in headers:
                if name == "Content-Length":
                    break
            else:
                is_stream = True
            return start_response(status, [*headers, ("X-Request-ID", request_id)], *error)

        _unfinished.add(id(line))
        logs.current_request.set(line)
        try:
            body = app(environ, respond)
        except BaseException:
            _finish(line, started)
            raise
        if is_stream:
            return ClosingIterator(body, partial(_finish, line, started))
        _finish(line, started)
        return body

    return answer


def _finish(line: logs.Line, started: float) -> None:
    line["ms"] = logs.milliseconds(time.perf_counter() - started)
    if line.setdefault("status", 500) >= 500:
        line["level"] = "error"
    logs.current_request.set(None)
    logs.write(line)
    _unfinished.discard(id(line))


def wait_for_requests() -> None:
    """A server waits only for those whose client is still there, and a chat goes on without."""
    while _unfinished:
        time.sleep(0.02)
