"""Gives a formula field its formula, and tries one out on real records."""

from dataclasses import dataclass, replace

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.data.access import ModelAccess, access_to, find_model
from myapp.data.catalog import Model
from myapp.data.formulas.expressions import compiled, refusing
from myapp.data.formulas.fields import sql_on, typed_as
from myapp.data.formulas.references import pieces_of
from myapp.data.formulas.rows import SeenRows
from myapp.data.formulas.syntax import ExpressionError
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.presenting import display_text, labels_for, shown_value
from myapp.data.types import FORMULA
from myapp.data.types.base import Field, Formula

PREVIEWED_RECORDS = 5


@dataclass(frozen=True)
class FormulaPreview:
    field: Field
    # Each record's title, and its value as people read it.
    rows: list[tuple[str, str | None]]


def with_formula(actor: Actor, model: Model, field: Field, text: str) -> Field:
    """The field as it would be, with the type of its result."""
    if not field.formula:
        raise Invalid.at("formula", f"{field.key} is a {field.type.name} field, not a formula.")
    with refusing(text, "formula"):
        return _typed(access_to(actor, model), field, text)


@requires(MANAGE_SCHEMA)
def preview_formula(actor: Actor, key: str, name: str | None, text: str) -> FormulaPreview:
    """On the latest records that the actor sees. An `ExpressionError` points into the text."""
    model = find_model(actor, key)
    access, table = access_to(actor, model), model.table
    draft = Field("", "This field", FORMULA, formula=Formula(()))
    field = _typed(access, model.field(name, "field") if name else draft, text)
    if not access.sees(field):
        return FormulaPreview(field, [])
    value = sql_on(SeenRows(access, table), model, field)
    latest = select(table.c.id, model.title_column, value).where(access.visible)
    latest = latest.order_by(table.c.updated_at.desc(), table.c.id.desc())
    found = db.session.execute(latest.limit(PREVIEWED_RECORDS)).all()
    labels = labels_for(access, field, [stored for *_, stored in found])
    rows = [
        (
            model.title_of(title, number),
            display_text(field, shown_value(field, stored, labels), labels, actor.formats),
        )
        for number, title, stored in found
    ]
    return FormulaPreview(field, rows)


def _typed(access: ModelAccess, field: Field, text: str) -> Field:
    value, compilation = compiled(access, text, defining=field)
    formula = Formula(pieces_of(text, compilation.named))
    bare = replace(field, personal=field.marked_personal, formula=formula)
    title = access.model.title_field
    try:
        return typed_as(bare, value, compilation, is_title=bool(title and title.id == field.id))
    except ValueError as error:
        raise ExpressionError(str(error), 0, len(text)) from None
