"""What follows from a graph's edges. The graph may be faulty: the editor draws those too."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from myapp.automations.models import SavedGraph
from myapp.automations.schemas import Edge, Graph, Node
from myapp.core.db import db


class Plan:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: Mapping[str, Node] = {node.id: node for node in graph.nodes}
        self.edges = [e for e in graph.edges if e.source in self.nodes and e.target in self.nodes]
        self.leaving: dict[str, list[Edge]] = {node_id: [] for node_id in self.nodes}
        self.arriving: dict[str, list[Edge]] = {node_id: [] for node_id in self.nodes}
        for edge in self.edges:
            self.leaving[edge.source].append(edge)
            self.arriving[edge.target].append(edge)

    @cached_property
    def triggers(self) -> list[Node]:
        return [node for node in self.graph.nodes if node.type.startswith("trigger.")]

    def targets(self, node_id: str, handle: str) -> list[str]:
        return [edge.target for edge in self.leaving[node_id] if edge.handle == handle]

    def access(self, starts: Sequence[str]) -> set[str]:
        """These nodes, and all that edges lead to from them."""
        found, queue = set(starts), list(starts)
        while queue:
            fresh = {edge.target for edge in self.leaving[queue.pop()]} - found
            found |= fresh
            queue += fresh
        return found

    @cached_property
    def upstream(self) -> Mapping[str, set[str]]:
        """For each node, those from which edges lead to it. In a cycle, that includes itself."""
        above: dict[str, set[str]] = {node_id: set() for node_id in self.nodes}
        for node_id, edges in self.leaving.items():
            for below in self.access([edge.target for edge in edges]):
                above[below].add(node_id)
        return above

    @cached_property
    def bodies(self) -> Mapping[str, set[str]]:
        """For each loop, the nodes that it repeats."""
        loops = (node.id for node in self.nodes.values() if node.type == "for_each")
        return {loop: self.access(self.targets(loop, "each")) for loop in loops}

    def loops_around(self, node_id: str) -> list[str]:
        """Innermost first."""
        around = (loop for loop, body in self.bodies.items() if node_id in body)
        return sorted(around, key=lambda loop: len(self.bodies[loop]))

    def source_of(self, node: Node, keys: Sequence[str]) -> Node | None:
        """The node whose output, or whose item, a path in this node reads."""
        if keys[0] == "item" and (loops := self.loops_around(node.id)):
            return self.nodes[loops[0]]
        if keys[0] == "trigger":
            return next(iter(self.triggers), None)
        if keys[0] == "steps" and len(keys) > 1:
            return self.nodes.get(keys[1])
        return None

    @cached_property
    def in_order(self) -> list[Node]:
        """Each node after all that are upstream of it, and the trigger first."""
        return sorted(
            self.nodes.values(),
            key=lambda node: (node not in self.triggers, len(self.upstream[node.id] | {node.id})),
        )


# The list of automations checks every one that is on.
@lru_cache(maxsize=1024)
def saved_plan(graph_id: str) -> Plan:
    """A saved graph never changes, and its id is never used again."""
    return Plan(Graph.model_validate(db.session.get_one(SavedGraph, graph_id).graph))
