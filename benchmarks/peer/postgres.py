"""A PostgreSQL server for each product, so that its CPU time can be told apart."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import psycopg

from tests.support.programs import find_postgres, postgres_server


@contextmanager
def own_postgres() -> Iterator[tuple[str, psutil.Process | None]]:
    """The URL of an empty database that syncs every commit, and the server's first process."""
    with postgres_server(find_postgres(), durable=True) as server:
        url = f"{server}/postgres"
        with psycopg.connect(url) as connection:
            process = psutil.Process(connection.info.backend_pid).parent()
        yield url, process


def run_sql(url: str, *statements: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)
