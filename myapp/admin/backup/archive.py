"""The archive's format: a ZIP of a manifest, JSON lines for each table, uploads and the key."""

import base64
import os
import re
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from pydantic import BaseModel, ValidationError
from sqlalchemy import BigInteger, Boolean, Date, DateTime, Double, LargeBinary, Table, Text
from sqlalchemy.types import TypeEngine

from myapp.core.errors import Invalid, quoted

MANIFEST = "manifest.json"
SECRET_KEY = "secret_key"  # noqa: S105
TABLES = "tables/"
FILES = "files/"

_ENTRY_NAME = re.compile(rf"{re.escape(MANIFEST)}|{SECRET_KEY}|{TABLES}\w+\.jsonl|{FILES}\w+")
_MAX_SMALL_ENTRY_BYTES = 2**25
_ENCRYPTED = 0x1

KINDS: dict[str, TypeEngine[Any]] = {
    "int": BigInteger(),
    "float": Double(),
    "bool": Boolean(),
    "str": Text(),
}

Converters = list[tuple[int, Callable[[Any], Any]]]


class TableInfo(BaseModel):
    columns: list[str]
    # Of a model's table, which no migration makes: each column's name in `KINDS`.
    kinds: list[str] | None = None
    rows: int
    # The last id given out, which may be above every id that is left.
    counter: int | None = None


class Manifest(BaseModel):
    format: Literal[1] = 1
    monark_version: str
    revision: str
    created_at: datetime
    # Tells whether a key is the one that stored secrets need.
    key_digest: str
    has_key: bool
    tables: dict[str, TableInfo] = {}
    files: int = 0


def table_entry(name: str) -> str:
    return f"{TABLES}{name}.jsonl"


def read_manifest(archive: ZipFile) -> Manifest:
    """Refuse an archive that holds anything but what a backup writes."""
    names = archive.namelist()
    if MANIFEST not in names:
        raise Invalid("This is not a Monark backup.")
    for entry in archive.infolist():
        if not _is_as_written(entry):
            raise Invalid(
                f"This archive is not safe to restore: it holds {quoted(entry.filename)}."
            )
        archive.open(entry).close()  # Names have no checksum, but each is written twice.
    try:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    except ValidationError:
        raise Invalid("This backup is damaged, or was made by a newer Monark.") from None
    tables = sorted(name for name in names if name.startswith(TABLES))
    files = sum(name.startswith(FILES) for name in names)
    listed = sorted(map(table_entry, manifest.tables)), manifest.files, manifest.has_key
    if (tables, files, SECRET_KEY in names) != listed:
        raise Invalid("This backup is damaged: it does not hold what its manifest lists.")
    return manifest


def _is_as_written(entry: ZipInfo) -> bool:
    plain_file = stat.S_IFMT(entry.external_attr >> 16) in (0, stat.S_IFREG)
    readable = (
        entry.compress_type in (ZIP_STORED, ZIP_DEFLATED) and not entry.flag_bits & _ENCRYPTED
    )
    oversized = (
        entry.filename in (MANIFEST, SECRET_KEY) and entry.file_size > _MAX_SMALL_ENTRY_BYTES
    )
    return plain_file and readable and not oversized and bool(_ENTRY_NAME.fullmatch(entry.filename))


def kinds_of(table: Table) -> list[str]:
    return [column.type.python_type.__name__ for column in table.c]


def encoders(table: Table) -> Converters:
    """By position, for the columns whose values JSON cannot hold as they are."""
    return [
        (position, lambda value: base64.b64encode(value).decode())
        for position, column in enumerate(table.c)
        if isinstance(column.type, LargeBinary)
    ]


def decoders(table: Table, columns: list[str]) -> Converters:
    by_type: dict[type, Callable[[Any], Any]] = {
        DateTime: datetime.fromisoformat,
        Date: date.fromisoformat,
        LargeBinary: base64.b64decode,
    }
    return [
        (position, decode)
        for position, name in enumerate(columns)
        for kind, decode in by_type.items()
        if isinstance(table.c[name].type, kind)
    ]


def converted(values: list[Any], converters: Converters) -> list[Any]:
    for position, convert in converters:
        if values[position] is not None:
            values[position] = convert(values[position])
    return values


@contextmanager
def private_draft(target: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears at `target` whole or not at all."""
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    unnamed = _open_unnamed(target.parent)
    descriptor = unnamed or os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if unnamed:  # Python follows the link only if given `src_dir_fd`.
                os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> int | None:
    """Linux's local file systems have files with no name, of which a killed process leaves nothing."""
    with suppress(AttributeError, OSError):
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None
