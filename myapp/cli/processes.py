"""`monark worker`, and the other processes that `monark serve` starts."""

import atexit
import os
import sys
import warnings
from functools import partial
from wsgiref.types import WSGIApplication

import click

from myapp.cli.context import load_settings, open_workspace, told_in_one_line
from myapp.cli.lifetime import drain_option, limit_lifetime, parent_option
from myapp.core.util.shutdown import exit_now


@click.command()
@drain_option
@parent_option
def worker(drain: int, parent: int | None) -> None:
    """Run background jobs: automations, imports and deliveries."""
    limit_lifetime(parent, drain)
    from myapp.core.jobs.worker import create_worker
    from myapp.factory import create_served_app

    with told_in_one_line():
        app = create_served_app("worker", load_settings())
    # Celery warns about running as root because of pickle, and ours takes only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # It also prints banners there, beside the log.
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    celery_worker = create_worker(app).Worker(quiet=True, loglevel="WARNING", **alone)
    celery_worker.start()
    raise click.exceptions.Exit(celery_worker.exitcode or 0)


@click.command(hidden=True)
@click.argument("address")
@click.argument("port", type=int)
@click.argument("processes", type=int)
@drain_option
@parent_option
def web(address: str, port: int, processes: int, drain: int, parent: int | None) -> None:
    """Keep the web processes that share a port."""
    limit_lifetime(parent, drain + 1)  # They keep to `drain` themselves.
    from myapp.core.web.server import serve_until_stopped

    serve_until_stopped(partial(_load_web_app, os.getpid(), drain), address, port, processes)


def _load_web_app(parent: int, drain: int) -> WSGIApplication:
    limit_lifetime(parent, drain)
    from myapp.core.web.visits import wait_for_requests
    from myapp.factory import create_served_app

    try:
        with told_in_one_line():
            app = create_served_app("web", load_settings())
    except click.ClickException as error:
        sys.exit(error.message)
    # Last first: requests end, and then the process does.
    atexit.register(exit_now)
    atexit.register(wait_for_requests)
    return app


@click.command(hidden=True)
@click.argument("url")
@click.option("--demo", is_flag=True)
@parent_option
def prepare(url: str, demo: bool, parent: int | None) -> None:
    """Migrate, note where the workspace is served, and print the greeting."""
    limit_lifetime(parent, drain=0)
    from myapp.core.cluster import join_workspace
    from myapp.core.db.transactions import transaction
    from myapp.core.web.urls import SERVED_AT

    with open_workspace():
        join_workspace()
        if SERVED_AT.get() != url:
            with transaction():
                SERVED_AT.set(url)
        if demo:
            from myapp.demo import seed_demo

            seed_demo()
        click.echo(_greeting(demo))


def _greeting(demo: bool) -> str:
    """The address, with the way in where there is no password to sign in with."""
    from myapp.accounts.actors import host_actor
    from myapp.accounts.operations.invitations import issue_sign_in_link
    from myapp.accounts.operations.organization import issue_setup_link
    from myapp.accounts.operations.users import active_admins
    from myapp.core.web.urls import trusted_base_url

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
