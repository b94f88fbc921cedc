"""Every data and wiki tool is a node, with its arguments as config."""

from collections.abc import Iterable
from typing import Any

from myapp.automations.nodes.base import Call, Config, Faults, NodeType, fixed_text
from myapp.automations.references import texts_in
from myapp.automations.values import as_text
from myapp.core import tools
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, NotFound
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.data.access import find_model
from myapp.data.permissions import READ_SCHEMA

GROUPS = {"data": ("Data", "table"), "wiki": ("Wiki", "journal-text")}
# A graph with one of these may use a model or a field that does not exist yet.
SCHEMA_TOOLS = frozenset({"monark_create_model", "monark_add_field"})


def model_faults(actor: Actor, path: str, key: str, fields: Iterable[tuple[str, str]]) -> Faults:
    """An unknown model, or unknown fields of it. Those who may not read the schema learn nothing."""
    if not actor.can(READ_SCHEMA):
        return
    try:
        model = find_model(actor, key)
    except NotFound as error:
        yield path, error.message
        return
    for place, name in fields:
        try:
            model.field(name, place)
        except Invalid as error:
            yield from error.fields.items()


class ToolNode(NodeType):
    def __init__(self, tool: AnyTool) -> None:
        self.tool = tool
        self.name, self.label, self.description = tool.name, tool.label, tool.description
        self.group, self.icon = GROUPS[tool.area]
        self.config = tool.input
        self.outputs = [
            field.alias or name
            for name, field in tool.output.model_fields.items()
            if name not in ("notice", "change_id")
        ] + ["changeId"] * tool.writes
        # A search or a sum over a large model must not keep writers waiting.
        self.slow = not tool.writes
        self.names_model = tool.area == "data" and tool.name != "monark_create_model"

    def run(self, call: Call, config: Any) -> Any:
        actor = tools.with_change_id(call.actor, self.tool)
        result = (tools.run if call.dry else tools.invoke)(actor, self.tool, config)
        return codec.loads(codec.dumps(tools.answer(actor, self.tool, result)))

    def faults(self, actor: Actor, config: Config) -> Faults:
        if self.names_model and (key := fixed_text(config, "key")):
            parts = [part for part in ("data", "set") if isinstance(config.get(part), dict)]
            fields = [(f"{part}.{name}", name) for part in parts for name in config[part]]
            yield from model_faults(actor, "key", key, fields)

    def summary(self, config: Config) -> str:
        if "key" in config:
            return f"in {as_text(config['key'])}"
        if isinstance(data := config.get("data"), dict) and data:
            return f"sets {', '.join(data)}"
        return next((text for _, text in texts_in(dict(config))), "")
