"""Formula fields: the type that each turns out to have, and its SQL for one viewer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import FromClause, cast, null, type_coerce

from myapp.core.db import on_sqlite
from myapp.core.db.statement_cache import cached_statement
from myapp.core.util.ids import digest
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.formulas import numbers, texts
from myapp.data.formulas.compiler import Compilation
from myapp.data.formulas.references import Models
from myapp.data.formulas.rows import ImaginedRows, Rows, SeenRows
from myapp.data.formulas.syntax import ExpressionError
from myapp.data.formulas.values import MAX_STORED, Kind, Value
from myapp.data.formulas.whole_numbers import SQL
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field, FieldType, Formula
from myapp.data.types.text import MAX_LONG_TEXT_BYTES
from myapp.data.types.wide import WideDecimalType, WideIntegerType

if TYPE_CHECKING:
    from myapp.data.access import ModelAccess

_WIDE_DECIMAL, _WIDE_INTEGER = WideDecimalType(), WideIntegerType()
_MAX_TYPED = 5000
# By a field's id and its model's outline: the outlines of the other models that it reads, and itself.
_TYPED: dict[tuple[int, str], tuple[dict[int, str], Field]] = {}
_TYPE_NAMES = {
    Kind.FLOAT: "number",
    Kind.YES_OR_NO: "boolean",
    Kind.DAY: "date",
    Kind.INSTANT: "datetime",
    Kind.PERSON: "user",
}


def with_formulas_typed(models: Models) -> dict[int, Model]:
    """Worked out with the catalog and never stored, so no change elsewhere can leave it behind."""
    outline = cache(lambda number: _outline(models.get(number)))
    return {number: _typed_model(models, model, outline) for number, model in models.items()}


def _outline(model: Model | None) -> str:
    """A digest of all in a model that bears on the formulas that read it."""
    if model is None:
        return ""
    fields = [
        (one.id, one.archived, one.marked_personal, one is model.title_field)
        + ((list(one.formula.pieces),) if one.formula else (one.type.name, dict(one.options)))
        for one in model.every_field
    ]
    return digest(repr((on_sqlite(), model.id, model.deleted, model.limited_to is None, fields)))


def _remembered(models: Models, model: Model, field: Field, outline: Callable[[int], str]) -> Field:
    """Any change of configuration rebuilds the catalog, and a formula takes milliseconds to type."""
    if not field.formula:
        return field
    key = field.id, outline(model.id)
    others, known = _TYPED.get(key, ({}, None))
    if known and all(outline(number) == then for number, then in others.items()):
        result = {name: getattr(known, name) for name in ("type", "options", "personal", "formula")}
        return replace(field, **result)
    typed = _typed(models, model, field)
    if typed.formula and not typed.formula.problem:
        if len(_TYPED) >= _MAX_TYPED:
            _TYPED.clear()
        _TYPED[key] = {number: outline(number) for number in typed.formula.models}, typed
    return typed


def _typed_model(models: Models, model: Model, outline: Callable[[int], str]) -> Model:
    if not any(field.formula for field in model.every_field):
        return model
    fields = {field: _remembered(models, model, field, outline) for field in model.every_field}
    title = fields[model.title_field] if model.title_field else None
    return replace(model, every_field=tuple(fields.values()), title_field=title)


def _typed(models: Models, model: Model, field: Field) -> Field:
    if not field.formula:
        return field
    compilation, pieces = Compilation(models), field.formula.pieces
    is_title = field is model.title_field
    bare = replace(field, personal=field.marked_personal)
    try:
        value = compilation.of_field(field, model, ImaginedRows())
        return typed_as(bare, value, compilation, is_title=is_title)
    except (ExpressionError, ValueError) as error:
        broken = Formula(pieces, field.marked_personal, is_title=is_title, problem=str(error))
        return replace(bare, type=FIELD_TYPES["text"], options={}, formula=broken)


def typed_as(
    field: Field, value: Value, compilation: Compilation, *, is_title: bool = False
) -> Field:
    """`field` has its formula's pieces, and its own personal mark."""
    if is_title:
        texts.as_text(value)  # It raises for what has no text.
    reads = compilation.reads.values()
    others = [one for read in reads for one in read.fields if one.id != field.id or not one.id]
    reached = {hop.end.id: hop.end for read in reads for hop in read.hops}
    formula = Formula(
        field.formula.pieces if field.formula else (),
        field.personal,
        reads=tuple(compilation.reads),
        models=frozenset(reached),
        reads_personal=any(one.marked_personal for one in others),
        is_of_own_fields=not (reached or compilation.depends_on_viewer),
        is_title=is_title,
    )
    is_limited = any(model.limited_to is not None for model in reached.values())
    kind, options = (FIELD_TYPES["text"], {}) if is_title else _type_of(value, is_limited)
    personal = field.personal or formula.reads_personal
    return replace(field, type=kind, options=options, personal=personal, formula=formula)


def _type_of(value: Value, is_limited: bool) -> tuple[FieldType, dict[str, Any]]:
    if value.kind is Kind.EXACT:
        is_wide = value.units.bound > MAX_STORED
        options: dict[str, Any] = {"decimals": value.places} | (
            {"currency": value.currency} if value.currency else {}
        )
        if value.field and value.field.percent:
            options["percent"] = True
        if value.places or value.currency:
            return _WIDE_DECIMAL if is_wide else FIELD_TYPES["decimal"], options
        return (_WIDE_INTEGER, options) if is_wide else (FIELD_TYPES["integer"], {})
    if name := _TYPE_NAMES.get(value.kind):
        return FIELD_TYPES[name], {}
    # The choices of a limited model are not for everyone who sees this field.
    if (source := value.field) and not (is_limited and source.choices):
        return source.type, dict(source.options)
    return FIELD_TYPES["long_text" if value.length >= MAX_LONG_TEXT_BYTES else "text"], {}


def formula_sql(access: "ModelAccess", field: Field, table: FromClause) -> SQL:
    """In the form that the field's type stores."""
    if table is access.model.table:
        return _own_sql(access, field)
    return sql_on(SeenRows(access, table), access.model, field)


@cached_statement
def _own_sql(access: "ModelAccess", field: Field) -> SQL:
    return sql_on(SeenRows(access, access.model.table), access.model, field)


def sql_on(rows: Rows, model: Model, field: Field) -> SQL:
    if not field.formula or field.formula.problem:
        return cast(null(), field.type.column_type)
    compilation = Compilation(catalog.every_model(), is_checked=True)
    return stored_form(compilation.of_field(field, model, rows), field)


def stored_form(value: Value, field: Field) -> SQL:
    if field.formula and field.formula.is_title:
        value = texts.as_text(value)
    if field.type.is_wide_number:
        return type_coerce(value.sql, field.type.column_type)
    is_worked_out = value.kind is Kind.FLOAT and not value.field
    return cast(numbers.bounded(value.sql) if is_worked_out else value.sql, field.type.column_type)
