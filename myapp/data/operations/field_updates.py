"""The changes to a field that an agent may make: those that rewrite and reveal no values."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge
from myapp.core.guards import requires
from myapp.core.tools import Consequences
from myapp.data.access import find_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.formulas.titles import composition
from myapp.data.long_work.running import is_large
from myapp.data.model_schemas import ByKey, FieldInfo, Label, Prose
from myapp.data.operations.describe import model_as_seen
from myapp.data.operations.fields import ChangeField, change_field, preview_change
from myapp.data.operations.models import model_for_change
from myapp.data.permissions import MANAGE_SCHEMA


class UpdateField(ByKey):
    field: str
    label: Label | None = None
    help: Prose | None = None
    required: bool | None = None
    default: Any = None
    add_choices: list[str] = Field(default=[], description="For selects.")
    formula: str | None = None


@data.tool(
    "monark_update_field",
    label="Change a field",
    writes=True,
    rest="PATCH /models/{key}/fields/{field}",
)
@requires(MANAGE_SCHEMA)
def update_field(actor: Actor, args: UpdateField) -> FieldInfo:
    """Change a field's settings. Only those sent change, and stored values stay as they are."""
    model, _ = model_for_change(actor, args.key)
    key, change = _change(model, args)
    with _blaming_add_choices():
        problems = _left_behind(actor, model, key, change)
        change_field(actor, model.key, key, change)
    info = next(
        one for one in model_as_seen(actor, find_model(actor, model.key)).fields if one.key == key
    )
    info.notice = " ".join(filter(None, (info.notice, *problems))) or None
    return info


@update_field.preview
def _consequences(actor: Actor, args: UpdateField) -> Consequences:
    model = find_model(actor, args.key)
    with _blaming_add_choices():
        return Consequences(effects=_left_behind(actor, model, *_change(model, args)))


def _change(model: Model, args: UpdateField) -> tuple[str, ChangeField]:
    field = model.field(args.field, "field")
    change = args.model_dump(include={"label", "help", "required", "formula"}, exclude_none=True)
    if args.sent("default"):
        change["default"] = args.default
    if args.add_choices:
        if not field.type.has_choices:
            raise Invalid.at("addChoices", f"A {field.type.name} field has no choices.")
        known = {choice.casefold() for choice in field.choices}
        new = (one for one in args.add_choices if one.strip().casefold() not in known)
        change["choices"] = [*field.choices, *new]
    if not change:
        raise Invalid(
            "Give at least one of label, help, required, default, addChoices and formula."
        )
    if args.formula is not None and field.column in dict(composition(model)) and is_large(model):
        raise TooLarge(
            "This would give every record of a large model a new title. "
            "Change the formula in the model's settings, which take it in steps."
        )
    return field.key, ChangeField.parse(change)


def _left_behind(actor: Actor, model: Model, key: str, change: ChangeField) -> list[str]:
    dependents = preview_change(actor, model.key, key, change)
    return [f"{one.kind} {one.link.title}: {one.problem}" for one in dependents if one.problem]


@contextmanager
def _blaming_add_choices() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        if problem := error.fields.get("choices"):
            raise Invalid.at("addChoices", problem) from None
        raise
