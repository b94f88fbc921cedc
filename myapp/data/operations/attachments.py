"""The files in records. Each is as visible as the field of the record that it belongs to."""

from contextlib import suppress
from dataclasses import replace
from typing import IO

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Forbidden, Invalid, NotFound
from myapp.core.files import StoredFile, store_file
from myapp.core.guards import requires
from myapp.data.access import access_record
from myapp.data.catalog import Model
from myapp.data.long_work.rewriting import any_record
from myapp.data.permissions import READ, WRITE
from myapp.data.presenting import note_personal_read
from myapp.data.types.base import Field
from myapp.data.types.file import SEPARATOR, file_owner


@requires(WRITE)
def upload_file(actor: Actor, stream: IO[bytes], name: str) -> StoredFile:
    """Nobody can download it until its uploader saves its id in a record."""
    return store_file(stream, name, uploaded_by=actor.me)


@requires(READ)
def access_file(actor: Actor, file_id: str) -> StoredFile:
    return _located(actor, file_id)[0]


@requires(READ)
def file_for_reading(actor: Actor, file_id: str) -> StoredFile:
    """As `access_file`, and an agent's reading of a personal field's file is logged."""
    file, place = _located(actor, file_id)
    if place:
        note_personal_read(actor, place[0], [place[1]], 1)
    return file


def record_of(file: StoredFile) -> str | None:
    record, has_field, _ = (file.owner_id or "").partition("/")
    return record if has_field else None


def _located(actor: Actor, file_id: str) -> tuple[StoredFile, tuple[Model, Field] | None]:
    file = db.session.get(StoredFile, file_id, populate_existing=True)
    if file and file.is_in_chat_of(actor):
        return file, None
    if file and (record := record_of(file)):
        with suppress(NotFound):  # Its message would name the record.
            access, _ = access_record(actor, record, "read", in_trash=None)
            for field in access.fields:
                if file_owner(record, field) == file.owner_id:
                    return file, (access.model, field)
    raise NotFound("There is no such file.")


def may_read_file(actor: Actor, file_id: str) -> bool:
    try:
        access_file(actor, file_id)
    except (NotFound, Forbidden):
        return False
    return True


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
