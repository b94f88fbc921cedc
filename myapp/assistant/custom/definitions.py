"""Another server's tool: its name and schema as a model is shown them, and the check of its arguments."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, count, islice
from typing import Any

from myapp.core.errors import DomainError, Invalid, choices
from myapp.core.json_schema import Schema, flatten
from myapp.core.llm.messages import MAX_TOOL_NAME, NOT_IN_TOOL_NAMES
from myapp.core.schemas import MAX_PROBLEMS
from myapp.core.util import codec
from myapp.core.util.ids import digest
from myapp.core.util.wording import NO_SUCH_ARGUMENT, NOT_A_CHOICE, REQUIRED, broken_rule

# References can loop, or multiply. Past these, a part is shown as a bare object.
_MAX_DEPTH, _MAX_PARTS = 12, 2000
_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_-]{0,63}")
_KEPT = ("description", "enum", "const", "required", "default", "minimum", "maximum")


@dataclass(frozen=True)
class Definition:
    name: str
    title: str
    description: str
    schema: Schema
    annotations: dict[str, Any]

    @cached_property
    def digest(self) -> str:
        return digest(codec.dumps(asdict(self)))

    @cached_property
    def flat_schema(self) -> Schema:
        flat = flatten(_simplified(self.schema, self.schema, count(), 0), {})
        return {"properties": {}, **flat, "type": "object"}

    @cached_property
    def offered_schema(self) -> Schema:
        """With names that every provider takes. `with_own_names` turns them back."""
        return _with_plain_names(self.flat_schema)

    def with_own_names(self, arguments: dict[str, Any]) -> dict[str, Any]:
        restored: dict[str, Any] = _with_own_names(arguments, self.flat_schema)
        return restored

    def check_schema(self) -> None:
        """Raises if the schema is not one."""
        self._validator.check_schema(self.schema)
        _ = self.flat_schema

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as they were meant, if the server's own schema allows them."""
        from referencing.exceptions import Unresolvable

        try:
            meant = dict(self._as_meant(arguments))
            errors = list(islice(self._validator.iter_errors(meant), MAX_PROBLEMS))
        except (Unresolvable, RecursionError):
            raise Invalid("The tool's schema refers to something that it does not hold.") from None
        if errors:
            raise Invalid.of(dict(pair for error in errors for pair in _problems(error)))
        return meant

    def _as_meant(self, arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Models send null for what they leave out, and objects and numbers as JSON text."""
        refused = {error.path[0] for error in self._validator.iter_errors(arguments) if error.path}
        for name, value in arguments.items():
            if name in refused and isinstance(value, str):
                with suppress(DomainError):
                    parsed = codec.parse(value)
                    kind = self.flat_schema["properties"].get(name, {}).get("type")
                    value = value if kind == "string" else parsed
            if name not in refused or value is not None:
                yield name, value

    @cached_property
    def _validator(self) -> Any:
        # On first use: few workspaces have a tool server, and all would pay for the import.
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        kind = validators.validator_for(self.schema, default=Draft202012Validator)
        # An empty registry, or a `$ref` to an address would be fetched.
        return kind(self.schema, registry=Registry())


def _problems(error: Any) -> Iterator[tuple[str, str]]:
    """One of jsonschema's errors, by argument, in the words that our own tools use."""
    keyword, rule, path = error.validator, error.validator_value, [*map(str, error.absolute_path)]
    here = ".".join(path) or "arguments"
    if keyword == "required":
        for name in rule:
            if name not in error.instance:
                yield ".".join([*path, name]), REQUIRED
    elif keyword == "additionalProperties":
        valid = error.schema.get("properties", {})
        for name in islice((name for name in error.instance if name not in valid), MAX_PROBLEMS):
            yield ".".join([*path, name]), f"{NO_SUCH_ARGUMENT} Valid arguments: {choices(valid)}."
    elif keyword in ("enum", "const"):
        valid = rule if keyword == "enum" else [rule]
        texts = (one if isinstance(one, str) else codec.dumps(one) for one in valid)
        yield here, f"{NOT_A_CHOICE} Valid: {choices(texts)}."
    elif error.context:  # No branch of a union fits, and the flat schema offers the first.
        yield from _problems(error.context[0])
    else:
        yield here, broken_rule(keyword, rule)


def offered_name(server: str, tool: str) -> str:
    """Valid for every provider, the same each time, and different for each pair."""
    mark = digest(codec.dumps([server, tool]))[:8]
    readable = NOT_IN_TOOL_NAMES.sub("_", f"{server}_{tool}")
    if not readable[0].isalpha():  # Gemini wants a letter first.
        readable = f"tool_{readable}"
    return f"{readable[: MAX_TOOL_NAME - len(mark) - 1]}_{mark}"


def _plain_names(names: Collection[str]) -> dict[str, str]:
    """By each argument's own name, such as `page[size]`, the one that a model is shown."""
    plain = {name: name for name in names if _PLAIN_NAME.fullmatch(name)}
    taken = set(plain)
    for name in names:
        if name not in plain:
            stem = "_".join(re.findall("[A-Za-z0-9]+", name))[:50]
            stem = stem if stem[:1].isalpha() else f"arg_{stem}"
            options = chain([stem], (f"{stem}_{number}" for number in count(2)))
            plain[name] = next(option for option in options if option not in taken)
            taken.add(plain[name])
    return plain


def _with_plain_names(flat: Schema) -> Schema:
    offered = {key: value for key, value in flat.items() if key != "required" and value != []}
    if "items" in flat:
        offered["items"] = _with_plain_names(flat["items"])
    if properties := flat.get("properties"):
        plain = _plain_names(properties)
        offered["properties"] = {
            plain[name]: _with_plain_names(part) for name, part in properties.items()
        }
        if required := [plain[name] for name in plain if name in _listed(flat.get("required"))]:
            offered["required"] = required
    return offered


def _listed(required: Any) -> list[str]:
    return required if isinstance(required, list) else []  # In draft 3 it is true or false.


def _with_own_names(value: Any, flat: Schema) -> Any:
    if isinstance(value, list):
        return [_with_own_names(item, flat.get("items", {})) for item in value]
    if not isinstance(value, dict) or not (properties := flat.get("properties")):
        return value
    own = {plain: name for name, plain in _plain_names(properties).items()}
    named = ((own.get(name, name), item) for name, item in value.items())
    return {name: _with_own_names(item, properties.get(name, {})) for name, item in named}


def _simplified(part: Any, root: Schema, seen: Iterator[int], depth: int) -> Schema:
    """Any JSON Schema in the plain dialect that `flatten` reads."""
    if depth > _MAX_DEPTH or next(seen) > _MAX_PARTS:
        return {"type": "object"}
    if not isinstance(part, dict):
        return {}

    def inner(child: Any) -> Schema:
        return _simplified(child, root, seen, depth + 1)

    simple: Schema = {}
    parents = [_target(part["$ref"], root)] if "$ref" in part else []
    options = map(inner, part.get("anyOf") or part.get("oneOf") or ())
    first = next((option for option in options if option.get("type") != "null"), {})
    for parent in (first, *map(inner, [*parents, *part.get("allOf", ())]), _own(part)):
        properties = simple.get("properties", {}) | parent.get("properties", {})
        simple |= parent | ({"properties": properties} if properties else {})
    if part.get("properties"):
        own = {name: inner(child) for name, child in part["properties"].items()}
        simple |= {"type": "object", "properties": simple.get("properties", {}) | own}
    if "items" in part:
        simple |= {"type": "array", "items": inner(part["items"])}
    return simple


def _own(part: Schema) -> Schema:
    own = {key: part[key] for key in _KEPT if key in part}
    kind = part.get("type")
    if isinstance(kind, list):
        kind = next((name for name in kind if name != "null"), None)
    if "enum" in own:
        own["enum"] = [value for value in own["enum"] if value is not None]
    return own | ({"type": kind} if kind else {})


def _target(reference: str, root: Schema) -> Any:
    found: Any = root if reference.startswith("#") else None
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found
