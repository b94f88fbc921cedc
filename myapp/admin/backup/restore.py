"""Loads a backup into an empty workspace, all of it or none."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import starmap
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import orjson
from sqlalchemy import (
    Column,
    MetaData,
    Table,
    column,
    delete,
    exists,
    func,
    insert,
    inspect,
    select,
    table,
)
from sqlalchemy.exc import OperationalError, StatementError
from sqlalchemy.schema import AddConstraint, DropConstraint

from myapp.admin.backup import archive, database
from myapp.admin.backup.archive import Manifest, TableInfo
from myapp.core import cluster
from myapp.core.audit.activity import DENIED
from myapp.core.db import Base, db, migrate, on_sqlite
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, Invalid, TooLarge
from myapp.core.files import StoredFile
from myapp.core.search.index import SearchIndex
from myapp.core.settings import settings
from myapp.data import catalog
from myapp.data.storage import tables as record_tables
from myapp.data.storage.store import keyed_columns
from myapp.data.types.alphabet import fill_sort_keys

_BATCH_BYTES = 2**20
_MAX_ROW_BYTES = 2**28
# What reading a ZIP, its JSON or its values raises when they are not what was written.
_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    ValueError,
    TypeError,
    LookupError,
    StatementError,
)


def restore_backup(source: Path) -> Manifest:
    try:
        with ZipFile(source) as zipped:
            manifest = archive.read_manifest(zipped)
            if manifest.revision not in migrate.known_revisions():
                raise Conflict("This backup was made by a newer Monark. Upgrade to restore it.")
            with ExitStack() as undo:
                with transaction():
                    lock("migrations")
                    _check_empty()
                    key = zipped.read(archive.SECRET_KEY) if manifest.has_key else None
                    _check_folder(key)
                    _check_room(zipped)
                    _load_database(zipped, manifest)
                    _load_files(zipped, undo)
                    if key:
                        _replace_key(key, undo)
                undo.pop_all()
    except OperationalError:  # Such as a full disk, which is no fault of the archive.
        raise
    except _DAMAGE as error:
        cause = error.orig if isinstance(error, StatementError) else error
        raise Invalid(f"{source} is damaged or is not a Monark backup: {cause}") from None
    return manifest


def _check_empty() -> None:
    """Whatever is made in a workspace leaves activity, also where there is no user yet."""
    if migrate.known_revision() is None:
        return
    changes = exists().where(table("activity", column("action")).c.action != DENIED)
    others = (exists().select_from(table(name)) for name in ("users", "data_models", "files"))
    if any(db.session.execute(select(changes, *others)).one()):
        raise Conflict(
            "This workspace has data, which a restore would destroy. "
            "Restore into an empty data folder or database."
        )


def _check_folder(key: bytes | None) -> None:
    """With a new database, the data folder may still be that of a workspace in use."""
    folder, ours = settings().data_dir, settings().database.database
    stored = folder / archive.SECRET_KEY
    if not key or not stored.exists() or stored.read_bytes().strip() == key:
        return
    # A database that was started once has left its own mark among the uploads.
    uploads = folder.glob("files/fil_*" if migrate.current_revision() else "files/*")
    if any(str(path) != ours for path in (*folder.glob("monark.db"), *uploads)):
        raise Conflict(
            f"{folder} belongs to another workspace, whose secret key a restore would replace. "
            "Set MONARK_DATA_DIR to an empty folder."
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
    _rebuild_search(fixed)
    plain = {name for name in manifest.tables if database.holds_records(name)}
    if unknown := manifest.tables.keys() - fixed.keys() - plain:
        raise Conflict(f"This Monark has no place for the tables {', '.join(sorted(unknown))}.")
    for name in plain:
        _load_plain_table(zipped, name, manifest.tables[name])
    migrate.upgrade()
    configuration_changed()
    for model in catalog.every_model().values():
        _move_into_place(model)
    cluster.forget_machines()
    db.session.execute(delete(table("heartbeats")))  # Of the processes that served it then.
    db.session.connection().exec_driver_sql("ANALYZE")


def _load_plain_table(zipped: ZipFile, name: str, info: TableInfo) -> None:
    """Today's code cannot read an older schema's models, so their records wait in bare tables."""
    kinds = (archive.KINDS[kind] for kind in info.kinds or ())
    plain = Table(name, MetaData(), *starmap(Column, zip(info.columns, kinds, strict=True)))
    plain.create(db.session.connection())
    _load_table(zipped, plain, info)


def _move_into_place(model: catalog.Model) -> None:
    connection, target = db.session.connection(), model.table
    connection.exec_driver_sql(f"ALTER TABLE {target.name} RENAME TO restored")
    plain = database.reflect(["restored"])["restored"]
    if set(plain.c.keys()) != set(target.c.keys()):
        raise ValueError(f"the columns of {target.name} are not the fields of {model.key}")
    record_tables.create_table(model.search)
    connection.execute(insert(target).from_select(plain.c.keys(), select(plain)))
    plain.drop(connection)
    fill_sort_keys(target.name, keyed_columns(model))
    _index_all(model.search)
    for field in model.fields:
        if field.unique:
            record_tables.set_unique(target, field, True)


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
        raise ValueError(f"the columns of {target.name} are not those of its revision")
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
        batch.append(orjson.loads(line))
        size += len(line)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rebuild_search(tables: dict[str, Table]) -> None:
    inspector = inspect(db.session.connection())
    for name in database.search_tables():
        columns = tuple(found["name"] for found in inspector.get_columns(name))
        _index_all(SearchIndex(tables[name.removesuffix("_search")], columns))


def _index_all(search: SearchIndex) -> None:
    key = next(iter(search.table.primary_key))
    search.add(*db.session.execute(select(func.min(key), func.max(key))).one())


def _load_files(zipped: ZipFile, undo: ExitStack) -> None:
    """By row, since the archive may also hold one that was deleted while it was written."""
    held = set(zipped.namelist())
    for file_id in db.session.scalars(select(StoredFile.id)).all():
        if archive.FILES + file_id in held:
            path = StoredFile(id=file_id).path
            if not path.exists():
                undo.callback(path.unlink, missing_ok=True)
            _extract(zipped, archive.FILES + file_id, path)


def _replace_key(key: bytes, undo: ExitStack) -> None:
    path = settings().data_dir / archive.SECRET_KEY
    if path.exists():
        undo.callback(path.write_bytes, path.read_bytes())
    with archive.private_draft(path) as file:
        file.write(key)


def _extract(zipped: ZipFile, name: str, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with zipped.open(name) as entry, archive.private_draft(path) as file:
        shutil.copyfileobj(entry, file)
