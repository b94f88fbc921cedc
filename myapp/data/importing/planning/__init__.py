"""Which field each column fills, and in which notation. It refuses what it would have to guess."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, Invalid, TooLarge, choices, quoted
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model, known_models, knows
from myapp.data.catalog import Model
from myapp.data.importing.planning.titles import choose_title
from myapp.data.importing.schemas import Choices, ColumnChoice, Finding, Survey
from myapp.data.names import field_key, label_of, model_key
from myapp.data.operations.field_specs import type_options
from myapp.data.permissions import MANAGE_SCHEMA, PII, WRITE
from myapp.data.personal_choices import may_fill_in
from myapp.data.record_ids import split_record_id
from myapp.data.schemas import MAX_FIELDS, TOO_MANY_FIELDS, FieldSpec
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field
from myapp.data.types.choices import MAX_CHOICE_LENGTH, MAX_CHOICES

# Stands in for a field where the key column holds the ids of records.
RECORD_ID = Field("recordId", "Record id", FIELD_TYPES["text"], built_in_column="id")


@dataclass(frozen=True)
class Target:
    column: Finding
    field: Field
    # Set where the field is still to be made.
    spec: FieldSpec | None = None

    @property
    def argument(self) -> str:
        return column_argument(self.column.name)


@dataclass(frozen=True)
class Plan:
    choices: Choices
    model_key: str
    # None for a model that is still to be made.
    access: ModelAccess | None
    targets: list[Target]
    key: Target | None
    # A spec, where a field is to be added for it.
    title: Field | FieldSpec | None
    notes: list[str]


def column_argument(name: str) -> str:
    return f"column {quoted(name)}"


def destination(actor: Actor, key: str | None) -> ModelAccess | None:
    """The model that the actor may import into. With no key, they must be able to make one."""
    if key is None:
        actor.require(MANAGE_SCHEMA)
        actor.require(WRITE.permission)
        return None
    access = access_to(actor, find_model(actor, key))
    access.require("write")
    return access


def make_plan(actor: Actor, survey: Survey, wanted: Choices) -> Plan:
    key = model_key(wanted.model)
    access = destination(actor, key if _exists(actor, key, wanted) else None)
    model = access.model if access else None
    by_column = {
        find_column(survey, name, "column").name: choice for name, choice in wanted.columns.items()
    }
    title = find_column(survey, wanted.title, "title") if wanted.title else None
    key_column = find_column(survey, wanted.key, "key") if wanted.key else None
    targets, notes = list[Target](), list[str]()
    for column in survey.columns:
        choice = by_column.get(column.name, ColumnChoice())
        if choice.ignore:
            continue
        field = _existing_field(model, column, choice)
        if field and not field.type.convertible:
            notes.append(f"The column {quoted(column.name)} is left out: files are not imported.")
        elif field and field.computed:
            notes.append(
                f"The column {quoted(column.name)} is left out: its values are worked out."
            )
        elif field:
            _check_agrees(actor, field, column, choice)
            targets.append(Target(column, field))
            if column.seems_to_hold and not field.personal and choice.personal is None:
                notes.append(
                    f"The column {quoted(column.name)} seems to hold {column.seems_to_hold}, but "
                    f"{field.label} is not personal, so every reader will see it."
                )
        elif model is None or choice.add or wanted.add_fields:
            taken = [*(model.every_field if model else ()), *(target.field for target in targets)]
            role = {"is_title": column is title and not model, "is_key": column is key_column}
            targets.append(_new_target(actor, column, choice, taken, **role))
            notes += _notes_on(targets[-1], choice)
        else:
            raise Invalid.at(
                column_argument(column.name),
                f"{model.name} has no such field. Map it, ignore it or add it as a field. "
                f"Valid: {choices(field.key for field in model.fields)}.",
            )
    plan = Plan(wanted, key, access, targets, _target_of(targets, key_column, "key"), None, notes)
    if title:
        plan = replace(plan, title=_checked_title(model, _target_of(targets, title, "title")))
    elif model:
        plan = replace(plan, title=model.title_field)
    else:
        columns = [(target.column, target.field) for target in targets]
        may_add = wanted.may_add_title and len(targets) < MAX_FIELDS
        name = wanted.name or label_of(key)
        plan = replace(plan, title=choose_title(name, columns, survey.rows, may_add=may_add))
    _check_targets(actor, plan)
    return plan


def find_column(survey: Survey, name: str, argument: str) -> Finding:
    """By its name, or else by any spelling of it."""
    key = field_key(name)
    exact = [column for column in survey.columns if column.name == name]
    if found := exact or [c for c in survey.columns if key and field_key(c.name) == key]:
        return found[0]
    valid = choices(column.name for column in survey.columns)
    raise Invalid.at(argument, f"The file has no column {quoted(name)}. Valid: {valid}.")


def matching_field(model: Model, name: str) -> Field | None:
    try:
        return model.field(name, "column")
    except Invalid:
        return next((field for field in model.fields if field.label == name), None)


def holds_ids(model: Model, column: Finding) -> bool:
    """Whether it is the column that an export of this model starts with, when asked for ids."""
    ids = filter(None, map(split_record_id, column.samples))
    return field_key(column.name) in ("id", "record_id") and any(of == model.id for of, _ in ids)


def _exists(actor: Actor, key: str, wanted: Choices) -> bool:
    if not key:
        raise Invalid.at("model", "A model needs a key with Latin letters or digits in it.")
    for model in catalog.every_model().values():
        if model.key == key and (model.deleted or wanted.name or not knows(actor, model)):
            if not actor.can(MANAGE_SCHEMA) and not knows(actor, model):
                return False
            where = ", in the trash" * model.deleted
            raise Invalid.at("model", f"A model {quoted(key)} exists already{where}.")
    return key in catalog.models()


def _existing_field(model: Model | None, column: Finding, choice: ColumnChoice) -> Field | None:
    if model is None and choice.field:
        raise Invalid.at(column_argument(column.name), "A new model has no fields to map to.")
    if model is None or choice.add:
        return None
    if choice.field == RECORD_ID.key:
        return RECORD_ID
    if choice.field:
        return model.field(choice.field, column_argument(column.name))
    field = matching_field(model, column.name)
    return RECORD_ID if field is None and holds_ids(model, column) else field


def _check_agrees(actor: Actor, field: Field, column: Finding, choice: ColumnChoice) -> None:
    """An import never changes a field, but the command that made a model may be run again."""
    argument = column_argument(column.name)
    if (
        choice.type
        and _spec(actor, column, {"type": choice.type.partition(":")[0]}).type != field.type.name
    ):
        problem = (
            f"The field {field.key} exists, as {field.type.name}. Change its type on its page."
        )
        raise Invalid.at(argument, problem)
    if choice.personal not in (None, field.personal):
        state = "personal" if field.personal else "not personal"
        problem = f"The field {field.key} exists, and is {state}. Change that on its page first."
        raise Invalid.at(argument, problem)


def _new_target(
    actor: Actor,
    column: Finding,
    choice: ColumnChoice,
    taken: Sequence[Field],
    *,
    is_title: bool,
    is_key: bool,
) -> Target:
    name, _, argument = (choice.type or column.type).partition(":")
    kind = FIELD_TYPES[_spec(actor, column, {"type": name}).type]
    personal = choice.personal
    if personal is None:
        personal = not is_title and (column.personal or kind.personal_by_default)
    # As choices, these values would show in the schema and outlast their records.
    shows_values = kind.has_choices and (personal or is_title or is_key)
    if not choice.type and (shows_values or (is_title and not kind.can_be_title)):
        kind = FIELD_TYPES["text"]
    options: dict[str, object] = {}
    if kind.has_choices:
        options["choices"] = column.items if kind.is_list else column.values
    if kind.has_currency:
        currency = argument or (None if choice.type else column.currency)
        places = {"decimals": column.decimals, "percent": column.percent}
        options = {"currency": currency} if currency else dict(places)
    if kind.has_target:
        options = {"target": argument or None, "multiple": column.has_several_items}
    if options.get("choices") == []:
        problem = (
            f"It needs from 1 to {MAX_CHOICES} choices of up to {MAX_CHOICE_LENGTH} characters."
        )
        raise Invalid.at(column_argument(column.name), problem)
    if not kind.convertible or (argument and not (kind.has_currency or kind.has_target)):
        raise Invalid.at(column_argument(column.name), f"A column cannot be {choice.type}.")
    used = {field.key for field in taken}
    key = next(key for key in _keys(column.name) if key not in used)
    label = label_of(key) if key == column.name else column.name
    unique = is_key and kind.can_be_unique
    settings = {"key": key, "label": label, "personal": personal, "unique": unique}
    spec = _spec(actor, column, {"type": kind.name} | settings | options)
    return Target(
        column,
        Field(
            key,
            label,
            kind,
            type_options(spec, known_models(actor)),
            unique=unique,
            personal=personal,
        ),
        spec,
    )


def _spec(actor: Actor, column: Finding, settings: dict[str, object]) -> FieldSpec:
    try:
        spec = FieldSpec.parse(settings)
        if spec.type not in FIELD_TYPES:
            raise Invalid.at("type", f"A column cannot be {spec.type}. Add that field afterwards.")
        if spec.key:
            type_options(spec, known_models(actor))
    except Invalid as error:
        raise Invalid.at(column_argument(column.name), " ".join(error.fields.values())) from None
    return spec


def _keys(name: str) -> Iterator[str]:
    key = field_key(name) or "column"
    yield key
    yield from (f"{key[:55].rstrip('_')}_{number}" for number in count(2))


def _notes_on(target: Target, choice: ColumnChoice) -> Iterator[str]:
    column, field = target.column, target.field
    if column.note and not choice.type:
        yield f"The column {quoted(column.name)} becomes {field.type.name}. {column.note}"
    if column.personal and not field.personal:
        yield f"The column {quoted(column.name)} is not personal, so every reader will see it."
    elif column.seems_to_hold and choice.personal is None and not field.type.personal_by_default:
        yield f"The column {quoted(column.name)} is personal: it seems to hold {column.seems_to_hold}."


def _target_of(targets: Sequence[Target], column: Finding | None, argument: str) -> Target | None:
    found = next((target for target in targets if target.column is column), None)
    if column and not found:
        raise Invalid.at(argument, f"The column {quoted(column.name)} is left out.")
    return found


def _checked_title(model: Model | None, chosen: Target | None) -> Field | None:
    if chosen is None:
        return None
    field = chosen.field
    if model and field is not model.title_field:
        raise Invalid.at(
            "title", f"{model.name} exists, with another title. Change it on its page."
        )
    if field.personal:
        raise Invalid.at("title", "Every reader sees the title, so it cannot be personal.")
    if not field.type.can_be_title:
        raise Invalid.at("title", f"A {field.type.name} field cannot be the title.")
    return field


def _check_targets(actor: Actor, plan: Plan) -> None:
    fields = [target.field for target in plan.targets]
    if not fields:
        raise Invalid("Every column is left out.")
    if any(target.spec for target in plan.targets):
        actor.require(MANAGE_SCHEMA)
    for position, target in enumerate(plan.targets):
        field = target.field
        if field is RECORD_ID and target is not plan.key:
            raise Invalid.at(
                target.argument, "It holds record ids. Make it the key, or leave it out."
            )
        if field in fields[:position]:
            raise Invalid.at(target.argument, f"Another column fills {field.key} already.")
        # As in a single write: a clash or an unchanged row would confirm someone else's value.
        if not may_fill_in(actor, field) or (plan.key and field.personal and not actor.can(PII)):
            raise Forbidden(f"{field.key} is a personal field. Setting it here needs {PII}.")
    if plan.key and not plan.key.field.type.can_be_unique:
        raise Invalid.at("key", f"A {plan.key.field.type.name} field cannot be the key.")
    if plan.access:
        _check_against_model(plan, plan.access, fields)


def _check_against_model(plan: Plan, access: ModelAccess, fields: Sequence[Field]) -> None:
    model = access.model
    if len(model.fields) + sum(bool(target.spec) for target in plan.targets) > MAX_FIELDS:
        raise TooLarge(TOO_MANY_FIELDS)
    for field in fields:
        if field.column in access.read_only:
            raise Forbidden(f"{field.label} is read-only for you. Leave its column out.")
    if plan.key:
        access.require("read")
        return
    for field in filter(access.may_change, model.fields):
        if field.required and field.default is None and field not in fields:
            raise Invalid(f"{model.name} requires {field.key}, and no column fills it.")
