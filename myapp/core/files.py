"""Uploaded files: bytes in the data folder, and a row that says what each belongs to."""

import os
import re
import shutil
import threading
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from flask import Response, send_file
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.actor import Actor
from myapp.core.cluster import uploads_folder
from myapp.core.db import Base, db
from myapp.core.db.outages import outage_behind
from myapp.core.db.transactions import after_commit, release_connection, transaction
from myapp.core.errors import NotFound, TooLarge
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.core.util.thumbnails import thumbnail_of

MAX_ATTACHMENT_MEGABYTES = 50
KEEP_UNATTACHED = timedelta(days=1)
FILE_ID = re.compile("fil_[0-9a-f]{16,}")

# Only formats that cannot hold a script are ever shown in place. SVG can.
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
# One image at a time is in a process's memory.
_making_thumbnail = threading.Lock()
_THUMBNAIL_WAIT_SECONDS = 5


class StoredFile(Base):
    __tablename__ = "files"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    size: Mapped[int]
    uploaded_by: Mapped[str | None]
    # The record, page, submission or conversation that decides who may download it. Null until attached.
    owner_id: Mapped[str | None] = mapped_column(index=True)
    created_at: Mapped[datetime]

    @property
    def path(self) -> Path:
        return _path(self.id)

    def existing_path(self) -> Path:
        if not self.path.exists():
            raise NotFound("This file is missing from the data folder.")
        return self.path

    def is_in_chat_of(self, actor: Actor) -> bool:
        """A conversation is open to its user and their assistant, and to none of their tokens."""
        is_theirs = self.uploaded_by == actor.user_id and actor.channel in ("web", "assistant")
        return is_theirs and (self.owner_id or "").startswith("cnv_")

    @property
    def is_image(self) -> bool:
        return is_image_name(self.name)


def is_image_name(name: str) -> bool:
    return Path(name).suffix.lower() in _IMAGE_TYPES


def store_file(
    stream: IO[bytes],
    name: str,
    *,
    uploaded_by: str | None,
    owner_id: str | None = None,
    megabytes: int = MAX_ATTACHMENT_MEGABYTES,
) -> StoredFile:
    """Save an upload. One that is not attached to an owner within a day is removed."""
    base_name = "".join(filter(str.isprintable, PureWindowsPath(name).name))[-200:] or "file"
    file = StoredFile(
        id=new_id("fil"),
        name=base_name,
        uploaded_by=uploaded_by,
        owner_id=owner_id,
        created_at=clock.now(),
    )
    path = file.path
    try:
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as target:
            while chunk := stream.read(2**20):
                if target.write(chunk) and target.tell() > megabytes * 2**20:
                    raise TooLarge(f"A file may be at most {megabytes} MB.")
            file.size = target.tell()
            target.flush()
            os.fsync(target.fileno())
        _sync_folder(path.parent)
        with transaction():
            db.session.add(file)
    except BaseException as error:
        path.unlink(missing_ok=True)
        if isinstance(error, OSError) and (outage := outage_behind(error)):
            raise outage from error  # As a refusal, so that a form keeps what was typed.
        raise
    return file


def copy_file(file_id: str, owner_id: str) -> str:
    """For another owner. The bytes follow the commit, so that a rehearsal leaves none behind."""
    file = db.session.get_one(StoredFile, file_id)
    copy = StoredFile(
        id=new_id("fil"),
        name=file.name,
        size=file.size,
        uploaded_by=file.uploaded_by,
        owner_id=owner_id,
        created_at=file.created_at,
    )
    db.session.add(copy)
    db.session.flush()
    after_commit(partial(shutil.copyfile, file.path, copy.path))
    return copy.id


def _sync_folder(folder: Path) -> None:
    """Or a power cut could keep the row and lose the file's name."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def download(file: StoredFile, *, show_image: bool = False) -> Response:
    """Send a file so that it can never run as a page. The caller has checked access."""
    inline = show_image and file.is_image
    kind = f"image/{_IMAGE_TYPES[Path(file.name).suffix.lower()]}" if inline else None
    response = send_file(
        file.existing_path(),
        kind or "application/octet-stream",
        as_attachment=not inline,
        download_name=file.name,
    )
    return _kept_private(response)


def send_thumbnail(file: StoredFile) -> Response:
    """It is made when first asked for, and kept beside the file. The caller has checked access."""
    source, path = file.path, _thumbnail_path(file.id)
    if file.is_image and source.exists() and not path.exists():
        release_connection()
        _make_thumbnail(source, path)
    if not (path.exists() and path.stat().st_size):
        raise NotFound("This file has no thumbnail.")
    return _kept_private(send_file(path, "image/jpeg"))


def _make_thumbnail(source: Path, path: Path) -> None:
    """An empty one says that the image cannot have one, so that it is not read again."""
    if not _making_thumbnail.acquire(timeout=_THUMBNAIL_WAIT_SECONDS):
        return
    draft = path.with_name(new_id("draft"))
    try:
        if not path.exists():
            draft.write_bytes(thumbnail_of(source) or b"")
            draft.replace(path)
        if not source.exists():  # It was erased meanwhile.
            path.unlink(missing_ok=True)
    finally:
        _making_thumbnail.release()
        draft.unlink(missing_ok=True)


def _kept_private(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def delete_files(which: ColumnElement[bool]) -> None:
    """Delete the rows now, and the bytes once the transaction has committed."""
    for file_id in db.session.scalars(delete(StoredFile).where(which).returning(StoredFile.id)):
        for path in (_path(file_id), _thumbnail_path(file_id)):
            after_commit(partial(path.unlink, missing_ok=True))


def file_names(ids: Collection[str]) -> dict[str, str]:
    rows = db.session.execute(select(StoredFile.id, StoredFile.name).where(StoredFile.id.in_(ids)))
    return {row.id: row.name for row in rows}


@transaction()
def prune_unattached_files() -> None:
    delete_files(
        StoredFile.owner_id.is_(None) & (StoredFile.created_at < clock.now() - KEEP_UNATTACHED)
    )


def _path(file_id: str) -> Path:
    return uploads_folder() / file_id


def _thumbnail_path(file_id: str) -> Path:
    return _path(file_id).with_suffix(".thumbnail")
