"""The app on a real port: in a thread of the test, or as the real `monark` command."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from werkzeug.serving import WSGIRequestHandler, make_server

ROOT = Path(__file__).parents[2]


class _Quiet(WSGIRequestHandler):
    def log(self, *_arguments):
        pass


@contextmanager
def serving(wsgi_app, ssl_context=None):
    """Serve any WSGI app on loopback, and yield its address. Stand-ins use it too."""
    server = make_server(
        "127.0.0.1", 0, wsgi_app, threaded=True, request_handler=_Quiet, ssl_context=ssl_context
    )
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield f"{'https' if ssl_context else 'http'}://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def monark_process(environment, *arguments, output=None):
    """Run `monark` in a process group of its own, all of which ends with the block."""
    process = subprocess.Popen(
        [sys.executable, "-m", "myapp", *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | environment,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
