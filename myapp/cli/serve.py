"""`monark serve`: starts the processes that hold the app, keeps them running, and stops them."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import click

from myapp.cli.lifetime import STOP_SIGNALS, drain_option
from myapp.core.util.folders import DEFAULT_DATA

_POLL_SECONDS = 0.05
_RESTART_SECONDS = 2
_PORT_PATIENCE_SECONDS = 1
_LESS_MEMORY = {
    # The C library and granian would keep heaps for each thread, though only one runs at a time.
    "MALLOC_ARENA_MAX": "1",
    "_RJEM_MALLOC_CONF": "narenas:1,tcache_max:1024",
    "PYTHONNODEBUGRANGES": "1",  # The columns that tracebacks underline.
}


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--workers", type=click.IntRange(1), help="Web processes.  [default: one per core, up to 4]"
)
@click.option("--demo", is_flag=True, help="Serve a sample company, from a folder of its own.")
@click.option("--no-worker", is_flag=True, help="Leave background jobs to `monark worker`.")
@drain_option
def serve(
    host: str, port: int, workers: int | None, demo: bool, no_worker: bool, drain: int
) -> None:
    """Migrate the database, then serve the workspace and run its jobs."""
    address = _free_address(host, port)
    if demo:
        _use_demo_folder()
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
    url = f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{port}"
    greeting = _prepare(url, demo=demo)

    supervisor = _Supervisor(drain)
    try:
        supervisor.keep("web", address, str(port), str(workers or min(os.cpu_count() or 1, 4)))
        while supervisor.tend() and not _is_listening(reachable, port):
            if supervisor.restarts:
                raise click.ClickException("A web process ended before it could answer.")
        if not supervisor.stopping:
            if not no_worker:  # Only now, so that the first answer does not wait for it.
                supervisor.keep("worker")
            click.echo(greeting, nl=False)
        while supervisor.tend():
            pass
    finally:
        supervisor.stop()


class _Supervisor:
    """Restarts each child that ends, until SIGTERM or Ctrl+C."""

    def __init__(self, drain: int) -> None:
        self.stopping = False
        self.restarts = 0
        self._drain = drain
        self._started_at: dict[subprocess.Popen[bytes], float] = {}
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "stopping", True))

    def keep(self, *arguments: str) -> None:
        self._start(_command(*arguments, f"--drain={self._drain}"))

    def tend(self) -> bool:
        """Look at the children once, and say whether to go on."""
        time.sleep(_POLL_SECONDS)
        for child, started_at in list(self._started_at.items()):
            rested = time.monotonic() > started_at + _RESTART_SECONDS
            if child.poll() is not None and rested and not self.stopping:
                click.echo(
                    f"Process {child.pid} ended with {child.returncode}: restarting.", err=True
                )
                self._start(child.args)  # type: ignore[arg-type]
                del self._started_at[child]
                self.restarts += 1
        return not self.stopping

    def stop(self) -> None:
        for child in self._started_at:
            child.terminate()
        deadline = time.monotonic() + self._drain + 1.5  # They keep to it themselves, unless stuck.
        for child in self._started_at:
            with suppress(subprocess.TimeoutExpired):
                child.wait(deadline - time.monotonic())
            child.kill()
            child.wait()

    def _start(self, command: list[str]) -> None:
        child = subprocess.Popen(command, env=_LESS_MEMORY | dict(os.environ))  # noqa: S603
        self._started_at[child] = time.monotonic()


def _command(*arguments: str) -> list[str]:
    # Without -P, any `myapp` in the current folder would be run in place of this one.
    isolation = [] if Path.cwd() == Path(__file__).parents[2] else ["-P"]
    return [sys.executable, *isolation, "-m", "myapp", *arguments, f"--parent={os.getpid()}"]


def _prepare(url: str, *, demo: bool) -> str:
    """In a process of its own, whose memory is given back. It tells its own failure."""
    command = _command("prepare", url, *(["--demo"] if demo else []))
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)  # noqa: S603
    if done.returncode:
        raise click.exceptions.Exit(1)
    return done.stdout


def _is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _free_address(host: str, port: int) -> str:
    """Granian shares a port with whoever has it, which would mix two workspaces silently.

    The children of a server that was just killed take a moment to let go of theirs.
    """
    deadline = time.monotonic() + _PORT_PATIENCE_SECONDS
    while True:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, *_, address = min(found)  # IPv4 first, where a name has both.
            socket.create_server(address, family=family).close()
            return str(address[0])
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                cause = f"Cannot listen on {host}:{port}: {error.strerror}"
                raise click.ClickException(cause) from None
        time.sleep(_POLL_SECONDS)


def _use_demo_folder() -> None:
    """Keep sample data out of a real workspace, whatever the environment names."""
    names = ("MONARK_DATA_DIR", "MONARK_DATABASE_URL", "MONARK_REDIS_URL", "MONARK_MAIL_URL")
    # Settings are read in any letter case.
    given = {
        name.upper(): os.environ.pop(name) for name in list(os.environ) if name.upper() in names
    }
    os.environ["MONARK_DATA_DIR"] = str(Path(given.get("MONARK_DATA_DIR") or DEFAULT_DATA, "demo"))
