"""A node's schema as the editor's form needs it, with titles and with choices to pick from."""

from copy import deepcopy

from myapp.accounts import directory
from myapp.accounts.schemas import time_zones
from myapp.automations.graph.plan import Plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import fixed_text
from myapp.automations.nodes.logic import OPERATOR_WORDS
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.nodes.triggers import ANY_ACTIVITY, is_record_event
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.json_schema import Schema
from myapp.core.registry import registry
from myapp.data.catalog import Model
from myapp.data.personal_choices import hides_choices
from myapp.data.types.base import Field

_TITLES = {"op": "Test", "left": "Value", "right": "Compared with", "url": "Address", "id": "Id"}
_SCHEDULES = {
    "*/15 * * * *": "Every 15 minutes",
    "0 * * * *": "Every hour",
    "0 9 * * *": "Every day at 9:00",
    "0 9 * * MON-FRI": "On weekdays at 9:00",
    "0 9 * * MON": "On Mondays at 9:00",
    "0 9 1 * *": "On the first of the month at 9:00",
}
_DELAYS = {"300": "5 minutes", "3600": "An hour", "86400": "A day", "604800": "A week"}


def form_schema(actor: Actor, plan: Plan, node: Node) -> Schema:
    """The node's schema, with choices filled in and a row for each field of its model."""
    kind = node_types().get(node.type)
    if kind is None:
        return {"type": "object", "properties": {}}
    schema, record_models = deepcopy(kind.schema), RecordModels(actor, plan)
    _enrich(actor, schema, record_models.of(node))
    fields = schema["properties"]
    names = {key: model.name for key, model in record_models.known.items()}
    models = _choices(names) if names else {}
    if isinstance(kind, ToolNode) and kind.names_model and "key" in fields:
        fields["key"] = {"type": "string", "title": "Model", **models}
        schema["properties"] = {"key": fields["key"], **fields}
    elif node.type == "trigger.event":
        events = {event.name: event.label for event in registry().events.values()}
        fields["event"] = {"type": "string", **_choices(events)}
        fields["model"] = {"type": "string", "default": "Any", **models}
        event = registry().events.get(fixed_text(node.config, "event"))
        applies = {
            "model": event and is_record_event(event.name),
            "action": event and event.name == ANY_ACTIVITY,
            "changed": event and "changed" in event.fields,
        }
        schema["properties"] = {name: fields[name] for name in fields if applies.get(name, True)}
    elif node.type == "trigger.schedule":
        fields["cron"] |= {"title": "When", "format": "open", **_choices(_SCHEDULES)}
        fields["timezone"] |= {"title": "Time zone", "enum": time_zones()}
    elif node.type == "delay":
        fields["seconds"] |= {"format": "open", **_choices(_DELAYS)}
    elif node.type == "notify":
        fields["to"]["items"] |= _people()
    elif node.type == "for_each":
        fields["items"] = {"description": fields["items"]["description"]}
    elif node.type in ("set", "http"):  # What is typed as a number is one.
        fields["values" if node.type == "set" else "body"]["additionalProperties"] = {}
    return schema


def _enrich(actor: Actor, schema: Schema, model: Model | None) -> None:
    keys = _choices({field.key: field.label for field in model.fields}) if model else {}
    for name, part in schema.get("properties", {}).items():
        _enrich(actor, part.get("items", part), model)
        if name in _TITLES:
            part["title"] = _TITLES[name]
        if name == "op" and "eq" in part.get("enum", ()):
            part["labels"] = OPERATOR_WORDS
            _suit_to_operator(schema)
        elif name == "data" and model:
            part["properties"] = {field.key: _field_schema(actor, field) for field in model.fields}
            part["title"], part["description"] = "Values", "Empty rows are left as they are."
        elif name in ("field", "changed", "fields", "groupBy") and keys:
            target = part.get("items", part)
            if target["type"] == "string":
                target |= keys | {"format": "open"}


def _suit_to_operator(comparison: Schema) -> None:
    """Show only the inputs that the chosen operator takes, and a filter's on as few lines as can be."""
    fields, binary = comparison["properties"], set(OPERATOR_WORDS) - {"empty", "present"}
    if "right" in fields:
        fields["right"] = {"type": "string", "forOps": binary}
    else:
        fields["value"] |= {"forOps": binary - {"in"}, "default": "A value, @me or @today"}
        fields["values"]["forOps"] = {"in"}
        fields["field"]["default"] = "Field"
        comparison["format"] = "inline"


def _choices(labels: dict[str, str]) -> Schema:
    return {"enum": list(labels), "labels": labels}


def _people() -> Schema:
    names = [person.name for person in directory.people().values() if person.active]
    return {"enum": names, "format": "open"}


def _field_schema(actor: Actor, field: Field) -> Schema:
    """Any value can be a reference, so choices are suggested and not enforced."""
    schema = {"type": "string", "title": field.label + " *" * field.required, "format": "open"}
    if field.type.multiline:
        return schema | {"format": "multiline"}
    if field.type.is_person:
        return schema | _people()
    if hides_choices(actor, field):
        return schema
    listed = ["true", "false"] if field.type.is_yes_or_no else list(field.choices)
    return schema | {"enum": listed} if listed else schema
