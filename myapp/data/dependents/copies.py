"""A change of type leaves an archived copy of the field's values. They share one personal mark."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from myapp.core.audit.activity import Activity
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.catalog import Model
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.models import FieldRow
from myapp.data.types.base import Field

CONVERTED = "field.converted"


def copies_of(model: Model, field: Field) -> list[Field]:
    """The fields that its values came from or went to, however many changes of type away."""
    conversions = select(Activity.before).filter_by(subject_id=str(model.id), action=CONVERTED)
    pairs = [set(before["columns"]) for before in db.session.scalars(conversions) if before]
    related = {field.column}
    while fresh := set().union(*(pair for pair in pairs if pair & related)) - related:
        related |= fresh
    return [other for other in model.every_field if other.column in related - {field.column}]


@finds_dependents
def _personal_marks(edit: FieldEdit) -> Iterator[Dependent]:
    personal = edit.new.personal
    if personal == edit.old.personal:
        return
    for copy in copies_of(edit.model, edit.old):
        if copy.personal == personal:
            continue
        is_title, problem = copy is edit.model.title_field, None
        if is_title:
            problem = f"{copy.label} has the same values, and is the title. Choose another first."
        elif not copy.archived:
            mark = "becomes personal" if personal else "stops being personal"
            problem = f"It has the same values in another type, and {mark} too."
        follow = partial(_mark, copy, personal)
        yield Dependent("Field", Link(copy.label), problem, blocks=is_title, follow=follow)


def _mark(field: Field, personal: bool) -> None:
    db.session.get_one(FieldRow, field.id).personal = personal
