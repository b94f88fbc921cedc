from collections.abc import Collection, Mapping
from typing import Any

import wtforms

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.files import StoredFile, file_names
from myapp.core.util.formats import Formats
from myapp.data.record_ids import record_id
from myapp.data.types.base import Context, Field, FieldType, Labels, Stored, single

_NOT_YOURS = "This must be the id of a file that you have just uploaded."


def file_owner(record: str, field: Field) -> str:
    """A file belongs to one field of one record, and stays with it so that history can show it."""
    return f"{record}/{field.column}"


class FileType(FieldType):
    name, label, icon = "file", "File", "paperclip"
    operators = ("empty", "present")
    sortable = groupable = indexable = can_be_title = can_be_unique = can_have_default = False
    convertible = bulk_editable = False
    is_reference = is_file = True
    cell, control = "file", "upload"

    def parse(self, field: Field, value: Any, context: Context) -> str:
        return single(value, "a file's id").strip()

    def written(
        self, field: Field, model_id: int, values: Mapping[int, Stored], context: Context
    ) -> None:
        for row, file_id in values.items():
            if file_id is None:
                continue
            owner = file_owner(record_id(model_id, row), field)
            file = db.session.get(StoredFile, file_id, with_for_update=True)
            if file and file.owner_id is None and file.uploaded_by == context.actor.user_id:
                file.owner_id = owner
            if file is None or file.owner_id != owner:
                raise Invalid.at(f"data.{field.key}", _NOT_YOURS)

    def labels(self, field: Field, ids: Collection[str], context: Context) -> Labels:
        return file_names(ids)

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return labels.get(shown, "(removed file)")

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return wtforms.FileField(**settings)
