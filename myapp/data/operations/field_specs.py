"""Checks a field's definition and adds it to a model's table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.data import catalog
from myapp.data.access import access_to, known_models
from myapp.data.catalog import Model
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import checked_dependents
from myapp.data.long_work.rewriting import number_records
from myapp.data.model_schemas import MAX_FIELDS, TOO_MANY_FIELDS, FieldSpec, TypeSpec
from myapp.data.models import FieldRow
from myapp.data.names import field_key, label_of
from myapp.data.operations.formulas import with_formula
from myapp.data.storage import reserved_ids, tables
from myapp.data.types import DECLARABLE_TYPES, FORMULA, declared_type
from myapp.data.types.base import Field, is_empty, parse_value

# PostgreSQL allows 1,600 columns, and archived fields keep theirs.
MAX_COLUMNS = 1500


def add_fields(actor: Actor, model: Model, specs: Mapping[str, FieldSpec]) -> list[Field]:
    """Add fields to a locked model. `specs` is keyed by the argument to blame for each."""
    if len(model.fields) + len(specs) > MAX_FIELDS:
        raise TooLarge(TOO_MANY_FIELDS)
    taken = {field.key for field in model.every_field}
    fields = []
    for argument, spec in specs.items():
        with _blaming(argument):
            fields.append(_checked(actor, model, spec, taken))
        taken.add(fields[-1].key)
    stored = store_fields(model, fields)
    for (argument, spec), field in zip(specs.items(), stored, strict=True):
        if field.type.is_automatic:
            number_records(model, field)
        if spec.formula:
            with _blaming(argument):
                _define(actor, catalog.every_model()[model.id], field.column, spec.formula)
    now = catalog.every_model()[model.id]
    return [now.by_column[field.column] for field in stored]


def stored_options(field: Field) -> dict[str, Any]:
    return {"pieces": list(field.formula.pieces)} if field.formula else dict(field.options)


def _define(actor: Actor, model: Model, column: str, text: str) -> None:
    """Once all of the new fields exist, since it may name any of them."""
    old = model.by_column[column]
    new = with_formula(actor, model, old, text)
    checked_dependents(FieldEdit(actor, model, old, new), "formula")
    db.session.get_one(FieldRow, old.id).options = stored_options(new)
    db.session.flush()


@contextmanager
def _blaming(argument: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        problems = {f"{argument}.{name}": problem for name, problem in error.fields.items()}
        raise Invalid.of(problems) from None


def store_fields(model: Model, fields: list[Field], position: int | None = None) -> list[Field]:
    if len(model.every_field) + len(fields) > MAX_COLUMNS:
        raise TooLarge(f"A model may have at most {MAX_COLUMNS:,} fields, counting archived ones.")
    positions = db.session.scalars(select(FieldRow.position).filter_by(model_id=model.id))
    first = max(positions, default=0) + 1 if position is None else position
    rows = [
        FieldRow(
            id=reserved_ids.id_for(FieldRow, field.key, model.id),
            model_id=model.id,
            key=field.key,
            label=field.label,
            type=field.type.name,
            options=dict(field.options),
            required=field.required,
            unique=field.unique,
            personal=field.personal,
            default=field.default,
            help=field.help,
            position=first + offset,
        )
        for offset, field in enumerate(fields)
    ]
    db.session.add_all(rows)
    db.session.flush()
    stored = [catalog.field_from(row) for row in rows]
    for field in stored:
        tables.add_column(model.table, field)
    for field in stored:
        if field.unique:
            tables.set_unique(catalog.every_model()[model.id].table, field, True)
    return stored


def _checked(actor: Actor, model: Model, spec: FieldSpec, taken: set[str]) -> Field:
    if spec.formula and not spec.sent("type"):
        spec = spec.model_copy(update={"type": FORMULA.name})
    kind = DECLARABLE_TYPES[spec.type]
    key = free_key(spec.key or spec.label or "", taken)
    field = Field(
        key,
        spec.label or label_of(key),
        kind,
        type_options(spec, known_models(actor)),
        required=spec.required,
        unique=spec.unique,
        personal=kind.personal_by_default if spec.personal is None else spec.personal,
        help=spec.help,
    )
    check_settings(field)
    return replace(field, default=checked_default(actor, model, field, spec.default))


def free_key(name: str, taken: set[str]) -> str:
    key = field_key(name)
    if not key:
        raise Invalid.at("key", "A field needs a key or a label with letters or digits in it.")
    if key in taken:
        raise Invalid.at("key", f"The model has a field {quoted(key)} already, perhaps archived.")
    return key


def type_options(
    spec: TypeSpec, known: Mapping[str, Model] = MappingProxyType({})
) -> dict[str, Any]:
    """`known` holds the models that a relation may link to."""
    kind = DECLARABLE_TYPES[spec.type]
    given = {
        name: value
        for name in TypeSpec.model_fields.keys() - {"type"}
        if not is_empty(value := getattr(spec, name, None)) and value is not False
    }
    for name in given.keys() - set(kind.option_names):
        raise Invalid.at(name, f"A {kind.name} field has no {name}.")
    if spec.target:
        if (target := known.get(spec.target)) is None:
            raise Invalid.at(
                "target",
                f"There is no model {quoted(spec.target)}. Valid: {choices(known)}.",
            )
        given["target"] = target.id
        if spec.match_by:
            given["match_by"] = matched_field(target, spec.match_by).column
    try:
        return kind.configure(given)
    except ValueError as error:
        raise Invalid.at(kind.option_names[0], str(error)) from None


def matched_field(target: Model, name: str) -> Field:
    """The field whose values a relation takes in place of a title."""
    field = target.field(name, "matchBy")
    if not (field.is_stored and (field.type.can_be_unique or field.type.is_automatic)):
        raise Invalid.at("matchBy", f"{field.label} cannot pick out a record.")
    return field


def check_settings(field: Field) -> None:
    kind = declared_type(field)
    if field.unique and not kind.can_be_unique:
        raise Invalid.at("unique", f"A {kind.name} field cannot be unique.")
    if field.required and kind.is_computed:
        raise Invalid.at("required", "Nobody fills this field in, so it cannot be required.")


def checked_default(actor: Actor, model: Model, field: Field, default: Any) -> Any:
    """Kept as sent, so that `@me` and `@today` are worked out for each new record."""
    if is_empty(default):
        return None
    if not (kind := declared_type(field)).can_have_default:
        raise Invalid.at("default", f"A {kind.name} field cannot have a default.")
    try:
        stored = parse_value(field, default, access_to(actor, model).context)
    except ValueError as error:
        raise Invalid.at("default", str(error)) from None
    # A person is kept by id: a name can change, and an email is not for every reader.
    return (
        stored if field.type.is_reference and not str(default).strip().startswith("@") else default
    )
