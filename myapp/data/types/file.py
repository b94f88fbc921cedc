from collections.abc import Collection, Mapping, Sequence
from typing import Any

import wtforms

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.files import StoredFile, file_names
from myapp.core.json_schema import Schema
from myapp.core.util.formats import Formats
from myapp.core.util.text import counted
from myapp.data.record_ids import record_id
from myapp.data.types.base import Context, Field, FieldType, Labels, Stored, single
from myapp.data.types.choices import as_list

MAX_FILES = 50
# Between the stored ids. One file is stored alike in a field for one and in a field for several.
SEPARATOR = ","
_NOT_YOURS = (
    "This must be the id of a file that you have just uploaded, and that is in no other record."
)


def file_owner(record: str, field: Field) -> str:
    """A file belongs to one field of one record, and stays with it so that history can show it."""
    return f"{record}/{field.column}"


class FileType(FieldType):
    name, label, icon = "file", "File", "paperclip"
    operators = ("empty", "present")
    sortable = groupable = indexable = can_be_title = can_be_unique = can_have_default = False
    convertible = bulk_editable = False
    is_reference = is_file = True
    shown_as_stored = False
    option_names = ("multiple",)
    cell, control = "file", "upload"

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"multiple": True} if options.get("multiple") else {}

    def parse(self, field: Field, value: Any, context: Context) -> str | None:
        ids = list(dict.fromkeys(single(one, "a file's id").strip() for one in as_list(value)))
        if len(ids) > (most := MAX_FILES if field.multiple else 1):
            raise ValueError(f"This holds at most {counted(most, 'file')}.")
        if any(SEPARATOR in one for one in ids):
            raise ValueError(_NOT_YOURS)
        return SEPARATOR.join(ids) or None

    def ids(self, stored: str) -> Sequence[str]:
        return stored.split(SEPARATOR)

    def show(self, field: Field, stored: str, labels: Labels) -> Any:
        """History can have several for a field that now holds one."""
        return self.ids(stored) if field.multiple or SEPARATOR in stored else stored

    def written(
        self, field: Field, model_id: int, values: Mapping[int, Stored], context: Context
    ) -> None:
        for row, stored in values.items():
            owner = file_owner(record_id(model_id, row), field)
            for file_id in self.ids(stored) if stored else ():
                file = db.session.get(StoredFile, file_id, with_for_update=True)
                is_new = file and not file.owner_id and file.uploaded_by == context.actor.user_id
                if file and (is_new or file.is_in_chat_of(context.actor)):
                    file.owner_id = owner
                if file is None or file.owner_id != owner:
                    raise Invalid.at(f"data.{field.key}", _NOT_YOURS)

    def labels(self, field: Field, ids: Collection[str], context: Context) -> Labels:
        return file_names(ids)

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return "; ".join(labels.get(one, "(removed file)") for one in as_list(shown))

    def json_schema(self, field: Field) -> Schema:
        one = super().json_schema(field)
        return {"type": "array", "items": one} if field.multiple else one

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return (wtforms.MultipleFileField if field.multiple else wtforms.FileField)(**settings)

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> Any:
        return shown
