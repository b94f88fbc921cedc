"""JSON Schema for tool inputs, flat enough for every model provider."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_DROPPED = {"title", "$defs", "discriminator", "propertyNames"}
# We check these ourselves. In a prompt they take room, and some servers refuse them.
_CHECKED_HERE = {"additionalProperties", "minLength", "maxLength", "minItems", "maxItems"}


def flat_schema(model: type[BaseModel]) -> Schema:
    """The model's schema with no `$ref`, union or `const`, and with `items` on every array.

    A union is advertised as its first branch, and "any value" as a string. Input models still
    accept the rest. A recursive model has no such schema, and raises `RecursionError`.
    """
    schema = model.model_json_schema()
    flat = flatten(schema, schema.get("$defs", {}))
    flat.pop("description", None)
    return {"properties": {}, **flat}


def flatten(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """A copy of any well-formed schema, made flat as `flat_schema` describes."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        target = dict(definitions[reference.rpartition("/")[2]])
        target.pop("description", None)
        return flatten(target | schema, definitions)
    for keyword in ("anyOf", "oneOf", "allOf"):
        if branches := schema.pop(keyword, None):
            first = next(branch for branch in branches if branch.get("type") != "null")
            return flatten(first | schema, definitions)

    flat = {key: value for key, value in schema.items() if key not in _DROPPED}
    if "const" in flat:
        flat["enum"] = [flat.pop("const")]
    flat.setdefault("type", _type_of(flat.get("enum") or ()))
    if flat.get("default") in (None, "", [], {}):
        flat.pop("default", None)
    if flat["type"] == "array":
        flat["items"] = flatten(flat.get("items") or {}, definitions)
    if "properties" in flat:
        flat["properties"] = {
            name: flatten(part, definitions) for name, part in flat["properties"].items()
        }
    if isinstance(extra := flat.get("additionalProperties"), dict):
        flat["additionalProperties"] = flatten(extra, definitions)
    return flat


def for_models(flat: Schema) -> Schema:
    """A flat schema with only what helps a model to write the arguments."""
    lean = {key: value for key, value in flat.items() if key not in _CHECKED_HERE}
    if "items" in lean:
        lean["items"] = for_models(lean["items"])
    if "properties" in lean:
        lean["properties"] = {name: for_models(part) for name, part in lean["properties"].items()}
    return lean


def _type_of(values: Iterable[Any]) -> str:
    kinds = set(map(type, values))
    for name, fitting in (("boolean", {bool}), ("integer", {int}), ("number", {int, float})):
        if kinds and kinds <= fitting:
            return name
    return "string"
