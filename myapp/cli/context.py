"""What every command starts with: the settings, and an open, migrated workspace."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from myapp.core.settings import Settings


def load_settings() -> "Settings":
    from pydantic import ValidationError

    from myapp.core.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise click.ClickException(f"MONARK_{str(problem['loc'][0]).upper()}: {cause}") from None


@contextmanager
def open_workspace(settings: "Settings | None" = None, *, migrated: bool = True) -> Iterator[None]:
    """Run a command in the app. Jobs that it queues are finished before it returns."""
    from myapp.cli.own_jobs import finishing_own_jobs
    from myapp.core.db import db, start_afresh
    from myapp.factory import create_app

    with told_in_one_line():
        app = create_app(settings or load_settings(), migrated=migrated, views=False)
        with app.app_context():
            try:
                with finishing_own_jobs():
                    yield
            finally:
                start_afresh()
                db.engine.dispose()


def workspace_as_it_is(settings: "Settings | None" = None) -> AbstractContextManager[None]:
    """Opening a SQLite database that is not there would make an empty one."""
    settings = settings or load_settings()
    url = settings.database
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        raise click.ClickException(f"There is no workspace at {url.database}.")
    return open_workspace(settings, migrated=False)


@contextmanager
def told_in_one_line() -> Iterator[None]:
    """Refusals and failures that the person at the terminal can do something about."""
    from sqlalchemy.exc import DBAPIError

    from myapp.core.errors import DomainError

    try:
        yield
    except DomainError as error:
        raise click.ClickException(error.message) from None
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        if error.statement is None:  # It failed while connecting.
            cause += ". Check that it is running, and that MONARK_DATABASE_URL is right."
        raise click.ClickException(f"The database says: {cause}") from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(str(error)) from None
