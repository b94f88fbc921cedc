"""What a person typed in a tool's form, as the arguments that an agent would send."""

from collections.abc import Mapping
from typing import Any

from myapp.core.errors import Invalid
from myapp.core.util.formats import Formats
from myapp.core.util.money import currency_digits
from myapp.core.web.schema_form import ABSENT, Widget
from myapp.data.forms.values import sent_from
from myapp.data.parsing.amounts import read_typed
from myapp.data.types.base import Field


def arguments_of(
    widget: Widget, formats: Formats, fields: Mapping[str, Field], beside: Mapping[str, Any]
) -> Any:
    """`fields` are the model's, if there is one, and `beside` is the object around the widget."""
    if widget.kind not in ("group", "list", "map"):
        return _scalar(widget, formats, fields, beside)
    around = widget.value if isinstance(widget.value, dict) else beside
    parts = {
        child.key: arguments_of(child, formats, fields, around)
        for child in widget.children
        if child.value is not ABSENT
    }
    if widget.kind == "list":
        return list(parts.values())
    return _nested(parts) if widget.kind == "map" else parts


def _scalar(
    widget: Widget, formats: Formats, fields: Mapping[str, Field], beside: Mapping[str, Any]
) -> Any:
    parent = widget.path.removesuffix(widget.key).rstrip(".").rpartition(".")[2]
    is_operand = widget.key == "value" or parent == "values"
    key = widget.key if parent == "data" else beside.get("field") if is_operand else None
    try:
        if field := fields.get(str(key)):
            return sent_from(field, widget.text, formats)
        if widget.schema.get("type") == "number":
            currency = str(beside.get("currency", "")).strip().upper() or None
            places = currency_digits(currency) if currency else None
            return read_typed(widget.text, formats, places, currency)
    except ValueError as error:
        raise Invalid.at(widget.path, str(error)) from None
    return widget.value


def _nested(pairs: Mapping[str, Any]) -> dict[str, Any]:
    """A dot in a name makes an object within the object."""
    whole: dict[str, Any] = {}
    for name, value in pairs.items():
        *parents, last = name.split(".")
        target = whole
        for parent in parents:
            if not isinstance(target.get(parent), dict):
                target[parent] = {}
            target = target[parent]
        target[last] = value
    return whole
