"""The node types: our own, and one for each data and wiki tool."""

from collections.abc import Mapping
from functools import lru_cache

from myapp.analysis.operations import querying
from myapp.automations.nodes import http, logic, messages, triggers
from myapp.automations.nodes.base import NodeType
from myapp.automations.nodes.query import QueryNode
from myapp.automations.nodes.tools import GROUPS, ToolNode
from myapp.core.registry import Registry, registry

_BUILT_IN = (
    triggers.OnEvent(),
    triggers.Schedule(),
    triggers.Webhook(),
    triggers.Manual(),
    logic.Condition(),
    logic.ForEach(),
    logic.Delay(),
    logic.SetValues(),
    messages.Notify(),
    messages.Email(),
    http.Http(),
    messages.AskModel(),
)


def node_types() -> Mapping[str, NodeType]:
    return _node_types(registry())


@lru_cache(maxsize=8)
def _node_types(declared: Registry) -> Mapping[str, NodeType]:
    offered = [tool for tool in declared.tools.values() if tool.area in GROUPS]
    tools = [(QueryNode if tool is querying.query else ToolNode)(tool) for tool in offered]
    tools.sort(key=lambda kind: (kind.group, not kind.tool.writes))
    return {kind.name: kind for kind in (*_BUILT_IN, *tools)}
