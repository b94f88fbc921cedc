"""A form made from a JSON Schema and a value, and read back. templates/schema_form.html draws it.

An input that was not touched keeps its value exactly, whatever type that value has. Beside JSON
Schema's own keywords, a schema may have:

- `labels` for its `enum`, and `reshapes` where a choice decides what else the form holds;
- `format`: "multiline", "inline" for an object on few lines, or "open" for an `enum` that only suggests;
- `forOps`, the values of the `op` beside it that it is shown for while it is empty;
- `searchAt`, a path that has `/suggestions`, with `titles`, a function from ids to titles, for a picker.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from werkzeug.datastructures import MultiDict

from myapp.core.json_schema import Schema
from myapp.core.util import codec
from myapp.core.util.wording import argument_label

# What a value leaves out. It differs from null, which empties a record's field.
ABSENT: Any = object()

MAX_ROWS = 300

Kind = Literal["text", "multiline", "select", "picker", "group", "list", "map"]

_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,8}[1-9])?")
_YES_NO = (("true", "Yes"), ("false", "No"))
_NULL = "{{ null }}"


def typed(text: str) -> Any:
    """A number or a boolean where the text is just how one is written, so `007` stays text."""
    return codec.loads(text) if _LITERAL.fullmatch(text) else text


def choosing(labels: Mapping[str, str], **more: Any) -> Schema:
    """The part of a schema that makes it a list to choose from. `labels` are by value."""
    return {"enum": list(labels), "labels": labels, **more}


@dataclass
class Widget:
    kind: Kind
    # The name of its input, and where it is in the value as a problem names it.
    name: str
    path: str
    # Its key in the object around it.
    key: str
    schema: Schema
    value: Any
    required: bool = False
    children: list["Widget"] = field(default_factory=list)
    is_shown: bool = True

    @property
    def label(self) -> str:
        return self.schema.get("title") or argument_label(self.key) or self.key.capitalize()

    @property
    def text(self) -> str:
        if self.value is ABSENT or isinstance(self.value, str):
            return "" if self.value is ABSENT else self.value
        return _NULL if self.value is None else codec.dumps(self.value)

    @property
    def picked(self) -> Mapping[str, str]:
        """For the kind "picker": titles by id."""
        ids = self.value if isinstance(self.value, list) else [self.text]
        titles: Mapping[str, str] = self.schema["titles"](ids)
        return titles

    @property
    def options(self) -> Sequence[tuple[str, str]]:
        labels = self.schema.get("labels", {})
        listed = [(str(one), labels.get(one, str(one))) for one in self.schema.get("enum", ())]
        options = _YES_NO if self.schema.get("type") == "boolean" else listed
        if self.kind == "select" and self.text and self.text not in dict(options):
            return [*options, (self.text, self.text)]
        return options

    def paths(self) -> set[str]:
        return {self.path}.union(*(child.paths() for child in self.children))

    def read(self, form: Mapping[str, str], removed: str = "") -> Any:
        """Its value as the form has it now, less the row named `removed`."""
        if self.kind == "picker" and self.schema["type"] == "array":
            return MultiDict[str, str](form).getlist(self.name) or ABSENT
        if self.kind not in ("group", "list", "map"):
            return self._read_text(form)
        pairs = [
            (form.get(f"{child.name}:key", child.key).strip(), child.read(form, removed))
            for child in (*self.children, *self._further_rows(form))
            if child.name != removed
        ]
        if self.kind == "list":
            value: Any = [item for _, item in pairs if item is not ABSENT]
        elif self.kind == "map":
            value = {key: "" if item is ABSENT else item for key, item in pairs if key}
        else:
            value = {key: item for key, item in pairs if item is not ABSENT}
        if not value and (whole := form.get(f"{self.name}:whole", "").strip()):
            return whole
        return value if value or self.value == value or self.required else ABSENT

    def _further_rows(self, form: Mapping[str, str]) -> Iterator["Widget"]:
        """Those of a form that keeps no value between requests, and so is read against a blank one."""
        if self.kind == "group":
            return
        row_number = re.compile(rf"{re.escape(self.name)}\.([0-9]{{1,4}})\b")
        sent = {int(found[1]) for name in form if (found := row_number.match(name))}
        for number in sorted(sent - set(range(len(self.children))))[:MAX_ROWS]:
            yield widget_for(self.children[-1].schema, ABSENT, f"{self.name}.{number}")

    def _read_text(self, form: Mapping[str, str]) -> Any:
        text = form.get(self.name, self.text).replace("\r\n", "\n")
        if text == self.text.replace("\r\n", "\n"):
            return self.value
        if not text.strip():
            return ABSENT
        return text if self.schema.get("type") == "string" else typed(text.strip())


def widget_for(
    schema: Schema,
    value: Any,
    name: str = "config",
    path: str = "",
    key: str = "",
    *,
    required: bool = False,
) -> Widget:
    widget = Widget(_kind(schema, value), name, path, key, schema, value, required)
    parts: list[tuple[str, Schema, Any]] = []
    if widget.kind == "list":
        items = [*(value if isinstance(value, list) else []), ABSENT]
        parts = [(str(index), schema.get("items", {}), item) for index, item in enumerate(items)]
    elif widget.kind in ("group", "map"):
        known, given = schema.get("properties", {}), value if isinstance(value, dict) else {}
        others = schema.get("additionalProperties")
        others = others if isinstance(others, dict) else {}
        parts = [(key, known.get(key, others), given.get(key, ABSENT)) for key in known | given]
        if widget.kind == "map":
            parts.append(("", others, ABSENT))
    widget.children = [
        widget_for(
            part_schema,
            item,
            f"{name}.{part if part in schema.get('properties', ()) else position}",
            f"{path}.{part}" if path else part,
            part,
            required=part in schema.get("required", ()) and value is not ABSENT,
        )
        for position, (part, part_schema, item) in enumerate(parts)
    ]
    for child in widget.children:
        if (ops := child.schema.get("forOps")) is not None and child.value is ABSENT:
            op = value.get("op", "eq") if isinstance(value, dict) else "eq"
            child.is_shown = op in ops
    return widget


def _kind(schema: Schema, value: Any) -> Kind:
    """The value has the last word: a reference can stand for a whole list or object."""
    if "searchAt" in schema:
        return "picker"
    if isinstance(value, list) or (value is ABSENT and schema.get("type") == "array"):
        return "list"
    if isinstance(value, dict) or (value is ABSENT and schema.get("type") == "object"):
        return "group" if "properties" in schema else "map"
    if schema.get("format") == "multiline" or (isinstance(value, str) and "\n" in value):
        return "multiline"
    has_choices = "enum" in schema or schema.get("type") == "boolean"
    return "select" if has_choices and schema.get("format") != "open" else "text"
