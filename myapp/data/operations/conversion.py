"""Changing a field's type. Values go to a new column; the old one is archived, so none is lost."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.core.errors import Conflict, Forbidden, Invalid, quoted
from myapp.core.guards import requires
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model, known_models
from myapp.data.catalog import Model
from myapp.data.changes import check_not_read_only
from myapp.data.dependents.copies import CONVERTED
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, carry_over, dependents_of
from myapp.data.long_work.rewriting import NewValues, rewrite_records
from myapp.data.long_work.running import Work, long_read
from myapp.data.long_work.tasks import long_work
from myapp.data.model_schemas import TypeSpec
from myapp.data.models import FieldRow
from myapp.data.operations.field_specs import checked_default, store_fields, type_options
from myapp.data.operations.fields import check_not_computed, field_for_change
from myapp.data.operations.models import log_columns
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.presenting import display_text, shown_value
from myapp.data.record_ids import split_record_id
from myapp.data.storage import store, tables
from myapp.data.storage.counts import count_of
from myapp.data.storage.look_ups import SINGLE_LOOK_UPS, RecordFinder
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import (
    Context,
    Field,
    FieldType,
    Labels,
    Stored,
    Targets,
    is_relative,
    parse_value,
)
from myapp.data.types.choices import MAX_CHOICES, as_list
from myapp.data.types.conversion import cautions, portable

MAX_EXAMPLES = 20

__all__ = ["CONVERTED", "convert_field", "converter", "preview_conversion"]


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
    # What changes even in the values that convert.
    cautions: list[str]
    dependents: list[Dependent]

    @property
    def is_blocked(self) -> bool:
        return any(dependent.blocks for dependent in self.dependents)


class Tally(BaseModel):
    """It is kept for the page, so it names examples only by their row."""

    converted: int = 0
    lost: int = 0
    # Of a unique field, those that would become the same as another.
    repeats: int = 0
    examples: list[int] = []
    # See `FieldEdit`.
    comparisons: dict[str, bool] = {}


@long_work("a preview", writes=False)
@requires(MANAGE_SCHEMA)
def tally_conversion(actor: Actor, key: str, name: str, spec: TypeSpec) -> Tally:
    access, old, new = _planned(actor, key, name, spec)
    convert, model = converter(access, old, new), access.model

    def count(work: Work) -> Tally:
        tally, done, total = Tally(), 0, max(count_of(model.id), 1)
        unique = set[Stored]()
        for rows in store.scan(model, [old.column, "deleted_at"]):
            for number, stored, deleted_at in rows:
                if stored is None or (result := convert(stored)) is None:
                    continue
                if isinstance(result, ValueError):
                    tally.lost += 1
                    tally.examples += [number] * (tally.lost <= MAX_EXAMPLES)
                    continue
                tally.converted += 1
                if new.unique and deleted_at is None:
                    tally.repeats += result in unique
                    unique.add(result)
            done += len(rows)
            work.progress("Checking", done / total)
        return tally

    tally, edit = (
        long_read(model, "tally", count),
        FieldEdit(actor, model, old, new, convert=convert),
    )
    dependents_of(edit)
    return tally.model_copy(update={"comparisons": edit.comparisons})


@requires(MANAGE_SCHEMA)
def preview_conversion(
    actor: Actor, key: str, name: str, spec: TypeSpec, tally: Tally | None = None
) -> ConversionPreview:
    tally = tally or tally_conversion(actor, key, name, spec)
    access, old, new = _planned(actor, key, name, spec)
    convert, model, examples = converter(access, old, new), access.model, []
    columns = model.table.c
    query = select(columns.id, columns[old.column], model.title_column).order_by(columns.id)
    for number, stored, title in db.session.execute(query.where(columns.id.in_(tally.examples))):
        if stored is not None and isinstance(result := convert(stored), ValueError):
            link = Link(model.title_of(title, number), model.record_path(number))
            examples.append(Loss(link, _text(access, old, stored)[:200], str(result)))
    edit = FieldEdit(actor, model, old, new, convert=convert, comparisons=tally.comparisons)
    dependents = dependents_of(edit)
    if tally.repeats:
        problem = f"{tally.repeats:,} would have the same value as another. Make them differ first."
        dependents.insert(0, Dependent("Records", Link(model.name, model.path), problem, True))
    notes = list(cautions(old, new, actor.timezone))
    return ConversionPreview(new, tally.converted, tally.lost, examples, notes, dependents)


def _planned(actor: Actor, key: str, name: str, spec: TypeSpec) -> tuple[ModelAccess, Field, Field]:
    model = find_model(actor, key)
    old = model.field(name, "field")
    access = _whole_reach(actor, model, old)
    return access, old, _new_field(access, old, spec)


@long_work("a change of type")
@requires(MANAGE_SCHEMA)
def convert_field(
    actor: Actor,
    key: str,
    name: str,
    spec: TypeSpec,
    *,
    accepted_losses: int,
    accepted: str | None = None,
) -> Field:
    """If more would be lost or left behind than the preview showed, nothing changes."""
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
    db.session.get_one(FieldRow, new.id).read_only_for = old_row.read_only_for
    convert = converter(access, old, new)
    edit = FieldEdit(actor, model, old, replace(new, unique=draft.unique), convert=convert)
    carry_over(edit, "type", accepted=accepted)
    db.session.get_one(FieldRow, new.id).unique = draft.unique
    lost = rewrite_records(model, NewValues(old, new, convert))
    if lost > accepted_losses:
        raise Conflict(f"Records have changed: now {lost:,} values would not convert. Look again.")
    after = {"field": new.label, "type": new.type.name, "values_left_behind": lost}
    log_columns(actor, CONVERTED, model, [old, new], {"type": old.type.name}, after)
    return new


def _whole_reach(actor: Actor, model: Model, field: Field) -> ModelAccess:
    """A preview counts and shows values, so it is only for those who can see them all."""
    access = access_to(actor, model)
    access.require("read")
    if access.has_rule("read") or access.role_limit is not None or not access.sees(field):
        raise Forbidden("Changing a field's type needs access to all of its values.")
    check_not_read_only(access, [field.column])
    return access


def _new_field(access: ModelAccess, old: Field, spec: TypeSpec) -> Field:
    check_not_computed(old, "type")
    if spec.type not in FIELD_TYPES:
        raise Invalid.at("type", f"Add a new field for a {spec.type}: stored values cannot be one.")
    model, kind = access.model, FIELD_TYPES[spec.type]
    if not (old.type.convertible and kind.convertible):
        raise Invalid.at("type", "Files cannot be turned into other values, nor the other way.")
    if kind.has_choices and not spec.choices:
        if old.personal and not old.type.has_choices:
            raise Invalid.at(
                "choices",
                "List them yourself. These values are personal, and as choices they would "
                "outlast their records.",
            )
        spec = spec.model_copy(update={"choices": _values_in_use(access, old, kind)})
    new = replace(
        old,
        type=kind,
        options=type_options(spec, known_models(access.actor)),
        unique=old.unique and kind.can_be_unique,
        personal=old.personal or (kind.personal_by_default and old is not model.title_field),
        default=None,
    )
    edit = FieldEdit(access.actor, model, old, new, convert=converter(access, old, new))
    with suppress(Invalid, ValueError):  # The preview says that a default is dropped.
        default = checked_default(access.actor, model, new, edit.value(old.default))
        return replace(new, default=default)
    return new


def _values_in_use(access: ModelAccess, old: Field, kind: FieldType) -> list[str]:
    column, named = access.model.table.c[old.column], list(old.choices)
    distinct = (
        select(column).where(column.is_not(None)).distinct().order_by(column).limit(MAX_CHOICES + 1)
    )
    # As a list where the old field has one, so that a comma in an item does not split it.
    new = replace(old, type=FIELD_TYPES["multi_select"] if old.type.is_list else kind)

    def read(_work: Work) -> Sequence[Stored]:
        return db.session.scalars(distinct).all()

    for stored in () if named else long_read(access.model, "in use", read):
        value = portable(old, new, stored, _labels(access, old, stored), _formats(access))
        named += [part.strip() for part in (as_list(value) if new.type.is_list else [value])]
    return list({choice.casefold(): choice for choice in reversed(named)}.values())[::-1]


def converter(access: ModelAccess, old: Field, new: Field) -> Callable[[Stored], Any]:
    """Returns the new stored value, or the `ValueError` that says why there is none."""
    context = replace(access.context, rows_with=RecordFinder(after=SINGLE_LOOK_UPS).rows_with)

    @lru_cache(maxsize=10_000)
    def convert(stored: Stored) -> Any:
        try:
            return _converted(access, old, new, stored, context)
        except ValueError as error:
            return error.with_traceback(None)

    return convert


def _converted(
    access: ModelAccess, old: Field, new: Field, stored: Stored, context: Context
) -> Stored:
    if old.target and old.target == new.target:
        if new.multiple or len(old.type.ids(stored)) == 1:
            return stored  # With its links to records that are hidden, or in the trash.
        if len(linked := _existing(old, old.type.ids(stored))) > 1:
            raise ValueError("It links to several records, counting any in the trash.")
        return codec.dumps(linked) if linked else None
    labels = _labels(access, old, stored)
    if old.target and _existing(old, [one for one in old.type.ids(stored) if one not in labels]):
        raise ValueError("It links to a record that you cannot see.")
    value = portable(old, new, stored, labels, _formats(access))
    if is_relative(value) and (new.type.is_person or new.type.periods):
        raise ValueError(f"{quoted(value)} would depend on who converts it, or when.")
    return parse_value(new, value, context)


def _labels(access: ModelAccess, field: Field, stored: Stored) -> Labels:
    """With the titles of records in the trash, whose links would otherwise be lost."""

    def with_trash(model_id: int) -> Targets | None:
        if (targets := access.context.targets(model_id)) is None:
            return None
        related = access_to(access.actor, catalog.every_model()[model_id])
        return replace(targets, visible=related.rows("read"))

    if not field.type.is_reference:
        return {}
    return field.type.labels(field, field.type.ids(stored), Context(access.actor, with_trash))


def _existing(field: Field, ids: Sequence[str]) -> list[str]:
    """Those that have not been erased, whoever may see them."""
    if not ids or (model := catalog.every_model().get(field.target)) is None:
        return []
    rows = {parts[1]: one for one in ids if (parts := split_record_id(one))}
    found = select(model.table.c.id).where(model.table.c.id.in_(rows))
    return [rows[row] for row in db.session.scalars(found)]


def _formats(access: ModelAccess) -> Formats:
    """Stored text is written one way, whoever converts it."""
    return Formats(access.actor.timezone)


def _text(access: ModelAccess, field: Field, stored: Stored) -> str:
    labels = _labels(access, field, stored)
    shown = shown_value(field, stored, labels)
    return display_text(field, shown, labels, access.actor.formats) or ""
