"""The automations that name a field, for whoever is about to rename it or one of its choices.

A graph can compute a name, and a waiting run holds the old one, so a rename cannot be carried into
automations. This errs towards listing one too many.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from myapp.automations import catalog
from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.models import automation_path
from myapp.automations.nodes import node_types
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.nodes.triggers import is_record_event
from myapp.automations.permissions import VIEW
from myapp.automations.references import texts_in
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.data.catalog import Model
from myapp.data.names import field_key
from myapp.data.types.base import Field


@dataclass(frozen=True)
class Dependent:
    automation: Link
    # Those of the field's choices that it names.
    choices: list[str]


def automations_naming(actor: Actor, model: Model, field: Field) -> list[Dependent]:
    found = []
    for known in catalog.known().values():
        plan = saved_plan(known.graph_id)
        configs = [node.config for node in plan.graph.nodes]
        if _names(configs, field) and _may_reach(actor, plan, model):
            link = Link("An automation that you may not open")
            if actor.can(VIEW):
                link = Link(known.name, automation_path(known.id))
            words = "\n".join(text for _, text in texts_in(configs))
            listed = field.options.get("choices", ())
            found.append(Dependent(link, [one for one in listed if _has_phrase(words, one)]))
    return found


def _names(value: object, field: Field) -> bool:
    """As a key of `data`, in a reference, or in a list such as `-amount,due:month`."""
    if isinstance(value, str):
        in_list = (field_key(part.partition(":")[0]) for part in value.split(","))
        in_reference = re.search(rf"\bdata\W{{1,2}}{re.escape(field.key)}\b", value)
        return bool(in_reference) or field.key in in_list
    if isinstance(value, dict):
        data = value.get("data")
        value = [*value.values(), *(data if isinstance(data, dict) else ())]
    return isinstance(value, list) and any(_names(item, field) for item in value)


def _may_reach(actor: Actor, plan: Plan, model: Model) -> bool:
    models = RecordModels(actor, plan)
    return any(models.of(node) in (model, None) for node in _on_records(plan))


def _on_records(plan: Plan) -> Iterator[Node]:
    for node in plan.graph.nodes:
        kind = node_types().get(node.type)
        is_data_step = isinstance(kind, ToolNode) and kind.names_model
        if is_data_step or is_record_event(node.config.get("event")):
            yield node


def _has_phrase(text: str, phrase: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE))
