"""The formulas that read a field, in any model. Each is typed again as it would be after the edit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data import catalog
from myapp.data.access import knows
from myapp.data.catalog import Model
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.formulas.fields import with_formulas_typed
from myapp.data.formulas.references import columns_in, following
from myapp.data.models import FieldRow
from myapp.data.types.base import Field, Formula, Pieces

FORMULA = "Formula"


@finds_dependents
def _formulas(edit: FieldEdit) -> Iterator[Dependent]:
    models = {number: edit.as_before(model) for number, model in catalog.every_model().items()}
    formulas = (one.formula for model in models.values() for one in model.every_field)
    if not any(one and edit.old.column in columns_in(one.pieces) for one in formulas):
        return
    after = with_formulas_typed({number: _edited(edit, one) for number, one in models.items()})
    for model in with_formulas_typed(models).values():
        for old, new in zip(model.every_field, after[model.id].every_field, strict=True):
            if old.formula and new.formula and old.id != edit.old.id and _reads(edit, old.formula):
                yield from _dependent(edit, model, old, new, new.formula.pieces)


def _reads(edit: FieldEdit, formula: Formula) -> bool:
    further = [{"field": name} for name in formula.reads]
    return edit.old.column in columns_in([*formula.pieces, *further])


def _edited(edit: FieldEdit, model: Model) -> Model:
    def edited(field: Field) -> Field:
        if field is edit.old:
            return edit.new
        if not field.formula:
            return field
        names = edit.old.column, edit.new.column, edit.renamed_choices
        pieces = following(field.formula.pieces, *names)
        return replace(field, formula=replace(field.formula, pieces=pieces))

    fields = {field: edited(field) for field in model.every_field}
    title = fields[model.title_field] if model.title_field else None
    return replace(model, every_field=tuple(fields.values()), title_field=title)


def _dependent(
    edit: FieldEdit, model: Model, old: Field, new: Field, pieces: Pieces
) -> Iterator[Dependent]:
    is_moved = old.formula is not None and list(pieces) != list(old.formula.pieces)
    follow = partial(_save, old.id, pieces) if is_moved else None
    is_live, is_known = not (old.archived or model.deleted), knows(edit.actor, model)
    name = f"{model.name} › {old.label}" if is_known else "A field of another model"
    if not is_live:
        if follow:
            yield Dependent(FORMULA, Link(f"{name} (not in use)"), follow=follow)
        return
    link = Link(name, f"{model.path}/settings/fields/{old.key}" if is_known else None)
    if obstacle := _obstacle(edit, old, new, is_known):
        problem = f"{name} {obstacle} Change that formula first."
        yield Dependent(FORMULA, link, problem, blocks=True)
    else:
        notice = "It becomes personal too." if new.personal and not old.personal else None
        yield Dependent(FORMULA, link, notice, follow=follow)


def _obstacle(edit: FieldEdit, old: Field, new: Field, is_known: bool) -> str | None:
    if edit.new.archived:
        return f"is worked out from {edit.old.label}."
    if not (old.formula and new.formula) or old.formula.problem:
        return None
    if new.formula.problem:
        return f"would stop working. {new.formula.problem * is_known}".strip()
    if new.formula.is_title and new.personal:
        return "is a title, which every reader sees, and would show a personal field."
    if new.formula.is_title and not new.formula.is_of_own_fields:
        return "is a title, which must be the same for everyone."
    return None


def _save(field_id: int, pieces: Pieces) -> None:
    db.session.get_one(FieldRow, field_id).options = {"pieces": list(pieces)}
