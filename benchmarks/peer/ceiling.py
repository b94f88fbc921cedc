"""Flask with no work to do, served as Monark is: the most that any request of ours could reach."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import Flask, Response

from benchmarks.peer.load import Probe
from benchmarks.peer.product import Request, Service
from benchmarks.peer.serving import Server
from myapp.core.web.server import serve_until_stopped
from tests.support.programs import free_port

PROBE = Probe(Request("/records/1"), {"fixed": 1})


@contextmanager
def running_bare_flask() -> Iterator[Service]:
    service, port = Service(), free_port()
    service.name, service.url, service.token = "Flask", f"http://127.0.0.1:{port}", "none"
    with tempfile.NamedTemporaryFile() as log:
        command = [sys.executable, "-m", __name__, str(port)]
        service.server = Server(
            command, os.environ, service.url + PROBE.request.path, Path(log.name)
        )
        try:
            service.server.restart()
            yield service
        finally:
            service.server.stop()


def _bare_app() -> Flask:
    app = Flask(__name__)

    @app.get("/records/<number>")
    def record(number: str) -> Response:
        return Response(b'{"title":"fixed"}', mimetype="application/json")

    return app


if __name__ == "__main__":
    serve_until_stopped(_bare_app, "127.0.0.1", int(sys.argv[1]), min(os.cpu_count() or 1, 4))
