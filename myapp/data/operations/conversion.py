"""Changing a field's type. Values go to a new column; the old one is archived, so none is lost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid
from myapp.core.guards import requires
from myapp.core.util.formats import Formats
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model, known_models
from myapp.data.catalog import Model
from myapp.data.models import ModelRow
from myapp.data.operations.field_specs import checked_default, store_fields, type_options
from myapp.data.operations.fields import check_not_in_rule, field_for_change, set_unique
from myapp.data.operations.models import log_columns
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.presenting import display_text, labels_for, shown_value
from myapp.data.schemas import TypeSpec
from myapp.data.storage import store, tables
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field, Stored, parse_value
from myapp.data.types.choices import MAX_CHOICES, as_list

MAX_EXAMPLES = 20
CONVERTED = "field.converted"


@dataclass(frozen=True)
class Loss:
    record: Link
    value: str
    reason: str


@dataclass(frozen=True)
class ConversionPreview:
    field: Field
    converted: int
    lost: int
    examples: list[Loss]


@requires(MANAGE_SCHEMA)
def preview_conversion(actor: Actor, key: str, name: str, spec: TypeSpec) -> ConversionPreview:
    model = find_model(actor, key)
    old = model.field(name, "field")
    access = _whole_reach(actor, model, old)
    new = _new_field(access, old, spec)
    convert, title = converter(access, old, new), (model.title_field or old).column
    converted, lost, examples = 0, 0, list[Loss]()
    for rows in store.scan(model, [old.column, title]):
        for number, stored, stored_title in rows:
            if stored is None:
                continue
            result = convert(stored)
            if not isinstance(result, ValueError):
                converted += 1
                continue
            lost += 1
            if len(examples) < MAX_EXAMPLES:
                link = Link(model.title_of(stored_title, number), model.record_path(number))
                examples.append(Loss(link, _text(access, old, stored)[:200], str(result)))
    return ConversionPreview(new, converted, lost, examples)


@requires(MANAGE_SCHEMA)
@transaction()
def convert_field(
    actor: Actor, key: str, name: str, spec: TypeSpec, *, accepted_losses: int
) -> Field:
    """`accepted_losses` is what the preview showed. If there are more by now, nothing changes."""
    model, old, old_row = field_for_change(actor, key, name)
    access = _whole_reach(actor, model, old)
    draft = _new_field(access, old, spec)
    taken = {field.key for field in model.every_field}
    keys = (f"{old.key[:45]}_as_{old.type.name}{n or ''}" for n in range(len(taken) + 1))
    old_row.key = next(key for key in keys if key not in taken)
    old_row.label, old_row.archived = f"{old.label} (as {old.type.label.lower()})", True
    old_row.required = old_row.unique = False
    old_row.personal = draft.personal
    tables.set_unique(model.table, old, False)
    (new,) = store_fields(model, [replace(draft, unique=False)], old_row.position)
    if old is model.title_field:
        db.session.get_one(ModelRow, model.id).title_field_id = new.id
    model = catalog.every_model()[model.id]

    convert, lost = converter(access, old, new), 0
    for rows in store.scan(model, [old.column]):
        results = {number: convert(stored) for number, stored in rows if stored is not None}
        values = {
            number: value for number, value in results.items() if not isinstance(value, ValueError)
        }
        lost += len(results) - len(values)
        store.rewrite(model, {number: {new.column: value} for number, value in values.items()})
        new.type.written(new, model.id, values, access.context)
    if lost > accepted_losses:
        raise Conflict(f"Records have changed: now {lost:,} values would not convert. Look again.")
    if draft.unique:
        set_unique(model, replace(new, unique=True))
        field_for_change(actor, key, new.key)[2].unique = True
    store.rebuild_search(model)
    after = {"field": new.label, "type": new.type.name, "values_left_behind": lost}
    log_columns(actor, CONVERTED, model, [old, new], {"type": old.type.name}, after)
    return new


def _whole_reach(actor: Actor, model: Model, field: Field) -> ModelAccess:
    """A preview counts and shows values, so it is only for those who can see them all."""
    access = access_to(actor, model)
    access.require("read")
    if access.has_rule("read") or access.role_limit is not None or not access.sees(field):
        raise Forbidden("Changing a field's type needs access to all of its values.")
    return access


def _new_field(access: ModelAccess, old: Field, spec: TypeSpec) -> Field:
    model, kind = access.model, FIELD_TYPES[spec.type]
    check_not_in_rule(model, old)
    if not (old.type.convertible and kind.convertible):
        raise Invalid.at("type", "Files cannot be turned into other values, nor the other way.")
    if old is model.title_field and not kind.can_be_title:
        raise Invalid.at("type", f"This is the title, which cannot be a {kind.name} field.")
    if "choices" in kind.option_names and not spec.choices:
        if old.personal and "choices" not in old.options:
            raise Invalid.at(
                "choices",
                "List them yourself. These values are personal, and as choices they would "
                "outlast their records.",
            )
        spec = spec.model_copy(update={"choices": _values_in_use(access, old, split=kind.is_list)})
    new = replace(
        old,
        type=kind,
        options=type_options(spec, known_models(access.actor)),
        unique=old.unique and kind.can_be_unique,
        personal=old.personal or (kind.personal_by_default and old is not model.title_field),
        default=None,
    )
    with suppress(Invalid):  # A default that does not fit the new type is dropped.
        new = replace(new, default=checked_default(access.actor, model, new, old.default))
    return new


def _values_in_use(access: ModelAccess, old: Field, *, split: bool) -> list[str]:
    column = access.model.table.c[old.column]
    distinct = (
        select(column).where(column.is_not(None)).distinct().order_by(column).limit(MAX_CHOICES + 1)
    )
    texts = [_text(access, old, stored) for stored in db.session.scalars(distinct)]
    parts = (
        [part for text in texts for part in as_list(text)] if split or old.type.is_list else texts
    )
    named = [*old.options.get("choices", ()), *(part.strip() for part in parts)]
    return list({choice.casefold(): choice for choice in reversed(named)}.values())[::-1]


def converter(access: ModelAccess, old: Field, new: Field) -> Callable[[Stored], Any]:
    """Returns the new stored value, or the `ValueError` that says why there is none."""

    same_target = "target" in old.options and old.options["target"] == new.options.get("target")

    @lru_cache(maxsize=10_000)
    def convert(stored: Stored) -> Any:
        if same_target and (new.options["multiple"] or len(old.type.ids(stored)) == 1):
            return stored  # With its links to records that are hidden, or in the trash.
        labels = labels_for(access, old, [stored])
        value = shown_value(old, stored, labels)
        if old.type.is_reference and old.type is not new.type:
            value = display_text(old, value, labels, Formats(access.actor.timezone))
        elif isinstance(value, list) and not new.type.is_list:
            value = ", ".join(value)
        elif old.type.periods and new.type.periods:
            value = old.type.local(value, access.actor.timezone).isoformat()
        try:
            return parse_value(new, value, access.context)
        except ValueError as error:
            return error.with_traceback(None)

    return convert


def _text(access: ModelAccess, field: Field, stored: Stored) -> str:
    labels = labels_for(access, field, [stored])
    return (
        display_text(
            field, shown_value(field, stored, labels), labels, Formats(access.actor.timezone)
        )
        or ""
    )
