"""Adding, changing, ordering, archiving and restoring fields."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge, quoted
from myapp.core.guards import requires
from myapp.data.access import access_to, find_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.changes import check_not_read_only
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, carry_over, checked_dependents, dependents_of
from myapp.data.long_work.rewriting import NewValues, any_record, rewrite_records
from myapp.data.long_work.tasks import long_work
from myapp.data.model_schemas import (
    MAX_FIELDS,
    TOO_MANY_FIELDS,
    AddField,
    FieldInfo,
    FieldSettings,
    FieldSpec,
    TypeSpec,
)
from myapp.data.models import FieldRow
from myapp.data.operations.attachments import holding_several
from myapp.data.operations.describe import field_info
from myapp.data.operations.field_specs import (
    add_fields,
    check_settings,
    checked_default,
    free_key,
    stored_options,
    type_options,
)
from myapp.data.operations.formulas import with_formula
from myapp.data.operations.models import log_model, model_for_change
from myapp.data.permissions import DELETE, MANAGE_SCHEMA, PII
from myapp.data.personal_choices import check_sees_choices
from myapp.data.query.filters import condition_sql
from myapp.data.schemas import Condition
from myapp.data.storage import tables
from myapp.data.storage.counts import count_of
from myapp.data.types import DECLARABLE_TYPES
from myapp.data.types.base import Context, Field

MAX_NUMBERED_AT_ONCE = 10_000
_PLAIN = ("label", "required", "unique", "personal", "help")


class ChangeField(FieldSettings):
    """Only what is sent changes. For another type, or other options, see `conversion`."""

    choices: list[str] | None = None
    formula: str | None = None
    # Of a file field.
    multiple: bool | None = None


@data.tool(
    "monark_add_field",
    label="Add a field",
    writes=True,
    creates=True,
    rest="POST /models/{key}/fields",
)
@requires(MANAGE_SCHEMA)
def add_field(actor: Actor, args: AddField) -> FieldInfo:
    """Add a field to a model. Existing records have it empty, unless it is worked out."""
    model, _ = model_for_change(actor, args.key)
    if DECLARABLE_TYPES[args.field.type].is_automatic and count_of(model.id) > MAX_NUMBERED_AT_ONCE:
        raise TooLarge(
            f"One call numbers at most {MAX_NUMBERED_AT_ONCE:,} records. "
            "Add this field in the model's settings, which take it in steps."
        )
    return _add(actor, model, args.field)


@long_work("numbering its records")
@requires(MANAGE_SCHEMA)
def add_numbers(actor: Actor, key: str, spec: FieldSpec) -> None:
    """Add a field of automatic numbers to a model of any size."""
    _add(actor, model_for_change(actor, key)[0], spec)


@requires(MANAGE_SCHEMA)
def add_several_fields(actor: Actor, key: str, specs: Mapping[str, FieldSpec]) -> list[Field]:
    """In the caller's transaction. The schema is read again once, and not after each."""
    model, _ = model_for_change(actor, key)
    fields = add_fields(actor, model, specs)
    for field in fields:
        _log_added(actor, model, field)
    return fields


def _add(actor: Actor, model: Model, spec: FieldSpec) -> FieldInfo:
    return _log_added(actor, model, *add_fields(actor, model, {"field": spec}))


def _log_added(actor: Actor, model: Model, field: Field) -> FieldInfo:
    info = field_info(model, field)
    log_model(actor, "field.added", model, None, info.model_dump())
    return info


@requires(MANAGE_SCHEMA)
def preview_change(actor: Actor, key: str, name: str, args: ChangeField) -> list[Dependent]:
    model = find_model(actor, key)
    edit = _edit(actor, model, model.field(name, "field"), args)
    return checked_dependents(edit, _blamed(edit))


@requires(MANAGE_SCHEMA)
def preview_archive(actor: Actor, key: str, name: str) -> list[Dependent]:
    """All that use the field."""
    model = find_model(actor, key)
    return dependents_of(_archiving(actor, model, model.field(name, "field")))


@long_work("a change to a field")
@requires(MANAGE_SCHEMA)
def change_field(actor: Actor, key: str, name: str, args: ChangeField) -> Field:
    model, old, row = field_for_change(actor, key, name)
    edit = _edit(actor, model, old, args)
    new = edit.new
    carry_over(edit, _blamed(edit))
    check_settings(new)
    if old.unique and not new.unique:
        tables.set_unique(model.table, new, False)

    for setting in (*_PLAIN, "key", "default"):
        setattr(row, setting, getattr(new, setting))
    row.options, row.personal = stored_options(new), new.marked_personal
    rewrite_records(model)
    if (before := field_info(model, old).model_dump()) != (
        after := field_info(model, new).model_dump()
    ):
        log_model(actor, "field.updated", model, before, after | {"field": new.label})
    return new


@requires(MANAGE_SCHEMA)
@transaction()
def reorder_fields(actor: Actor, key: str, names: list[str], seen: Sequence[str] = ()) -> None:
    """Put the named fields first, in this order. `seen` is the order that the caller began from."""
    model, _ = model_for_change(actor, key)
    if [field.key for field in model.fields[: len(seen)]] not in (list(seen), names):
        raise Conflict("The fields were changed meanwhile. Reload the page, and move it again.")
    ordered = list(dict.fromkeys([*(model.field(name, "fields") for name in names), *model.fields]))
    if ordered == list(model.fields):
        return
    for position, field in enumerate(ordered):
        db.session.get_one(FieldRow, field.id).position = position
    before, after = (
        {"order": [field.label for field in fields]} for fields in (model.fields, ordered)
    )
    log_model(actor, "fields.reordered", model, before, after)


