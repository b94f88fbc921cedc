"""The files in records. Each is as visible as the field of the record that it belongs to."""

from contextlib import suppress
from dataclasses import replace
from typing import IO

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid, NotFound
from myapp.core.files import StoredFile, store_file
from myapp.core.guards import requires
from myapp.data.access import access_record
from myapp.data.catalog import Model
from myapp.data.long_work.rewriting import any_record
from myapp.data.permissions import READ, WRITE
from myapp.data.types.base import Field
from myapp.data.types.file import SEPARATOR, file_owner


@requires(WRITE)
def upload_file(actor: Actor, stream: IO[bytes], name: str) -> StoredFile:
    """Nobody can download it until its uploader saves its id in a record."""
    return store_file(stream, name, uploaded_by=actor.me)


@requires(READ)
def access_file(actor: Actor, file_id: str) -> StoredFile:
    file = db.session.get(StoredFile, file_id)
    if file and file.owner_id:
        record = file.owner_id.partition("/")[0]
        with suppress(NotFound):  # Its message would name the record.
            access, _ = access_record(actor, record, "read", in_trash=None)
            if any(file_owner(record, field) == file.owner_id for field in access.fields):
                return file
    raise NotFound("There is no such file.")


def holding_several(model: Model, field: Field, multiple: bool) -> Field:
    """The field, for several files or for one. Its values stay as they are stored."""
    if not field.type.is_file:
        raise Invalid.at("multiple", f"{field.label} holds no files. Change its type instead.")
    has_several = model.table.c[field.column].contains(SEPARATOR)
    if not multiple and any_record(model, "several files", has_several):
        raise Invalid.at(
            "multiple",
            "Some records, perhaps in the trash, have several files here. Leave one in each first.",
        )
    return replace(field, options=field.type.configure({"multiple": multiple}))
