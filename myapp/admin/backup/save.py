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
from myapp.core import clock, codec, migrate, sharing
from myapp.core.crypto import encrypt
from myapp.core.db import db
from myapp.core.errors import Conflict, NotFound
from myapp.core.files import StoredFile
from myapp.core.settings import settings

# Rows may be a megabyte each.
_ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class Saved:
    manifest: Manifest
    # Ids of uploads whose bytes were not in the data folder.
    missing_files: list[str]
    # Another program's, in the same database.
    foreign_tables: list[str]


def save_backup(target: Path) -> Saved:
    _check_target(target)
    with archive.private_draft(target) as file:
        return _write(file)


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


def _write(file: IO[bytes]) -> Saved:
    with (
        database.snapshot() as revision,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zipped,
    ):
        manifest = Manifest(
            monark_version=myapp.__version__,
            revision=revision,
            created_at=clock.now(),
            key_probe=encrypt("probe"),
        )
        names = database.table_names()
        # At another revision there is no telling which tables are ours, so all are taken.
        up_to_date = revision == migrate.known_revisions()[0]
        foreign = [name for name in names if up_to_date and not database.is_ours(name)]
        tables = database.reflect([name for name in names if name not in foreign])
        # Uploads first: the snapshot keeps rows from being deleted meanwhile, but not bytes.
        missing = _write_files(zipped, manifest)
        for name, table in tables.items():
            manifest.tables[name] = _write_table(zipped, table)
        if sharing.key_was_generated():
            zipped.writestr(archive.SECRET_KEY, settings().secret_key)
        zipped.writestr(archive.MANIFEST, manifest.model_dump_json(indent=2))
    return Saved(manifest, missing, foreign)


def _write_files(zipped: ZipFile, manifest: Manifest) -> list[str]:
    missing = []
    for file_id in db.session.scalars(select(StoredFile.id)).all():
        try:
            source = StoredFile(id=file_id).path.open("rb")
        except FileNotFoundError:
            missing.append(file_id)
            continue
        with source, zipped.open(archive.FILES + file_id, "w", force_zip64=True) as entry:
            shutil.copyfileobj(source, entry)
        manifest.files += 1
    return missing


def _write_table(zipped: ZipFile, table: Table) -> TableInfo:
    encoders, count = archive.encoders(table), 0
    every_row = select(table).execution_options(yield_per=_ROWS_AT_ONCE)
    with zipped.open(archive.table_entry(table.name), "w", force_zip64=True) as entry:
        for rows in db.session.connection().execute(every_row).partitions():
            lines = [codec.dump_bytes(archive.converted(list(row), encoders)) for row in rows]
            entry.write(b"\n".join(lines) + b"\n")
            count += len(rows)
    return TableInfo(columns=table.c.keys(), rows=count, counter=database.counter_of(table))
