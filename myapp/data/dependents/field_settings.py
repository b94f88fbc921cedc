"""The field's own settings that a change of type may cost, and its place as the title."""

from collections.abc import Iterator
from functools import partial

from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.formulas.titles import OWN_FIELDS_ONLY
from myapp.data.models import ModelRow

SETTING = "Setting"


@finds_dependents
def _settings(edit: FieldEdit) -> Iterator[Dependent]:
    old, new = edit.old, edit.new
    if old is edit.model.title_field:
        problem = _title_problem(edit)
        yield Dependent(
            SETTING,
            Link("Title", f"{edit.model.path}/settings"),
            problem and f"{problem} Choose another title first.",
            blocks=problem is not None,
            follow=partial(_set_title, edit),
        )
    if edit.convert and old.default is not None:
        problem = "It does not fit this type, and is removed." if new.default is None else None
        yield Dependent(SETTING, Link("Default"), problem)
    if edit.convert and old.unique:
        problem = (
            None if new.unique else "A field of this type cannot be unique, so values may repeat."
        )
        yield Dependent(SETTING, Link("Unique"), problem)


def _title_problem(edit: FieldEdit) -> str | None:
    new = edit.new
    if new.archived:
        return f"{new.label} is the title."
    if new.personal:
        return "The title is shown to every reader."
    if not new.type.can_be_title:
        return f"This is the title, which cannot be a {new.type.label.lower()} field."
    return None if new.can_be_title else OWN_FIELDS_ONLY


def _set_title(edit: FieldEdit) -> None:
    db.session.get_one(ModelRow, edit.model.id).title_field_id = edit.new.id
