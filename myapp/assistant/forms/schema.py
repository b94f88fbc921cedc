"""A form made from a tool's JSON Schema. To add or remove a row, it is sent and drawn again."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import wtforms
from werkzeug.datastructures import MultiDict
from wtforms.form import BaseForm

from myapp.changes.cards import phrase
from myapp.core.errors import DomainError
from myapp.core.json_schema import Schema
from myapp.core.util import codec

MAX_ROWS = 200
_LONG_TEXTS = {"append", "find", "replace", "description", "content", "body", "text"}


@dataclass(frozen=True)
class Pick:
    """A list to choose from, in place of an input for a key or an id."""

    label: str
    # Labels by value.
    options: Mapping[str, str]
    # Whether the form is drawn again after a choice.
    reshapes: bool = False


@dataclass(frozen=True)
class RecordPick:
    """A search among a model's records."""

    label: str
    model_id: int
    # Titles by id, of those that the user may see.
    titles: Callable[[Sequence[str]], dict[str, str]]


# The list for the argument at a path, where it has one.
Picks = Callable[[str], Pick | RecordPick | None]


@dataclass
class Part:
    """One argument. Its `path` is how a refusal names it, and its `value` is None while empty."""

    kind: Literal["input", "records", "group", "rows"]
    name: str
    path: str
    label: str
    value: Any = None
    input: wtforms.Field | None = None
    children: list["Part"] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # What `record_picker` takes, for the kind "records".
    picker: dict[str, Any] = field(default_factory=dict)

    def place(self, path: str, problem: str) -> None:
        """Put a problem beside the innermost part that it is about."""
        for child in self.children:
            if f"{path}.".startswith(f"{child.path}."):
                return child.place(path, problem)
        if self.input is not None:
            self.input.errors = [*self.input.errors, problem]
        else:
            self.errors.append(problem if path == self.path else f"{path}: {problem}")
        return None


