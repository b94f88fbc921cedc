"""What a graph can be made of."""

from myapp.automations.area import automations
from myapp.automations.language.filters import FILTERS
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import NodeType
from myapp.automations.permissions import VIEW
from myapp.automations.schemas import ConfigField, EventInfo, NodeTypeInfo, NodeTypes
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.registry import registry
from myapp.core.schemas import Items, NoArguments

GUIDE = (
    "A graph has exactly one trigger node, and no cycles. An edge leaves by one of its source's "
    "handles; with an error edge, a failure goes on there, as {{ steps.<id>.error }}. Config text "
    "takes {{ trigger.record.data.amount }}, {{ steps.<id>.<output> }} of a step upstream, "
    "{{ item }} and {{ index }} in a loop, {{ now }}, {{ today }}, and in http steps "
    "{{ secrets.NAME }}. A lone reference keeps its type. One that does not resolve fails the step, "
    'unless it is written {{ trigger.x | default: "none" }}. '
    f"Filters: {', '.join(FILTERS)}. There are no {{% tags %}}. A record's values are under data. "
    "A reference goes on through a relation or a person: {{ trigger.record.data.company.data.city }}. "
    "Database steps that follow one another lose no update; after a wait or a request, use set. "
    "Personal fields are left out until a person ticks that permission in the editor."
)


@automations.tool("automation_list_node_types", label="List the kinds of step")
@requires(VIEW)
def list_node_types(actor: Actor, args: NoArguments) -> NodeTypes:
    """List the node types with their config fields, handles and outputs, and how references work."""
    return NodeTypes(items=[_info(kind) for kind in node_types().values()], guide=GUIDE)


@automations.tool("automation_list_trigger_events", label="List the trigger events")
@requires(VIEW)
def list_trigger_events(actor: Actor, args: NoArguments) -> Items[EventInfo]:
    """List the events that trigger.event can fire on, with the fields of {{ trigger }}."""
    return Items[EventInfo](
        items=[
            EventInfo(event=event.name, label=event.label, payload=dict(event.fields))
            for event in registry().events.values()
        ]
    )


def _info(kind: NodeType) -> NodeTypeInfo:
    fields = [
        ConfigField(
            key=key,
            type=schema["type"],
            required=key in kind.schema.get("required", ()),
            description=schema.get("description"),
            choices=schema.get("enum"),
            default=schema.get("default"),
            fields=list(schema.get("items", schema).get("properties", ())) or None,
        )
        for key, schema in kind.schema["properties"].items()
    ]
    return NodeTypeInfo(
        type=kind.name,
        label=kind.label,
        description=kind.description,
        config=fields,
        handles=list(kind.handles),
        outputs=list(kind.outputs),
    )
