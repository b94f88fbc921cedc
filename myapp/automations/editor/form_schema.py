"""A node's schema as the editor's form needs it, with titles and with choices to pick from."""

from copy import deepcopy

from myapp.accounts.schemas import time_zones
from myapp.automations.engine.senders import SENDERS
from myapp.automations.graph.plan import Plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import fixed_text
from myapp.automations.nodes.record_triggers import RecordTrigger
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.nodes.triggers import ANY_ACTIVITY, is_record_event
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.json_schema import Schema
from myapp.core.registry import registry
from myapp.core.web.schema_form import choosing
from myapp.data.catalog import BUILT_IN_FIELDS
from myapp.data.forms.tool_schema import add_fields, paths_for, people_schema

_SCHEDULES = {
    "*/15 * * * *": "Every 15 minutes",
    "0 * * * *": "Every hour",
    "0 9 * * *": "Every day at 9:00",
    "0 9 * * MON-FRI": "On weekdays at 9:00",
    "0 9 * * MON": "On Mondays at 9:00",
    "0 9 1 * *": "On the first of the month at 9:00",
}
_BODY_HELP = (
    "Sent as JSON. What you type is text; write a number as {{ 5 }}, and yes as {{ true }}."
)
_DELAYS = {"300": "5 minutes", "3600": "An hour", "86400": "A day", "604800": "A week"}


def form_schema(actor: Actor, plan: Plan, node: Node) -> Schema:
    """The node's schema, with choices filled in and a row for each field of its model."""
    kind = node_types().get(node.type)
    if kind is None:
        return {"type": "object", "properties": {}}
    schema, record_models = deepcopy(kind.schema), RecordModels(actor, plan)
    model = record_models.of(node)
    add_fields(actor, schema, model.fields if model else (), paths_for(actor, model, schema))
    fields = schema["properties"]
    names = {key: model.name for key, model in record_models.known.items()}
    models = choosing(names) if names else {}
    if isinstance(kind, ToolNode) and kind.names_model and "key" in fields:
        fields["key"] = {"type": "string", "title": "Model", **models}
        schema["properties"] = {"key": fields["key"], **fields}
    elif node.type == "trigger.event":
        events = {event.name: event.label for event in registry().events.values()}
        fields["event"] = {"type": "string", **choosing(events)}
        fields["events"] = {"type": "array", "title": "Or", "items": dict(fields["event"])}
        fields["model"] = {"type": "string", "default": "Any", **models}
        event = registry().events.get(fixed_text(node.config, "event"))
        applies = {
            "model": event and is_record_event(event.name),
            "action": event and event.name == ANY_ACTIVITY,
            "changed": event and "changed" in event.fields,
        }
        schema["properties"] = {name: fields[name] for name in fields if applies.get(name, True)}
    elif isinstance(kind, RecordTrigger):
        fields["model"] = {"type": "string", **models}
        if model and "field" in fields:
            dates = (one for one in (*model.fields, *BUILT_IN_FIELDS) if one.type.periods)
            labels = {one.key: one.label for one in dates}
            fields["field"] = {"type": "string", "title": "Date", **choosing(labels)}
    elif node.type == "trigger.webhook":
        senders = {key: sender.name for key, sender in SENDERS.items()}
        fields["signature"] |= {"title": "Signed by", "default": "Nobody", **choosing(senders)}
    elif node.type == "trigger.schedule":
        fields["cron"] |= {"title": "When", "format": "open", **choosing(_SCHEDULES)}
        fields["timezone"] |= {"title": "Time zone", "enum": time_zones()}
    elif node.type == "delay":
        fields["seconds"] |= {"format": "open", **choosing(_DELAYS)}
    elif node.type in ("notify", "approval"):
        fields["to"]["items"] |= people_schema()
    elif node.type == "for_each":
        fields["items"] = {"description": fields["items"]["description"]}
    elif node.type == "set":  # What is typed as a number is one.
        fields["values"]["additionalProperties"] = {}
    elif node.type in ("http", "reply"):  # The other side may need a postal code as text.
        fields["body"] |= {"additionalProperties": {"type": "string"}, "description": _BODY_HELP}
    elif node.type == "email":
        fields["to"]["items"] |= people_schema()
        fields["rows"] = {"title": "Attach", "description": fields["rows"]["description"]}
    return schema
