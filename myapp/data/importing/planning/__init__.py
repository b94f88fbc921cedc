"""Which field each column fills. It refuses what it would have to guess."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, Invalid, TooLarge, choices, quoted
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model, known_model, knows
from myapp.data.catalog import Model
from myapp.data.importing.planning.new_fields import new_target, notes_on, type_named
from myapp.data.importing.planning.plans import (
    RECORD_ID,
    RECORD_VERSION,
    Link,
    Plan,
    Target,
    column_argument,
)
from myapp.data.importing.planning.titles import choose_title, without_id
from myapp.data.importing.schemas import Choices, ColumnChoice, Finding, Survey
from myapp.data.model_schemas import MAX_FIELDS, TOO_MANY_FIELDS, FieldSpec
from myapp.data.names import field_key, label_of, model_key
from myapp.data.permissions import MANAGE_SCHEMA, PII, WRITE
from myapp.data.personal_choices import may_fill_in
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field


def destination(actor: Actor, key: str | None) -> ModelAccess | None:
    """The model that the actor may import into. With no key, they must be able to make one."""
    if key is None:
        actor.require(MANAGE_SCHEMA)
        actor.require(WRITE.permission)
        return None
    access = access_to(actor, find_model(actor, key))
    access.require("write")
    return access


def make_plan(actor: Actor, survey: Survey, wanted: Choices, upcoming: Collection[str]) -> Plan:
    """`upcoming` has the keys of all the models that the import fills."""
    key = model_key(wanted.model)
    access = destination(actor, key if _exists(actor, key, wanted) else None)
    model = access.model if access else None
    by_column = {
        find_column(survey, name, "column").name: choice for name, choice in wanted.columns.items()
    }
    title = find_column(survey, wanted.title, "title") if wanted.title else None
    key_names = list(dict.fromkeys(find_column(survey, name, "key").name for name in wanted.key))
    ids, versions = export_columns(survey)
    if ids and model and holds_ids(model, ids) and not key_names:
        key_names = [ids.name] * (not by_column.get(ids.name, ColumnChoice()).ignore)
    is_by_id = ids is not None and key_names == [ids.name]
    targets, notes = list[Target](), list[str]()
    for column in survey.columns:
        choice = by_column.get(column.name, ColumnChoice())
        if choice.ignore:
            continue
        field = _existing_field(model, column, choice)
        if versions and column in (ids, versions) and not is_by_id and not choice.add:
            notes.append(f"The column {quoted(column.name)} is left out: it is an export's own.")
        elif column is versions and model and not choice.add:
            targets.append(Target(column, RECORD_VERSION))
        elif field and (field.computed or not field.type.convertible):
            cause = "its values are worked out" if field.computed else "files are not imported"
            notes.append(f"The column {quoted(column.name)} is left out: {cause}.")
        elif field:
            _check_agrees(field, column, choice)
            targets.append(Target(column, field))
            # A person or a record that is named by an address does not hold it.
            is_open = not (field.personal or field.type.is_reference)
            if column.seems_to_hold and is_open and choice.personal is None:
                notes.append(
                    f"The column {quoted(column.name)} seems to hold {column.seems_to_hold}, but "
                    f"{field.label} is not personal, so every reader will see it."
                )
        elif model is None or choice.add or wanted.add_fields:
            taken = [*(model.every_field if model else ()), *(target.field for target in targets)]
            in_key, is_title = (
                len(key_names) * (column.name in key_names),
                column is title and not model,
            )
            targets.append(
                new_target(actor, column, choice, taken, upcoming, is_title=is_title, in_key=in_key)
            )
            notes += notes_on(targets[-1], choice)
        else:
            raise Invalid.at(
                column_argument(column.name),
                f"{model.name} has no such field. Map it, ignore it or add it as a field. "
                f"Valid: {choices(field.key for field in model.fields)}.",
            )
    targets = [
        _linked(actor, access, one, by_column.get(one.column.name, ColumnChoice()), upcoming)
        for one in targets
    ]
    key_targets = [_target_of(targets, name, "key") for name in key_names]
    plan = Plan(wanted, key, access, targets, key_targets, None, notes)
    plan = replace(plan, title=_title(plan, survey, title))
    _check_targets(actor, plan)
    return plan


def find_column(survey: Survey, name: str, argument: str) -> Finding:
    if found := column_called(survey, name):
        return found
    valid = choices(column.name for column in survey.columns)
    raise Invalid.at(argument, f"The file has no column {quoted(name)}. Valid: {valid}.")


def column_called(survey: Survey, name: str) -> Finding | None:
    """By its name, or else by any spelling of it."""
    key = field_key(name)
    exact = [column for column in survey.columns if column.name == name]
    return next(
        iter(exact or [c for c in survey.columns if key and field_key(c.name) == key]), None
    )


def matching_field(model: Model, name: str) -> Field | None:
    """By its key or label. A column such as customerID also fills the relation Customer."""
    labelled = (field for field in model.fields if field.label == name)
    if field := model.find_field(name) or next(labelled, None):
        return field
    field = model.find_field(without_id(name) or "")
    return field if field and field.type.has_target else None


def export_columns(survey: Survey) -> tuple[Finding | None, Finding | None]:
    """Those that hold the ids and the versions of records, as an export's do."""
    named = (column for column in survey.columns if field_key(column.name) in ("id", "record_id"))
    ids = next((column for column in named if any(map(split_record_id, _samples(column)))), None)
    versions = (column for column in survey.columns if ids and column.name == RECORD_VERSION.key)
    return ids, next(versions, None)