@long_work("archiving a field")
@requires(MANAGE_SCHEMA)
def archive_field(actor: Actor, key: str, name: str) -> None:
    """Hide a field everywhere. Its values stay, for when it is restored."""
    model, field, row = field_for_change(actor, key, name)
    carry_over(_archiving(actor, model, field))
    row.archived = True
    tables.set_unique(model.table, field, False)
    rewrite_records(model)
    log_model(actor, "field.archived", model, {"field": field.label}, None)


@requires(MANAGE_SCHEMA)
def withdraw_field(actor: Actor, key: str, name: str) -> None:
    """Archive a field that is empty outside the trash, unless something uses it. Its key is freed."""
    model, field, row = field_for_change(actor, key, name)
    if not dependents_of(_archiving(actor, model, field)):
        row.archived, row.key = True, f"{field.key[:40].rstrip('_')}_undone_{field.id}"
        tables.set_unique(model.table, field, False)
        log_model(actor, "field.archived", model, {"field": field.label}, None)


@long_work("restoring a field")
@requires(MANAGE_SCHEMA)
def restore_field(actor: Actor, key: str, name: str) -> None:
    model, field, row = field_for_change(actor, key, name, archived=True)
    if len(model.fields) >= MAX_FIELDS:
        raise TooLarge(TOO_MANY_FIELDS)
    row.archived = False
    rewrite_records(model)
    log_model(actor, "field.restored", model, {}, {"field": field.label})


@long_work("emptying a field")
@requires(MANAGE_SCHEMA, DELETE.permission)
def empty_field(actor: Actor, key: str, name: str) -> None:
    """Remove an archived field's values from the records, to make room. History keeps its own."""
    model, field, _ = field_for_change(actor, key, name, archived=True)
    access = access_to(actor, model)
    if access.has_rule("delete") or access.role_limit is not None or not access.sees(field):
        raise Forbidden("Emptying a field needs access to all of its values.")
    check_not_read_only(access, [field.column])
    rewrite_records(model, NewValues(field, field, lambda _stored: None))
    log_model(actor, "field.emptied", model, {"field": field.label}, None)


def field_for_change(
    actor: Actor, key: str, name: str, *, archived: bool = False
) -> tuple[Model, Field, FieldRow]:
    model, _ = model_for_change(actor, key)
    for field in model.every_field:
        if field.key == name and field.archived == archived:
            return model, field, db.session.get_one(FieldRow, field.id)
    raise NotFound(f"{model.name} has no {'archived ' * archived}field {quoted(name)}.")


def _edit(actor: Actor, model: Model, old: Field, args: ChangeField) -> FieldEdit:
    check_sees_choices(actor, old)
    new = replace(
        old,
        **{n: getattr(args, n) for n in _PLAIN if args.sent(n) and getattr(args, n) is not None},
    )
    if args.key and args.key != old.key:
        new = replace(
            new, key=free_key(args.key, {f.key for f in model.every_field if f is not old})
        )
    if old.formula:
        mark = new.personal if args.personal is not None else old.marked_personal
        formula = replace(old.formula, is_marked_personal=mark)
        new = replace(new, formula=formula, personal=mark or formula.reads_personal)
    if args.formula is not None:
        new = with_formula(actor, model, new, args.formula)
    if args.choices is not None:
        check_not_computed(old, "choices")
        new = replace(new, options=type_options(TypeSpec(type=old.type.name, choices=args.choices)))
        _check_choices_unused(actor, model, old, new)
    if args.multiple not in (None, old.multiple):
        new = holding_several(model, new, not old.multiple)
    default = args.default if args.sent("default") else old.default
    if default != old.default:  # Or it would be a way to set the field in a new record.
        check_not_read_only(access_to(actor, model), [old.column])
    new = replace(new, default=checked_default(actor, model, new, default))
    if old.personal and not new.personal:
        actor.require(PII)
    return FieldEdit(actor, model, old, new)


def check_not_computed(field: Field, argument: str) -> None:
    if field.computed:
        raise Invalid.at(argument, f"{field.label} is worked out, so this cannot be changed.")


def _blamed(edit: FieldEdit) -> str:
    if edit.old.formula and edit.old.marked_personal == edit.new.marked_personal:
        return "formula"
    return "choices" if edit.changes_values else "personal"


def _archiving(actor: Actor, model: Model, field: Field) -> FieldEdit:
    return FieldEdit(actor, model, field, replace(field, archived=True))


def _check_choices_unused(actor: Actor, model: Model, old: Field, new: Field) -> None:
    for choice in old.choices:
        if choice not in new.choices:
            is_it = Condition(field=old.key, value=choice)
            has_it = condition_sql(old, model.table.c[old.column], is_it, Context(actor))
            if any_record(model, f"has {choice}", has_it):
                raise Invalid.at(
                    "choices",
                    f"Records, perhaps in the trash, still have {quoted(choice)}. "
                    "To give it another name, use Rename a choice.",
                )
