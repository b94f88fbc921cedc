"""The node types: our own, and one for each data and wiki tool."""

from collections.abc import Mapping
from functools import lru_cache

from myapp.analysis.operations import querying
from myapp.automations.nodes import (
    approval,
    asking,
    http,
    logic,
    mail,
    messages,
    record_triggers,
    triggers,
    webhook,
)
from myapp.automations.nodes.base import NodeType
from myapp.automations.nodes.finding import FindNode, GetNode
from myapp.automations.nodes.query import QueryNode
from myapp.automations.nodes.tools import GROUPS, ToolNode
from myapp.core.registry import Registry, registry
from myapp.data.operations import reads

_BUILT_IN = (
    triggers.OnEvent(),
    record_triggers.OnMatch(),
    record_triggers.OnDate(),
    record_triggers.OnButton(),
    triggers.Schedule(),
    webhook.Webhook(),
    triggers.Manual(),
    logic.Condition(),
    logic.ForEach(),
    logic.Delay(),
    logic.SetValues(),
    messages.Notify(),
    mail.Email(),
    approval.Approval(),
    http.Http(),
    webhook.Reply(),
    asking.AskModel(),
)
_OWN_NODES: Mapping[str, type[ToolNode]] = {
    querying.query.name: QueryNode,
    reads.list_records.name: FindNode,
    reads.get_record.name: GetNode,
}


def node_types() -> Mapping[str, NodeType]:
    return _node_types(registry())


@lru_cache(maxsize=8)
def _node_types(declared: Registry) -> Mapping[str, NodeType]:
    offered = [tool for tool in declared.tools.values() if tool.area in GROUPS]
    tools = [_OWN_NODES.get(tool.name, ToolNode)(tool) for tool in offered]
    tools.sort(key=lambda kind: (kind.group, not kind.tool.writes))
    return {kind.name: kind for kind in (*_BUILT_IN, *tools)}
