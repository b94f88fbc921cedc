"""The field that a column becomes."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, quoted
from myapp.data.access import known_models
from myapp.data.importing.planning.plans import Target, column_argument
from myapp.data.importing.schemas import ColumnChoice, Finding
from myapp.data.model_schemas import FieldSpec
from myapp.data.names import field_key, label_of
from myapp.data.operations.field_specs import type_options
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field, FieldType
from myapp.data.types.choices import MAX_CHOICE_LENGTH, MAX_CHOICES


def new_target(
    actor: Actor,
    column: Finding,
    choice: ColumnChoice,
    taken: Sequence[Field],
    upcoming: Collection[str],
    *,
    is_title: bool,
    in_key: int,
) -> Target:
    """`upcoming` has the keys of the import's models. `in_key` counts the key's columns, if it is one."""
    name, _, argument = (choice.type or column.type).partition(":")
    kind = type_named(column, name)
    personal = choice.personal
    if personal is None:
        personal = not is_title and (column.personal or kind.personal_by_default)
    # As choices, these values would show in the schema and outlast their records.
    shows_values = kind.has_choices and (personal or is_title or in_key)
    if not choice.type and (shows_values or (is_title and not kind.can_be_title)):
        kind = FIELD_TYPES["text"]
    if not kind.convertible or (argument and not (kind.has_currency or kind.has_target)):
        raise Invalid.at(column_argument(column.name), f"A column cannot be {choice.type}.")
    used, called = {field.key for field in taken}, choice.name or column.name
    key = next(key for key in _keys(called) if key not in used)
    label = label_of(key) if key == called else called
    unique = in_key == 1 and kind.can_be_unique
    settings = {
        "type": kind.name,
        "key": key,
        "label": label,
        "personal": personal,
        "unique": unique,
    }
    spec = _spec(column, settings | _options(column, choice, kind, argument))
    try:
        known = known_models(actor)
        is_to_come = spec.target in upcoming and spec.target not in known
        options = {"multiple": spec.multiple} if is_to_come else type_options(spec, known)
    except Invalid as error:
        raise _at(column, error) from None
    return Target(column, Field(key, label, kind, options, unique=unique, personal=personal), spec)


def type_named(column: Finding, name: str) -> FieldType:
    name = _spec(column, {"type": name}).type
    if name not in FIELD_TYPES:
        problem = f"A column cannot be {name}. Add that field afterwards."
        raise Invalid.at(column_argument(column.name), problem)
    return FIELD_TYPES[name]


def notes_on(target: Target, choice: ColumnChoice) -> Iterator[str]:
    column, field = target.column, target.field
    if column.note and not choice.type:
        yield f"The column {quoted(column.name)} becomes {field.type.name}. {column.note}"
    if column.personal and not field.personal:
        yield f"The column {quoted(column.name)} is not personal, so every reader will see it."
    elif column.seems_to_hold and choice.personal is None and not field.type.personal_by_default:
        yield f"The column {quoted(column.name)} is personal: it seems to hold {column.seems_to_hold}."


def _options(
    column: Finding, choice: ColumnChoice, kind: FieldType, argument: str
) -> dict[str, object]:
    if kind.has_choices:
        if listed := column.items if kind.is_list else column.values:
            return {"choices": listed}
        problem = (
            f"It needs from 1 to {MAX_CHOICES} choices of up to {MAX_CHOICE_LENGTH} characters."
        )
        raise Invalid.at(column_argument(column.name), problem)
    if kind.has_currency:
        if currency := argument or (None if choice.type else column.currency):
            return {"currency": currency}
        return {"decimals": column.decimals, "percent": column.percent}
    if kind.has_target:
        multiple = choice.multiple or column.has_several_items
        return {"target": argument.partition(".")[0] or None, "multiple": multiple}
    return {}


def _spec(column: Finding, settings: dict[str, object]) -> FieldSpec:
    try:
        return FieldSpec.parse(settings)
    except Invalid as error:
        raise _at(column, error) from None


def _at(column: Finding, error: Invalid) -> Invalid:
    return Invalid.at(column_argument(column.name), " ".join(error.fields.values()))


def _keys(name: str) -> Iterator[str]:
    key = field_key(name) or "column"
    yield key
    yield from (f"{key[:55].rstrip('_')}_{number}" for number in count(2))