def holds_ids(model: Model, column: Finding) -> bool:
    """Whether it is the column that an export of this model starts with, when asked for ids."""
    ids = filter(None, map(split_record_id, _samples(column)))
    return field_key(column.name) in ("id", "record_id") and any(of == model.id for of, _ in ids)


def into_own_model(actor: Actor, survey: Survey, wanted: Choices) -> Choices:
    """An export goes back where it came from, whatever the file is called by now."""
    ids, versions = export_columns(survey)
    for of, row in filter(None, map(split_record_id, _samples(ids))) if ids and versions else ():
        # Another workspace's model may have the same number, but not the same record.
        model = known_model(actor, of)
        if model and (found := access_to(actor, model).fetch(row)) and found.may_read:
            return wanted.model_copy(update={"model": model.key, "name": None})
    return wanted


def _samples(column: Finding) -> list[str]:
    """New rows may have been added above the exported ones."""
    return column.samples + column.last_samples + column.values[:1]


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
    if model is None or choice.add or choice.field == RECORD_VERSION.key:
        return None
    if choice.field == RECORD_ID.key:
        return RECORD_ID
    if choice.field:
        return model.field(choice.field, column_argument(column.name))
    field = matching_field(model, column.name)
    return RECORD_ID if field is None and holds_ids(model, column) else field


def _check_agrees(field: Field, column: Finding, choice: ColumnChoice) -> None:
    """An import never changes a field, but the command that made a model may be run again."""
    argument = column_argument(column.name)
    if choice.type and type_named(column, choice.type.partition(":")[0]) is not field.type:
        problem = (
            f"The field {field.key} exists, as {field.type.name}. Change its type on its page."
        )
        raise Invalid.at(argument, problem)
    if choice.personal not in (None, field.personal):
        state = "personal" if field.personal else "not personal"
        problem = f"The field {field.key} exists, and is {state}. Change that on its page first."
        raise Invalid.at(argument, problem)


def _linked(
    actor: Actor,
    access: ModelAccess | None,
    target: Target,
    choice: ColumnChoice,
    upcoming: Collection[str],
) -> Target:
    if not target.field.type.has_target:
        return target
    named, _, by = (choice.type or "").partition(":")[2].partition(".")
    related = known_model(actor, target.field.target)
    if related and named not in ("", related.key):
        raise Invalid.at(target.argument, f"{target.field.label} links to {related.key}.")
    if related is None and target.spec is None:
        return target
    key = related.key if related else named
    is_deferred = key in upcoming
    # A row rule judges a record by what is stored, so it cannot follow a link to what is not yet.
    if access and related and access.has_rule("write") and related.id in access.model.read_by_rules:
        is_deferred = False
    return replace(target, link=Link(key, choice.match_by or by or None, is_deferred))


def _target_of(targets: Sequence[Target], name: str, argument: str) -> Target:
    if found := next((target for target in targets if target.column.name == name), None):
        return found
    raise Invalid.at(argument, f"The column {quoted(name)} is left out.")


def _title(plan: Plan, survey: Survey, chosen: Finding | None) -> Field | FieldSpec | None:
    model = plan.access.model if plan.access else None
    if chosen is None:
        columns = [(target.column, target.field) for target in plan.targets]
        may_add = plan.choices.may_add_title and len(columns) < MAX_FIELDS
        name = plan.choices.name or label_of(plan.model_key)
        return (
            model.title_field
            if model
            else choose_title(name, columns, survey.rows, may_add=may_add)
        )
    field = _target_of(plan.targets, chosen.name, "title").field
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
        if field is RECORD_ID and plan.key != [target]:
            raise Invalid.at(
                target.argument, "It holds record ids. Make it the key, or leave it out."
            )
        if field in fields[:position]:
            raise Invalid.at(target.argument, f"Another column fills {field.key} already.")
        # As in a single write: a clash or an unchanged row would confirm someone else's value.
        if not may_fill_in(actor, field) or (plan.key and field.personal and not actor.can(PII)):
            raise Forbidden(f"{field.key} is a personal field. Setting it here needs {PII}.")
    for field in (target.field for target in plan.key):
        if not (field.type.can_be_unique or (field.type.has_target and not field.multiple)):
            raise Invalid.at("key", f"A {field.type.name} field cannot be the key.")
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
