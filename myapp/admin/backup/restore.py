"""Loads a backup into an empty workspace, all of it or none."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Table, column, delete, exists, func, insert, inspect, select, table
from sqlalchemy.exc import OperationalError, StatementError
from sqlalchemy.schema import AddConstraint, DropConstraint

from myapp.admin.backup import archive, database
from myapp.admin.backup.archive import Manifest, TableInfo
from myapp.core import codec, migrate, sharing
from myapp.core.activity import DENIED
from myapp.core.cache import configuration_changed
from myapp.core.db import Base, db, on_sqlite
from myapp.core.errors import Conflict, Invalid, TooLarge
from myapp.core.files import StoredFile
from myapp.core.search import SearchIndex
from myapp.core.settings import settings
from myapp.core.transactions import lock, transaction
from myapp.data import catalog
from myapp.data import tables as record_tables

_BATCH_BYTES = 2**20
_MAX_ROW_BYTES = 2**28
# What reading a ZIP, its JSON or its values raises when they are not what was written.
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, TypeError, LookupError, StatementError)


def restore_backup(source: Path) -> Manifest:
    try:
        with ZipFile(source) as zipped:
            manifest = archive.read_manifest(zipped)
            if manifest.revision not in migrate.known_revisions():
                raise Conflict("This backup was made by a newer Monark. Upgrade to restore it.")
            if on_sqlite():
                db.session.connection().exec_driver_sql("PRAGMA mmap_size=0")
            with ExitStack() as undo:
                with transaction():
                    lock("migrations")
                    _check_empty()
                    _check_room(zipped)
                    _load_database(zipped, manifest)
                    _load_files(zipped, undo)
                undo.pop_all()
    except OperationalError:  # Such as a full disk, which is no fault of the archive.
        raise
    except _DAMAGE as error:
        cause = error.orig if isinstance(error, StatementError) else error
        raise Invalid(f"{source} is damaged or is not a Monark backup: {cause}") from None
    return manifest


def _check_empty() -> None:
    """Whatever is made in a workspace leaves activity, also where there is no user yet."""
    if migrate.current_revision() is None:
        return
    changes = exists().where(table("activity", column("action")).c.action != DENIED)
    others = (exists().select_from(table(name)) for name in ("users", "data_models", "files"))
    if any(db.session.execute(select(changes, *others)).one()):
        raise Conflict(
            "This workspace has data, which a restore would destroy. "
            "Restore into an empty data folder or database."
        )


def _check_room(zipped: ZipFile) -> None:
    local = (
        one for one in zipped.infolist() if on_sqlite() or one.filename.startswith(archive.FILES)
    )
    needed = sum(entry.file_size for entry in local)
    if needed > shutil.disk_usage(settings().data_dir).free:
        raise TooLarge(f"The data folder's disk needs at least {needed // 2**20:,} MB free.")


def _load_database(zipped: ZipFile, manifest: Manifest) -> None:
    """Into the schema that the rows were taken from, which is then migrated as usual."""
    if migrate.current_revision() not in (None, manifest.revision):
        _drop_schema()
    migrate.upgrade(manifest.revision)
    existing = database.table_names()
    fixed = database.reflect([name for name in manifest.tables if name in existing])
    with _foreign_keys_put_off(list(fixed.values())):
        for one in fixed.values():
            db.session.execute(delete(one))  # What migrations put there, such as built-in roles.
        for one in fixed.values():
            _load_table(zipped, one, manifest.tables[one.name])
    configuration_changed()
    loaded = dict(fixed)
    for model in catalog.every_model().values():
        record_tables.create_table(model.search)
        _load_table(zipped, model.table, manifest.tables[model.table.name])
        for field in model.fields:
            if field.unique:
                record_tables.set_unique(model.table, field, True)
        loaded[model.table.name] = model.table
    if unknown := manifest.tables.keys() - loaded.keys():
        raise Conflict(f"This Monark has no place for the tables {', '.join(sorted(unknown))}.")
    _rebuild_search(loaded)
    migrate.upgrade()
    sharing.forget_machines()
    db.session.connection().exec_driver_sql("ANALYZE")


def _drop_schema() -> None:
    connection = db.session.connection()
    for name in (*database.search_tables(), database.REVISIONS_TABLE):
        connection.exec_driver_sql(f'DROP TABLE "{name}"')
    Base.metadata.drop_all(connection)


@contextmanager
def _foreign_keys_put_off(tables: list[Table]) -> Iterator[None]:
    """No order of rows suits every reference: a page may be older than its parent."""
    connection = db.session.connection()
    if on_sqlite():
        connection.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
    keys = [] if on_sqlite() else [key for one in tables for key in one.foreign_key_constraints]
    for key in keys:
        connection.execute(DropConstraint(key))
    yield
    for key in keys:
        connection.execute(AddConstraint(key))


def _load_table(zipped: ZipFile, target: Table, info: TableInfo) -> None:
    if set(info.columns) != set(target.c.keys()):
        raise Conflict(
            f"The columns of {target.name} are not those that this Monark expects. "
            "Restore with the version that made the backup, then upgrade."
        )
    decoders, count = archive.decoders(target, info.columns), 0
    with zipped.open(archive.table_entry(target.name)) as entry:
        for batch in _batches(entry):
            rows = [
                dict(zip(info.columns, archive.converted(values, decoders), strict=True))
                for values in batch
            ]
            db.session.connection().execute(insert(target), rows)
            count += len(rows)
    if count != info.rows:
        raise ValueError(f"{target.name} has {count} of its {info.rows} rows")
    database.set_counter(target, info.counter)


def _batches(entry: IO[bytes]) -> Iterator[list[Any]]:
    batch, size = [], 0
    while line := entry.readline(_MAX_ROW_BYTES):
        batch.append(codec.loads(line))
        size += len(line)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rebuild_search(tables: dict[str, Table]) -> None:
    inspector = inspect(db.session.connection())
    for name in database.search_tables():
        searched = tables[name.removesuffix("_search")]
        key = next(iter(searched.primary_key))
        first, last = db.session.execute(select(func.min(key), func.max(key))).one()
        columns = tuple(found["name"] for found in inspector.get_columns(name))
        SearchIndex(searched, columns).add(first, last)


def _load_files(zipped: ZipFile, undo: ExitStack) -> None:
    for name in zipped.namelist():
        if name.startswith(archive.FILES):
            path = StoredFile(id=name.removeprefix(archive.FILES)).path
            if not path.exists():
                undo.callback(path.unlink, missing_ok=True)
            _extract(zipped, name, path)
    if archive.SECRET_KEY in zipped.namelist():
        _extract(zipped, archive.SECRET_KEY, settings().data_dir / archive.SECRET_KEY)


def _extract(zipped: ZipFile, name: str, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with zipped.open(name) as entry, archive.private_draft(path) as file:
        shutil.copyfileobj(entry, file)
