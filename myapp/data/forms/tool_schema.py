"""A data tool's schema, made ready for `schema_form` with the fields of the model that it is for."""

from collections.abc import Sequence

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.json_schema import Schema
from myapp.core.web.schema_form import choosing
from myapp.data.access import access_to
from myapp.data.catalog import Model
from myapp.data.personal_choices import hides_choices
from myapp.data.query.comparing import OPERATOR_WORDS, WITHOUT_OPERAND
from myapp.data.query.filter_parts import GROUPS
from myapp.data.query.offered_paths import filter_paths
from myapp.data.types.base import Field

_NAME_FIELDS = ("field", "changed", "fields", "groupBy")


def add_fields(
    actor: Actor, schema: Schema, fields: Sequence[Field], paths: Sequence[Field] = ()
) -> None:
    """Give `data` a row for each field, and offer them wherever one is named. It changes `schema`."""
    keys = choosing({field.key: field.label for field in (*fields, *paths)})
    for name, part in schema.get("properties", {}).items():
        item = part.get("items", part)
        add_fields(actor, item, fields, paths)
        if name == "op" and "eq" in part.get("enum", ()):
            part |= {"title": "Test", "labels": OPERATOR_WORDS}
            _suit_to_operator(schema)
        elif name == "data" and fields:
            entered = [field for field in fields if not field.computed]
            part["properties"] = {field.key: _field_schema(actor, field) for field in entered}
            part["title"], part["description"] = "Values", "Empty rows are left as they are."
        elif name in _NAME_FIELDS and fields and item["type"] == "string":
            item |= keys | {"format": "open"}


def paths_for(actor: Actor, model: Model | None, schema: Schema) -> Sequence[Field]:
    """Only a tool that takes a filter takes paths."""
    if model is None or "filter" not in schema.get("properties", ()):
        return ()
    return filter_paths(access_to(actor, model))


def people_schema() -> Schema:
    names = [person.name for person in directory.people().values() if person.active]
    return {"enum": names, "format": "open"}


def _suit_to_operator(comparison: Schema) -> None:
    """Show only the inputs that the chosen operator takes, and a filter's on as few lines as can be."""
    parts, binary = comparison["properties"], set(OPERATOR_WORDS) - set(WITHOUT_OPERAND)
    if "right" in parts:
        parts["left"]["title"] = "Value"
        parts["right"] = {"type": "string", "title": "Compared with", "forOps": binary}
    elif "values" in parts:
        parts["value"] |= {"forOps": binary - {"in"}, "default": "A value, @me or @today-7"}
        parts["values"]["forOps"] = {"in"}
        parts["field"]["default"] = "Field"
        comparison["format"] = "inline"
        for group in GROUPS if parts.keys() >= set(GROUPS) else ():
            parts[group]["forOps"] = set()


def _field_schema(actor: Actor, field: Field) -> Schema:
    """Choices are suggested and not enforced, since in an automation any value can be a reference."""
    schema = {"type": "string", "title": field.label + " *" * field.required, "format": "open"}
    if field.type.multiline:
        return schema | {"format": "multiline"}
    if field.type.is_person:
        return schema | people_schema()
    if hides_choices(actor, field):
        return schema
    listed = ["true", "false"] if field.type.is_yes_or_no else list(field.choices)
    return schema | {"enum": listed} if listed else schema
