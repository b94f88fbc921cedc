"""Files that a user gives the assistant. One is its conversation's, until it is put in a record."""

from collections.abc import Sequence
from typing import IO, Any

from sqlalchemy import select

from myapp.assistant.chat.toolbox import Toolbox
from myapp.assistant.models import Conversation
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError, Forbidden, Invalid
from myapp.core.files import StoredFile, delete_files, store_file
from myapp.data.importing.typed_columns import is_spreadsheet
from myapp.data.operations.file_reading import content_of, read_file


def add_file(box: Toolbox, stream: IO[bytes], name: str) -> StoredFile:
    """It is read once now, so that its sender hears at once what is wrong with it."""
    if read_file not in box.offered():
        raise Forbidden(
            f"{box.profile.name} cannot read files for you: that takes access to records."
        )
    file = store_file(stream, name, uploaded_by=box.person.me)
    try:
        content_of(box.agent, file)
    except DomainError:
        with transaction():
            delete_files(StoredFile.id == file.id)
        raise
    return file


def attach(conversation: Conversation, file_ids: Sequence[str]) -> list[dict[str, Any]]:
    """Returns them as a message lists them."""
    listed = []
    for file_id in dict.fromkeys(file_ids):
        file = db.session.scalar(select(StoredFile).filter_by(id=file_id).with_for_update())
        if file is None or file.owner_id or file.uploaded_by != conversation.user_id:
            raise Invalid.at("files", "A file is gone, or was sent already. Add it again.")
        file.owner_id = conversation.id
        listed.append({"id": file.id, "name": file.name, "isSpreadsheet": is_spreadsheet(file)})
    return listed
