"""The app on a real port: in a thread of the test, or as the real `monark` command."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.support.programs import free_port

ROOT = Path(__file__).parents[2]
MONARK = (sys.executable, "-m", "myapp")
# Seconds for a server to start, on a busy machine.
PATIENCE = 120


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


def as_environment(settings):
    return {f"MONARK_{name.upper()}": str(value) for name, value in settings.items()}


def run_monark(environment, *arguments, stdin=""):
    """Run `monark` to its end. The result has `returncode`, `stdout` and `stderr`."""
    return subprocess.run(
        [*MONARK, *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        input=stdin,
        capture_output=True,
        text=True,
    )


@contextmanager
def monark_process(environment, *arguments, output=None):
    """Run `monark` in a process group of its own, all of which ends with the block."""
    process = subprocess.Popen(
        [*MONARK, *map(str, arguments)],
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


class Service:
    """A `monark` command that runs until it is stopped, which here is always by SIGKILL."""

    def __init__(self, environment, log, *arguments):
        self.environment, self.log, self.arguments = environment, log, arguments
        self._running = ExitStack()

    def start(self):
        output = self._running.enter_context(self.log.open("ab"))
        command = monark_process(self.environment, *self.arguments, output=output)
        self.process = self._running.enter_context(command)

    def stop(self):
        self._running.close()


class Server(Service):
    def __init__(self, environment, log, *options):
        port = free_port()
        super().__init__(environment, log, "serve", "--port", port, *options)
        self.url = f"http://127.0.0.1:{port}"

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/readyz", trust_env=False, verify=False).is_success
        return False
