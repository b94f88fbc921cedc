"""Images and attachments. Each is seen by the readers of any page that has shown it."""

from typing import IO

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound
from myapp.core.files import StoredFile, store_file
from myapp.core.guards import requires
from myapp.wiki.access import files_open_to
from myapp.wiki.permissions import AUTHOR, READ

FILE_OWNER = "wiki"
WIKI_FILES = StoredFile.owner_id == FILE_OWNER


def file_path(file_id: str) -> str:
    return f"/wiki/files/{file_id}"


@requires(AUTHOR)
def add_file(actor: Actor, stream: IO[bytes], name: str) -> StoredFile:
    """It is attached at once, because the draft that shows it may be saved days later."""
    return store_file(stream, name, uploaded_by=actor.user_id, owner_id=FILE_OWNER)


@requires(READ)
def get_file(actor: Actor, file_id: str) -> StoredFile:
    if file := find_file(actor, file_id):
        return file
    raise NotFound("There is no such file.")


def find_file(actor: Actor, file_id: str) -> StoredFile | None:
    file = db.session.scalar(select(StoredFile).where(StoredFile.id == file_id, WIKI_FILES))
    return file if file and files_open_to(actor, [file.id]) else None
