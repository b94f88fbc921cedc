"""What every command starts with: the settings, and an open, migrated workspace."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError

from myapp.core.db import db
from myapp.core.errors import DomainError
from myapp.core.jobs.broker import WAKER
from myapp.core.jobs.runner import run_due_jobs
from myapp.core.settings import Settings
from myapp.factory import create_app


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise click.ClickException(f"MONARK_{str(problem['loc'][0]).upper()}: {cause}") from None


@contextmanager
def open_workspace(*, migrated: bool = True) -> Iterator[None]:
    """Run a command in the app. Jobs that it queues are run before it returns."""
    try:
        app = create_app(load_settings(), migrated=migrated)
        wakes: list[bool] = []
        app.extensions[WAKER] = lambda: wakes.append(True)
        with app.app_context():
            try:
                yield
                if wakes:
                    run_due_jobs()
            finally:
                db.session.remove()
                db.engine.dispose()
    except DomainError as error:
        raise click.ClickException(error.message) from None
    except DBAPIError as error:
        raise click.ClickException(f"The database says: {error.orig}") from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(str(error)) from None
