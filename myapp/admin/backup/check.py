"""Looks a workspace over, and changes nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import Table, func, inspect, select, text

from myapp.admin.backup import database
from myapp.core import migrate
from myapp.core.db import Base, db, on_sqlite
from myapp.core.errors import choices
from myapp.core.files import StoredFile
from myapp.data import catalog
from myapp.data.models import RecordCount


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    sound: bool = True


def check_workspace() -> Iterator[Finding]:
    with database.snapshot() as revision:
        yield _finding("Database", _damage(), "sound")
        known = migrate.known_revisions()
        if revision not in known:
            yield Finding("Migrations", f"{revision} is from a newer Monark", sound=False)
            return
        if pending := known.index(revision):
            yield Finding("Migrations", f"at {revision}, with {pending} to run at the next start")
        else:
            yield Finding("Migrations", f"up to date at {revision}")
            yield _finding("Tables", _table_faults(), "all there")
        yield _finding("Files", _file_faults(), "all there")


def _finding(topic: str, faults: Iterator[str], otherwise: str) -> Finding:
    found = list(faults)
    return Finding(topic, choices(found) if found else otherwise, sound=not found)


def _damage() -> Iterator[str]:
    run = db.session.execute
    if on_sqlite():
        yield from (line for line in run(text("PRAGMA integrity_check")).scalars() if line != "ok")
        broken = {(row[0], row[2]) for row in run(text("PRAGMA foreign_key_check"))}
        yield from (f"{child} refers to missing {parent}" for child, parent in sorted(broken))
    else:
        # PostgreSQL has no general check without an extension, and enforces references itself.
        invalid = text("SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid")
        yield from (f"the index {name} is invalid" for name in run(invalid).scalars())


def _table_faults() -> Iterator[str]:
    found = inspect(db.session.connection()).get_multi_columns()
    columns = {name: {one["name"] for one in listed} for (_, name), listed in found.items()}
    lacking = list(_lacking(Base.metadata.tables.values(), columns))
    if not lacking:
        lacking = list(_lacking((model.table for model in catalog.every_model().values()), columns))
    yield from lacking or _wrong_counts()


def _lacking(tables: Iterable[Table], columns: dict[str, set[str]]) -> Iterator[str]:
    for table in tables:
        if table.name not in columns:
            yield f"{table.name} is missing"
        elif missing := set(table.c.keys()) - columns[table.name]:
            yield f"{table.name} lacks {' and '.join(sorted(missing))}"


def _wrong_counts() -> Iterator[str]:
    for model in catalog.every_model().values():
        live = db.session.scalar(select(func.count()).where(model.table.c.deleted_at.is_(None)))
        counted = db.session.scalar(select(RecordCount.live).filter_by(model_id=model.id))
        if live != counted:
            yield f"{model.key} has {live} records and counts {counted}"


def _file_faults() -> Iterator[str]:
    for row in db.session.execute(select(StoredFile.id, StoredFile.name, StoredFile.size)):
        path = StoredFile(id=row.id).path
        if not path.exists():
            yield f"{row.id} ({row.name}) is missing"
        elif path.stat().st_size != row.size:
            yield f"{row.id} ({row.name}) has the wrong size"
