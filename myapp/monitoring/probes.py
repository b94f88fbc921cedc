"""Quick looks at what a server depends on. Each says what is wrong, or returns None."""

import tempfile
from datetime import timedelta

from sqlalchemy import func, select

from myapp.core.db import db, migrate
from myapp.core.jobs.queue import Job
from myapp.core.settings import settings
from myapp.core.util import clock


def schema_is_current() -> bool:
    return migrate.current_revision() == migrate.known_revisions()[0]


def folder_problem() -> str | None:
    try:
        with tempfile.TemporaryFile(dir=settings().data_dir, buffering=0) as file:
            file.write(bytes(4096))  # A full disk often still has room for an empty file.
    except OSError as error:
        return error.strerror
    return None


def redis_problem() -> str | None:
    import redis  # Most workspaces have none.

    try:
        url = settings().redis_url
        with redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error).rstrip(".")
    return None


def longest_wait() -> timedelta:
    """Of the jobs that are due. It grows while workers are missing or too few."""
    now = clock.now()
    return now - (db.session.scalar(select(func.min(Job.due_at)).where(Job.due_at <= now)) or now)
