"""What the reference picker offers: all that a node can refer to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from myapp.analysis.sql_text.tokens import selected_names
from myapp.automations.graph.outline import title_of
from myapp.automations.graph.plan import Plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.language.references import Path, lone_path
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import as_list
from myapp.automations.nodes.query import QueryNode
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.schemas import Node
from myapp.automations.secrets import origins_by_name
from myapp.core.actor import Actor
from myapp.data.catalog import Model
from myapp.data.schemas import Record


@dataclass(frozen=True)
class Choice:
    """One entry of the reference picker."""

    group: str
    label: str
    reference: str


def choices_for(actor: Actor, plan: Plan, node: Node) -> list[Choice]:
    models = RecordModels(actor, plan)
    found: list[Choice] = []
    for loop in plan.loops_around(node.id)[:1]:
        found += [
            Choice("This item", "The item", "item"),
            Choice("This item", "Its position, from 0", "index"),
        ]
        found += _record_choices("This item", "item", models.of(plan.nodes[loop]))
        found += _linked_choices(models, "item", models.of(plan.nodes[loop]))
        match lone_path(plan.nodes[loop].config.get("items")):
            case Path(("steps", source, "rows")) if source in plan.nodes:
                found += _column_choices("This item", "item", plan.nodes[source])
    for step in plan.in_order:
        if step.id in plan.upstream[node.id] - {node.id}:
            found += _outputs(plan, step, models)
    found += [
        Choice("Time", "Today", "today"),
        Choice("Time", "In a week", "today | add_days: 7"),
        Choice("Time", "Now", "now"),
    ]
    if node.type == "http":
        found += [Choice("Secrets", name, f"secrets.{name}") for name in origins_by_name()]
    return found


def _outputs(plan: Plan, step: Node, models: RecordModels) -> Iterator[Choice]:
    model = models.of(step)
    if (kind := node_types().get(step.type)) is None:
        return
    root = "trigger" if kind.is_trigger else f"steps.{step.id}"
    group = "Trigger" if kind.is_trigger else f"{title_of(step)} ({step.id})"
    names = kind.outputs_of(step.config)
    if kind.is_trigger and kind.is_about_records(step.config):
        yield from _record_choices(group, "trigger.record", model, always=True)
        yield from _linked_choices(models, "trigger.record", model)
        if "record.updated" in (step.config.get("event"), *as_list(step.config.get("events"))):
            yield from _record_choices("Before the change", "trigger.before", model)
    elif step.type == "set" and isinstance(step.config.get("values"), dict):
        names = list(step.config["values"])
    elif isinstance(kind, ToolNode) and issubclass(kind.tool.output, Record):
        names = []
        yield from _record_choices(group, root, model, always=True)
    elif step.type == "trigger.manual":
        yield Choice(group, "The payload; add .name for one value", "trigger")
    yield from _column_choices(group, f"{root}.first", step)
    if plan.targets(step.id, "error"):
        names.append("error")
    for name in names:
        is_plain = re.fullmatch(r"[\w.-]+" if kind.is_trigger else r"[\w-]+", name)
        path = f"{root}.{name}" if is_plain else f'{root}["{name}"]'
        yield Choice(group, name, path)
        if name in ("items", "rows"):
            yield Choice(group, f"{name} as a table", f"{path} | table")


def _linked_choices(models: RecordModels, root: str, model: Model | None) -> Iterator[Choice]:
    for field in model.fields if model else ():
        if not field.multiple and (target := models.target_of(field)):
            yield from _record_choices(f"Its {field.label}", f"{root}.data.{field.key}", target)


def _column_choices(group: str, root: str, step: Node) -> Iterator[Choice]:
    if isinstance(node_types().get(step.type), QueryNode):
        for name in selected_names(str(step.config.get("sql", ""))):
            yield Choice(group, f"Column {name}", f"{root}.{name}")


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
