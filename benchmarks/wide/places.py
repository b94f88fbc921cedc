"""Where a seeded workspace lives, and its copy for the cases that write."""

import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import make_url

from benchmarks.wide.seeding import seed
from benchmarks.wide.sizes import Size
from myapp.core.settings import Settings
from myapp.core.util import codec
from tests.support.programs import Postgres, find_postgres
from tests.support.workspace import Workspace


@contextmanager
def postgres_in(parent: Path) -> Iterator[str]:
    """The URL of a server that syncs its commits, and keeps its databases in this folder."""
    (folder := parent / "postgresql").mkdir(parents=True, exist_ok=True)
    # Under root the server runs as another user, who has to get through.
    parent.chmod(parent.stat().st_mode | stat.S_IXOTH)
    server = Postgres(find_postgres(), folder, durable=True)
    server.start()
    try:
        yield f"{server.url}/postgres"
    finally:
        server.stop("fast")  # A crash would lose the statistics that autovacuum goes by.


@dataclass(frozen=True)
class Place:
    parent: Path
    label: str
    # The URL of any database on a PostgreSQL server. Empty is SQLite.
    server: str

    @property
    def name(self) -> str:
        return f"monark_wide_{self.label}{'_postgresql' if self.server else ''}"

    @property
    def folder(self) -> Path:
        return self.parent / self.name

    @property
    def known(self) -> dict[str, Any]:
        return dict(codec.loads(self._seeded.read_bytes()))

    @property
    def _seeded(self) -> Path:
        return self.folder / "seeded.json"

    def seed_once(self, size: Size) -> None:
        if not self._seeded.exists():
            self.remove()
            self._on_server(f"CREATE DATABASE {self.name}")
            with self.opened() as ws:
                self._seeded.write_text(codec.dumps(seed(ws, size)))

    @contextmanager
    def opened(self) -> Iterator[Workspace]:
        url = self.server and make_url(self.server).set(database=self.name).render_as_string(False)
        chosen = {"data_dir": self.folder, "database_url": url, "rate_limit": 0}
        ws = Workspace(Settings.model_validate(chosen))
        try:
            yield ws
        finally:
            ws.engine.dispose()

    @contextmanager
    def copied(self) -> Iterator["Place"]:
        copy = Place(self.parent, f"{self.label}_copy", self.server)
        copy.remove()
        shutil.copytree(self.folder, copy.folder)
        self._on_server(f"CREATE DATABASE {copy.name} TEMPLATE {self.name} STRATEGY FILE_COPY")
        try:
            yield copy
        finally:
            copy.remove()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._on_server(f"DROP DATABASE IF EXISTS {self.name}")

    def _on_server(self, statement: str) -> None:
        if self.server:
            with psycopg.connect(self.server, autocommit=True) as connection:
                connection.execute(statement.encode())
