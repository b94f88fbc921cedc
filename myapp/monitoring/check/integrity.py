"""Whether the database and the uploads are whole."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Table, func, inspect, select, text

from myapp.core.db import Base, db, on_sqlite
from myapp.core.errors import FolderAway, choices
from myapp.core.files import StoredFile
from myapp.data import catalog
from myapp.data.storage.counts import count_of
from myapp.monitoring.check.findings import Finding, fault

_RESTORE = "Restore the latest backup into an empty workspace."


def check_database() -> Finding:
    advice = _RESTORE if on_sqlite() else "Rebuild each with REINDEX INDEX."
    return _finding("Database", _damage(), "sound", advice)


def check_tables() -> Finding:
    return _finding("Tables", _table_faults(), "all there", _RESTORE)


def check_files() -> Finding:
    advice = "Check that MONARK_DATA_DIR is mounted, or copy them from a backup into its files/."
    return _finding("Files", _file_faults(), "all there", advice)


def _finding(topic: str, faults: Iterator[str], otherwise: str, advice: str) -> Finding:
    found = list(faults)
    return fault(topic, choices(found), advice) if found else Finding(topic, otherwise)


def _damage() -> Iterator[str]:
    run = db.session.execute
    if on_sqlite():
        yield from (line for line in run(text("PRAGMA integrity_check")).scalars() if line != "ok")
        broken = {(row[0], row[2]) for row in run(text("PRAGMA foreign_key_check"))}
        yield from (f"{child} refers to missing {parent}" for child, parent in sorted(broken))
    else:
        # PostgreSQL has no general check without an extension, and enforces references itself.
        invalid = text(
            "SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid "
            "AND indrelid NOT IN (SELECT relid FROM pg_stat_progress_create_index)"
        )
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
        counted = count_of(model.id)
        if live != counted:
            yield f"{model.key} has {live} records and counts {counted}"


def _file_faults() -> Iterator[str]:
    for row in db.session.execute(select(StoredFile.id, StoredFile.name, StoredFile.size)):
        try:
            path = StoredFile(id=row.id).path
        except FolderAway:
            yield "this data folder does not hold them"
            return
        if not path.exists():
            yield f"{row.id} ({row.name}) is missing"
        elif path.stat().st_size != row.size:
            yield f"{row.id} ({row.name}) has the wrong size"
