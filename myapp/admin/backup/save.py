"""Writes a backup."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from sqlalchemy import Table, select

import myapp
from myapp.admin.backup import archive, database
from myapp.admin.backup.archive import Manifest, TableInfo
from myapp.core import cluster
from myapp.core.db import db, migrate
from myapp.core.errors import Conflict, NotFound
from myapp.core.files import StoredFile
from myapp.core.settings import settings
from myapp.core.util import clock, codec

# Rows may be a megabyte each.
_ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class Saved:
    manifest: Manifest
    # Ids of uploads whose bytes were not in the data folder.
    missing_files: list[str]
    # Another program's, in the same database.
    foreign_tables: list[str]


def save_backup(target: Path, *, with_key: bool = True) -> Saved:
    migrate.known_revision()
    _check_target(target)
    with archive.private_draft(target) as file:
        return _write(file, with_key)


def _check_target(target: Path) -> None:
    """A slip of the hand must not replace the database, or anything else that is no backup."""
    if not target.parent.is_dir():
        raise NotFound(f"There is no folder {target.parent}.")
    if not target.exists() or (target.is_file() and target.stat().st_size == 0):
        return
    if target.is_file() and is_zipfile(target):
        with ZipFile(target) as earlier:
            if {archive.MANIFEST, archive.table_entry("users")} <= set(earlier.namelist()):
                return
    raise Conflict(f"{target} exists and is not a Monark backup, so it is left alone.")


def _write(file: IO[bytes], with_key: bool) -> Saved:
    """A snapshot keeps rows from being deleted, but not uploads or whole tables.

    So uploads go first, and where either has gone meanwhile, a later snapshot takes its place.
    """
    copied: dict[str, bool] = {}
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zipped:
        while True:
            with database.snapshot() as revision:
                manifest = _begin_manifest(revision, with_key)
                ids = db.session.scalars(select(StoredFile.id)).all()
                new = {one: _write_file(zipped, one) for one in ids if one not in copied}
                copied |= new
                names = database.table_names()
                if all(new.values()) and not database.lost_a_table():
                    foreign = _write_tables(zipped, manifest, names)
                    break
        manifest.files = sum(copied.values())
        if manifest.has_key:
            zipped.writestr(archive.SECRET_KEY, settings().secret_key)
        zipped.writestr(archive.MANIFEST, manifest.model_dump_json(indent=2))
    return Saved(manifest, [one for one in ids if not copied[one]], foreign)


def _begin_manifest(revision: str, with_key: bool) -> Manifest:
    needed = cluster.served_key_digest()
    return Manifest(
        monark_version=myapp.__version__,
        revision=revision,
        created_at=clock.now(),
        key_digest=needed,
        has_key=with_key and cluster.key_was_generated() and cluster.key_digest() == needed,
    )


def _write_file(zipped: ZipFile, file_id: str) -> bool:
    try:
        source = StoredFile(id=file_id).path.open("rb")
    except FileNotFoundError:
        return False
    with source, zipped.open(archive.FILES + file_id, "w", force_zip64=True) as entry:
        shutil.copyfileobj(source, entry)
    return True


def _write_tables(zipped: ZipFile, manifest: Manifest, names: list[str]) -> list[str]:
    """Returns the names of those that are left out."""
    # At another revision there is no telling which tables are ours, so all are taken.
    up_to_date = manifest.revision == migrate.known_revisions()[0]
    foreign = [name for name in names if up_to_date and not database.is_ours(name)]
    for name, table in database.reflect([name for name in names if name not in foreign]).items():
        with database.locks_released():
            manifest.tables[name] = _write_table(zipped, table)
    return foreign


def _write_table(zipped: ZipFile, table: Table) -> TableInfo:
    encoders, count = archive.encoders(table), 0
    every_row = select(table).execution_options(yield_per=_ROWS_AT_ONCE)
    with zipped.open(archive.table_entry(table.name), "w", force_zip64=True) as entry:
        for rows in db.session.connection().execute(every_row).partitions():
            lines = [codec.dump_bytes(archive.converted(list(row), encoders)) for row in rows]
            entry.write(b"\n".join(lines) + b"\n")
            count += len(rows)
    return TableInfo(
        columns=table.c.keys(),
        kinds=archive.kinds_of(table) if database.holds_records(table.name) else None,
        rows=count,
        counter=database.counter_of(table),
    )
