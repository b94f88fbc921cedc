"""Flask, with a deadline on reads, and without the work for features that Monark does not use."""

from collections.abc import Callable
from typing import Any

from flask import Flask, Request, request
from flask.typing import ResponseReturnValue
from werkzeug.routing import MapAdapter

from myapp.core.db.deadlines import read_deadline


class Application(Flask):
    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        """No route depends on the host, a subdomain or a WebSocket upgrade."""
        if request is None:
            return super().create_url_adapter(None)
        return self.url_map.bind(
            request.host,
            request.root_path,
            url_scheme=request.scheme,
            default_method=request.method,
            path_info=request.path,
            query_args=request.query_string.decode(errors="replace"),
        )

    def dispatch_request(self) -> ResponseReturnValue:
        """A download's body comes after this, and takes as long as it needs."""
        if request.method not in ("GET", "HEAD"):
            return super().dispatch_request()
        with read_deadline():
            return super().dispatch_request()

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """No view or hook is a coroutine, and asking costs a request several microseconds each."""
        return func

    def log_exception(self, exc_info: Any) -> None:
        """Flask's own message names the path, which may be a one-time link."""
        self.logger.error("%s %s raised", request.method, request.url_rule, exc_info=exc_info)