class SchemaReader:
    """Builds the parts, and reads their values from what was sent."""

    def __init__(
        self,
        sent: MultiDict[str, str],
        picks: Picks,
        keys: Mapping[str, str],
        left_out: Collection[str],
    ) -> None:
        self._sent, self._picks = sent, picks
        # What may be named in an object whose properties are not declared.
        self._keys = keys
        # Optional arguments, at any depth, that get no input.
        self._left_out = left_out
        self._form = BaseForm({})

    def group(self, schema: Schema, name: str = "arg", path: str = "", label: str = "") -> Part:
        required = schema.get("required", ())
        shown = [
            (key, child)
            for key, child in schema["properties"].items()
            if key in required or key not in self._left_out
        ]
        ordered = sorted(shown, key=lambda item: item[0] not in required)
        parts = {
            key: self._part(
                child, f"{name}.{key}", f"{path}.{key}".lstrip("."), key, key in required
            )
            for key, child in ordered
        }
        value = {key: part.value for key, part in parts.items() if part.value is not None}
        return Part("group", name, path, label, value or None, children=list(parts.values()))

    def _part(self, schema: Schema, name: str, path: str, key: str, required: bool) -> Part:
        label = phrase(key)
        if schema["type"] == "object" and schema.get("properties"):
            return self.group(schema, name, path, label)
        if schema["type"] == "object":
            return self._pairs(name, path, key, required)
        if schema["type"] == "array" and schema["items"]["type"] in ("object", "array"):
            rows: list[Part] = []
            for row in self._row_names(name, required):
                position = sum(earlier.value is not None for earlier in rows)
                rows.append(self._part(schema["items"], row, f"{path}.{position}", key, True))
                rows[-1].label = ""
                if rows[-1].value is None:  # It is not sent, so the next row has its position.
                    rows[-1].path = "?"
            values = [row.value for row in rows if row.value is not None]
            return Part("rows", name, path, label, values or None, children=rows)
        pick = self._picks(path)
        if not isinstance(pick, RecordPick):
            return self._input(schema, name, path, key, required, pick)
        picked, is_list = pick.titles(self._sent.getlist(name)), schema["type"] == "array"
        value = list(picked) if is_list else next(iter(picked), None)
        picker = {"model_id": pick.model_id, "picked": picked, "multiple": is_list}
        return Part("records", name, path, pick.label, value or None, picker=picker)

    def _pairs(self, name: str, path: str, key: str, required: bool) -> Part:
        """An object of any names. A dot in a name makes an object within it."""
        whole: dict[str, Any] = {}
        rows = []
        for row in self._row_names(name, required):
            known = Pick("Field", self._keys) if key == "data" and self._keys else None
            named = self._input({"type": "string"}, f"{row}.name", "?", "name", True, known)
            inner = f"{path}.{named.value}"
            given = self._input({"type": "string"}, f"{row}.value", inner, "value", False)
            rows.append(Part("group", row, inner, "", children=[named, given]))
            if named.value:
                *parents, last = named.value.split(".")
                target = whole
                for parent in parents:
                    if not isinstance(target.get(parent), dict):
                        target[parent] = {}
                    target = target[parent]
                target[last] = given.value
        return Part("rows", name, path, phrase(key), whole or None, children=rows)

    def _row_names(self, name: str, starts_with_one: bool) -> list[str]:
        """Rows are numbered for good, so that removing one renames no other's inputs."""
        listed = self._sent.getlist(f"{name}#")
        if not listed and starts_with_one:
            listed = [f"{name}.0"]
        rows = [row for row in listed if row and row != self._sent.get("remove")][:MAX_ROWS]
        if self._sent.get("add") == name:
            numbers = range(len(listed) + 1)
            rows.append(next(row for n in numbers if (row := f"{name}.{n}") not in listed))
        return rows

    def _input(
        self,
        schema: Schema,
        name: str,
        path: str,
        key: str,
        required: bool,
        pick: Pick | None = None,
    ) -> Part:
        is_list = schema["type"] == "array"
        item = schema["items"] if is_list else schema
        options = pick.options if pick else {} if is_list else _options(item)
        help_text = f"{schema.get('description', '')} {'One a line.' * is_list}".strip()
        default = schema.get("default", "")
        default = codec.dumps(default) if isinstance(default, bool) else str(default)
        settings: dict[str, Any] = {
            "label": pick.label if pick else phrase(key),
            "description": "" if pick else help_text,
            "render_kw": {"aria-required": str(required).lower()},
        }
        if pick and pick.reshapes:
            settings["render_kw"]["data-reshapes"] = ""
        unbound: Any
        if options or pick:
            blank = {"": f"({options[default]})" if default in options else ""}
            blank = blank if options else {"": "(Nothing to choose from)"}
            listed = [wtforms.SelectChoice(*pair) for pair in {**blank, **options}.items()]
            unbound = wtforms.SelectField(**settings, choices=listed, validate_choice=False)
        elif is_list or key in _LONG_TEXTS:
            unbound = wtforms.TextAreaField(**settings)
        else:
            settings["render_kw"]["placeholder"] = default
            unbound = wtforms.StringField(**settings)
        self._form[name] = unbound
        bound = self._form[name]
        bound.process(self._sent)
        text = (bound.data or "").replace("\r\n", "\n")
        if is_list:
            value = [
                _typed(item, line.strip()) for line in text.splitlines() if line.strip()
            ] or None
        else:
            value = _typed(item, text) if text else None
        return Part("input", name, path, phrase(key), value, bound)


def _options(schema: Schema) -> dict[str, str]:
    if schema["type"] == "boolean":
        return {"true": "Yes", "false": "No"}
    return {str(value): str(value) for value in schema.get("enum", ())}


def _typed(schema: Schema, text: str) -> Any:
    """What cannot be read as its type stays text, for the tool to refuse in its own words."""
    if schema["type"] != "string":
        with suppress(DomainError):
            return codec.parse(text)
    return text
