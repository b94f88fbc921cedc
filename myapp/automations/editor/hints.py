"""What the editor knows beyond a node's schema: which model is meant, and what can be referred to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass

from myapp.accounts import directory
from myapp.accounts.schemas import time_zones
from myapp.automations.graph.outline import title_of
from myapp.automations.graph.plan import Plan
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import fixed_text
from myapp.automations.nodes.logic import OPERATOR_WORDS
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.nodes.triggers import ANY_ACTIVITY, is_record_event
from myapp.automations.references import Path, lone_path
from myapp.automations.schemas import Node
from myapp.automations.secrets import origins_by_name
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.core.json_schema import Schema
from myapp.core.registry import registry
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.permissions import READ_SCHEMA
from myapp.data.personal_choices import hides_choices
from myapp.data.record_ids import split_record_id
from myapp.data.schemas import Record
from myapp.data.types.base import Field

# A faulty graph can refer in circles.
_MAX_DEPTH = 40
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


@dataclass(frozen=True)
class Choice:
    """One entry of the reference picker."""

    group: str
    label: str
    reference: str


class Hints:
    def __init__(self, actor: Actor, plan: Plan) -> None:
        self._actor, self._plan = actor, plan
        self._models = catalog.models() if actor.can(READ_SCHEMA) else {}

    def form_schema(self, node: Node) -> Schema:
        """The node's schema, with choices filled in and a row for each field of its model."""
        kind = node_types().get(node.type)
        if kind is None:
            return {"type": "object", "properties": {}}
        schema, model = deepcopy(kind.schema), self.model_of(node)
        self._enrich(schema, model)
        fields = schema["properties"]
        models = (
            _choices({key: one.name for key, one in self._models.items()}) if self._models else {}
        )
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
            schema["properties"] = {
                name: fields[name] for name in fields if applies.get(name, True)
            }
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

    def _enrich(self, schema: Schema, model: Model | None) -> None:
        keys = _choices({field.key: field.label for field in model.fields}) if model else {}
        for name, part in schema.get("properties", {}).items():
            self._enrich(part.get("items", part), model)
            if name in _TITLES:
                part["title"] = _TITLES[name]
            if name == "op" and "eq" in part.get("enum", ()):
                part["labels"] = OPERATOR_WORDS
                _suit_to_operator(schema)
            elif name == "data" and model:
                part["properties"] = {
                    field.key: _field_schema(self._actor, field) for field in model.fields
                }
                part["title"], part["description"] = "Values", "Empty rows are left as they are."
            elif name in ("field", "changed", "fields", "groupBy") and keys:
                target = part.get("items", part)
                if target["type"] == "string":
                    target |= keys | {"format": "open"}

    def choices_for(self, node: Node) -> list[Choice]:
        found: list[Choice] = []
        for loop in self._plan.loops_around(node.id)[:1]:
            found += [
                Choice("This item", "The item", "item"),
                Choice("This item", "Its position, from 0", "index"),
            ]
            found += _record_choices("This item", "item", self.model_of(self._plan.nodes[loop]))
        for step in self._plan.in_order:
            if step.id in self._plan.upstream[node.id] - {node.id}:
                found += self._outputs(step)
        found += [
            Choice("Time", "Today", "today"),
            Choice("Time", "In a week", "today | add_days: 7"),
        ]
        found.append(Choice("Time", "Now", "now"))
        if node.type == "http":
            found += [Choice("Secrets", name, f"secrets.{name}") for name in origins_by_name()]
        return found

    def _outputs(self, step: Node) -> Iterator[Choice]:
        if (kind := node_types().get(step.type)) is None:
            return
        root = "trigger" if kind.is_trigger else f"steps.{step.id}"
        group = "Trigger" if kind.is_trigger else f"{title_of(step)} ({step.id})"
        names, model = list(kind.outputs), self.model_of(step)
        if event := kind.is_trigger and registry().events.get(fixed_text(step.config, "event")):
            names = list(event.fields)
            if is_record_event(event.name):
                yield from _record_choices(group, "trigger.record", model, always=True)
            if event.name == "record.updated":
                yield from _record_choices("Before the change", "trigger.before", model)
        elif step.type == "set" and isinstance(step.config.get("values"), dict):
            names = list(step.config["values"])
        elif isinstance(kind, ToolNode) and issubclass(kind.tool.output, Record):
            names = []
            yield from _record_choices(group, root, model, always=True)
        elif step.type == "trigger.manual":
            yield Choice(group, "The payload; add .name for one value", "trigger")
        if self._plan.targets(step.id, "error"):
            names.append("error")
        for name in names:
            path = f"{root}.{name}" if re.fullmatch(r"[\w-]+", name) else f'{root}["{name}"]'
            yield Choice(group, name, path)

    def model_of(self, node: Node, depth: int = 0) -> Model | None:
        """The model whose records a node works on, as far as that is known before a run."""
        if not self._models or depth > _MAX_DEPTH:
            return None
        if key := fixed_text(node.config, "model") or fixed_text(node.config, "key"):
            with suppress(DomainError):
                return catalog.model_by_key(key)
        if parts := split_record_id(fixed_text(node.config, "id")):
            return catalog.model_by_id(parts[0])
        path = lone_path(node.config.get("id") or node.config.get("items"))
        return self._model_at(node, path, depth + 1) if path else None

    def _model_at(self, node: Node, path: Path, depth: int = 0) -> Model | None:
        """The model of the records that a path leads into. Through a relation, that is its target."""
        plan, source = self._plan, None
        if path.keys[0] == "item" and (loops := plan.loops_around(node.id)):
            source = plan.nodes[loops[0]]
        elif path.keys[0] == "trigger":
            source = next(iter(plan.triggers), None)
        elif path.keys[0] == "steps" and len(path.keys) > 1:
            source = plan.nodes.get(path.keys[1])
        model = self.model_of(source, depth + 1) if source else None
        if model and path.keys[-2:-1] == ("data",):
            field = next((one for one in model.fields if one.key == path.keys[-1]), None)
            return catalog.model_by_id(field.options.get("target", 0)) if field else None
        return model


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
    if field.type.name == "user":
        return schema | _people()
    if hides_choices(actor, field):
        return schema
    sent = field.type.json_schema(field)
    listed = ["true", "false"] if sent.get("type") == "boolean" else field.options.get("choices")
    return schema | {"enum": listed} if listed else schema


def _record_choices(
    group: str, root: str, model: Model | None, *, always: bool = False
) -> Iterator[Choice]:
    if model or always:
        for key, label in (("id", "Record id"), ("title", "Record title"), ("url", "Link to it")):
            yield Choice(group, label, f"{root}.{key}")
    for field in model.fields if model else ():
        yield Choice(
            group, field.label + " (personal)" * field.personal, f"{root}.data.{field.key}"
        )
