"""`monark serve` and `monark worker`."""

import os
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

import click
from flask import Flask
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from myapp.accounts.actors import host_actor
from myapp.accounts.operations.invitations import issue_sign_in_link
from myapp.accounts.operations.organization import issue_setup_link
from myapp.accounts.operations.users import active_admins
from myapp.cli.context import load_settings, open_workspace
from myapp.core.transactions import transaction
from myapp.core.urls import SERVED_AT, trusted_base_url
from myapp.core.web.capacity import THREADS_PER_PROCESS
from myapp.demo import seed_demo
from myapp.factory import create_served_app


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--workers", type=click.IntRange(1), help="Web processes.  [default: one per core, up to 4]"
)
@click.option("--demo", is_flag=True, help="Serve a sample company, from a folder of its own.")
@click.option("--no-worker", is_flag=True, help="Leave background jobs to `monark worker`.")
def serve(host: str, port: int, workers: int | None, demo: bool, no_worker: bool) -> None:
    """Migrate the database, then serve the workspace and run its jobs."""
    _check_free(host, port)
    if demo:
        _use_demo_folder()
    reachable_host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
    with open_workspace():
        with transaction():
            SERVED_AT.set(
                f"http://{f'[{reachable_host}]' if ':' in host else reachable_host}:{port}"
            )
        if demo:
            seed_demo()
        greeting = _greeting(demo)
    server = Granian(
        "myapp.factory:create_served_app",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        workers=workers or min(os.cpu_count() or 1, 4),
        blocking_threads=THREADS_PER_PROCESS,
        websockets=False,
        factory=True,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
    )
    greeter = threading.Thread(
        target=_greet_once_answering, args=(reachable_host, port, greeting), daemon=True
    )
    server.on_startup(greeter.start)
    with nullcontext() if no_worker else _supervised_worker():
        server.serve()


@click.command()
@click.option("--parent", type=int, hidden=True, help="Exit when this process is gone.")
def worker(parent: int | None) -> None:
    """Run background jobs: automations, imports and deliveries."""
    from myapp.core.jobs.worker import create_worker  # Only this command needs Celery at once.

    with open_workspace():
        app: Flask = create_served_app()
    if parent:
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # Celery warns about running as root because of pickle, and ours takes only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    create_worker(app).worker_main(["--quiet", "worker", *options])


def _greeting(demo: bool) -> str:
    """The address, with the way in where there is no password to sign in with."""
    address = trusted_base_url()
    if path := issue_setup_link():
        way_in = "Create the first admin"
    elif demo:
        admin = active_admins()[0]
        path, way_in = issue_sign_in_link(host_actor(), admin.id), f"Sign in as {admin.name}"
    else:
        hint = (
            "" if active_admins() else "There is no admin: `monark user add EMAIL --role admin`.\n"
        )
        return f"{hint}Monark is at {address}"
    return f"{way_in} with this one-time link:\n\n    {address}{path}\n\nMonark is at {address}"


def _greet_once_answering(host: str, port: int, greeting: str) -> None:
    """Granian's start-up hook runs before any of its processes has loaded the app."""
    while True:
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(host, port, timeout=5)) as probe,
        ):
            probe.request("GET", "/healthz")
            if probe.getresponse().status == HTTPStatus.OK:
                break
        time.sleep(0.05)
    click.echo(greeting)


def _check_free(host: str, port: int) -> None:
    """Granian shares a port with whoever has it, which would mix two workspaces silently."""
    try:
        family = socket.getaddrinfo(host, port)[0][0]
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}") from None


def _use_demo_folder() -> None:
    """Keep sample data out of a real workspace, whatever the environment names."""
    os.environ["MONARK_DATA_DIR"] = str(load_settings().data_dir / "demo")
    for name in ("MONARK_DATABASE_URL", "MONARK_REDIS_URL", "MONARK_MAIL_URL"):
        os.environ.pop(name, None)


@contextmanager
def _supervised_worker() -> Iterator[None]:
    command = [sys.executable, "-m", "myapp", "worker", "--parent", str(os.getpid())]
    stopping = threading.Event()
    process = subprocess.Popen(command)  # noqa: S603

    def restart_when_it_dies() -> None:
        nonlocal process
        while not stopping.wait(0.5):
            if process.poll() is not None and not stopping.wait(0.5):
                process = subprocess.Popen(command)  # noqa: S603

    supervisor = threading.Thread(target=restart_when_it_dies, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()  # Its jobs resume when their leases end.


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
