"""The forms that create a record and that change one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from flask import request
from wtforms import StringField

from myapp.core.errors import Conflict
from myapp.core.web.forms import Form
from myapp.data.access import ModelAccess
from myapp.data.forms.values import ValuesForm, shown_from
from myapp.data.operations.history import save_edits
from myapp.data.operations.writes import create_record
from myapp.data.personal_choices import may_fill_in
from myapp.data.schemas import Record
from myapp.data.types.base import Field


class SlugForm(Form):
    slug = StringField(
        "Slug",
        description="A short name for the API and for search. Leave it empty to follow the title.",
    )


class RecordForm(ValuesForm):
    def __init__(
        self, access: ModelAccess, fields: Sequence[Field], record: Mapping[str, Any]
    ) -> None:
        entered = [field for field in fields if access.may_change(field)]
        super().__init__(entered, access.context, record["data"])
        self._record = record
        self.version = request.form.get("version", record["version"], type=int)

    def save(self) -> Record | None:
        """None if nothing was submitted, or if the form now says why it was refused."""
        if self.validate_on_submit():
            with self.showing_refusals():
                try:
                    return save_edits(
                        self.context.actor,
                        self._record["id"],
                        self.edits,
                        seen_version=self.version,
                    )
                except Conflict:
                    self.version = self._record["version"]  # They are told, so may save again.
                    raise
        return None


class NewRecordForm(ValuesForm):
    """It starts with the defaults, and with query arguments such as `set.stage=Won`."""

    def __init__(self, access: ModelAccess) -> None:
        fields = [
            field
            for field in access.model.fields
            if may_fill_in(access.actor, field) and access.may_change(field)
        ]
        shown, self._defaulted = {}, set()
        for field in fields:
            preset = request.args.get(f"set.{field.key}")
            if preset is None and field.default is not None:
                self._defaulted.add(field.key)
            with suppress(ValueError):  # A value that does not fit leaves its input empty.
                sent = field.default if preset is None else preset
                shown[field.key] = shown_from(field, sent, access.context)
        super().__init__(fields, access.context, shown)
        self._key = access.model.key

    def save(self) -> Record | None:
        if self.validate_on_submit():
            untouched_defaults = self._defaulted - self.edits.keys()
            values = {k: value for k, value in self.values.items() if k not in untouched_defaults}
            with self.showing_refusals():
                return create_record(self.context.actor, {"key": self._key, "data": values})
        return None
