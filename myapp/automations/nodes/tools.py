"""Every data and wiki tool is a node, with its arguments as config."""

from datetime import datetime
from typing import Any

from myapp.automations.language.filling import Filler
from myapp.automations.language.reader import as_moment, from_unix
from myapp.automations.language.references import is_template, parse, texts_in
from myapp.automations.language.values import as_text, is_number
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, fixed_text
from myapp.automations.nodes.linked import fields_read, hold_linked, traces_behind, traces_of_totals
from myapp.automations.schemas import MAX_LOOP_ITEMS
from myapp.core import tools
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, NotFound, TooLarge
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.access import access_model, access_to, find_model
from myapp.data.permissions import READ_SCHEMA
from myapp.data.schemas import AggregateRecords, Selection

GROUPS = {"data": ("Data", "table"), "wiki": ("Wiki", "journal-text")}
# A graph with one of these may use a model or a field that does not exist yet.
SCHEMA_TOOLS = frozenset({"monark_create_model", "monark_add_field"})


def model_faults(actor: Actor, path: str, key: str) -> Faults:
    """Those who may not read the schema learn nothing."""
    try:
        if actor.can(READ_SCHEMA):
            find_model(actor, key)
    except NotFound as error:
        yield path, error.message


def too_many(total: int | None) -> TooLarge:
    count = f"{total:,}" if total else f"More than {MAX_LOOP_ITEMS:,}"
    return TooLarge(
        f"{count} match, and a step gets at most {MAX_LOOP_ITEMS:,}. Narrow it, or give a limit."
    )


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
        self.slow = self.can_hold = not tool.writes
        self.writes = tool.writes
        self.names_model = tool.area == "data" and tool.name != "monark_create_model"

    def fill(self, call: Call) -> dict[str, Any]:
        filled, written = super().fill(call), call.template
        if is_template(written.get("where")):
            filled["where"] = _expression(call.filler, written["where"])
        if isinstance(written.get("set"), dict):
            filled["set"] = {
                key: _expression(call.filler, text) if is_template(text) else text
                for key, text in written["set"].items()
            }
        if self.names_model and isinstance(written.get("data"), dict):
            for key, text in written["data"].items():
                if is_template(text):
                    filled["data"][key] = _fitted(call, filled, key)
        return filled

    def run(self, call: Call, config: Any) -> Any:
        """With no limit named, it reads every page."""
        self.hold(call, config)
        result = self.invoke(call, config)
        while result.get("nextCursor") and "items" in result and not config.sent("limit"):
            if len(result["items"]) >= MAX_LOOP_ITEMS:
                raise too_many(result.get("total"))
            page = self.invoke(call, config.model_copy(update={"cursor": result["nextCursor"]}))
            result = page | {"items": result["items"] + page["items"]}
        return result

    def hold(self, call: Call, config: Any) -> None:
        """No record may come to match either, so the model's writers wait, as all do on SQLite."""
        if call.holding and self.names_model and (key := getattr(config, "key", None)):
            model = catalog.locked(find_model(call.actor, key), for_schema_change=True)
            if isinstance(config, Selection):
                access = access_to(call.actor, model)
                hold_linked(access, fields_read(access, config))

    def remark(self, output: Any) -> str | None:
        return "left out some matches because of its limit" if output.get("nextCursor") else None

    def invoke(self, call: Call, config: Any) -> Any:
        actor = tools.with_change_id(call.actor, self.tool)
        result = (tools.run if call.dry else tools.invoke)(actor, self.tool, config)
        output = codec.loads(codec.dumps(tools.answer(actor, self.tool, result)))
        reader = call.filler.reader
        if isinstance(config, AggregateRecords):
            reader.traces += traces_of_totals(access_model(actor, config.key, "read"), config)
        reader.traces += traces_behind(reader, output)
        return output

    def faults(self, actor: Actor, config: Config) -> Faults:
        if self.names_model and (key := fixed_text(config, "key")):
            yield from model_faults(actor, "key", key)

    def summary(self, config: Config) -> str:
        if "key" in config:
            return f"in {as_text(config['key'])}"
        if isinstance(data := config.get("data"), dict) and data:
            return f"sets {', '.join(data)}"
        return next((text for _, text in texts_in(dict(config))), "")


def _expression(filler: Filler, template: str) -> str:
    """A reference stands for a value, so a run's data is never read as part of the expression."""
    text = ""
    for part in parse(template):
        if isinstance(part, str):
            text += part
            continue
        value = filler.fill(str(part))
        quoted = as_text(value).replace("'", "''")
        if text.count("'") % 2:
            text += quoted
        elif isinstance(value, list | dict):
            raise Invalid("A reference in an expression must give one value, not a list.")
        elif value is None or isinstance(value, bool) or is_number(value):
            text += f"({as_text(value) or 'null'})"
        else:
            text += f"'{quoted}'"
    return text


def _fitted(call: Call, filled: dict[str, Any], key: str) -> Any:
    """A time for a date field is its day on the run's clock. Unix seconds are a time."""
    value = filled["data"][key]
    if not isinstance(moment := as_moment(value) or from_unix(value), datetime):
        return value
    if isinstance(filled.get("key"), str):
        model = find_model(call.actor, filled["key"])
    elif (found := call.filler.reader.model_of({"id": as_text(filled.get("id"))})) is None:
        return value
    else:
        model = found
    if (field := model.find_field(key)) is None or not field.type.periods:
        return value
    return (call.actor.formats.local(moment).date() if field.type.is_day else moment).isoformat()
