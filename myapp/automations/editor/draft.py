"""The unsaved graph, and the changes that the editor's buttons make to it."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from myapp.automations.editor.form_schema import form_schema
from myapp.automations.graph.plan import Plan
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import NodeType
from myapp.automations.schemas import MAX_EDGES, MAX_NODES, Edge, Graph, Node
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.web.schema_form import Widget, widget_for


@dataclass
class Draft:
    graph: Graph
    # The id of the node whose form is open. With none, the automation's own settings are.
    selected: str = ""
    # The trigger as it was under each type that it has been switched away from.
    set_aside: list[Node] = field(default_factory=list)

    @classmethod
    def blank(cls) -> "Draft":
        kind = node_types()["trigger.event"]
        trigger = Node(id="start", type=kind.name, config=dict(kind.starts_with))
        return cls(Graph(nodes=[trigger]), trigger.id)

    @property
    def node(self) -> Node | None:
        return next((node for node in self.graph.nodes if node.id == self.selected), None)

    def config_form(self, actor: Actor, node: Node) -> Widget:
        schema = form_schema(actor, Plan(self.graph), node)
        return widget_for(schema, node.config, required=True)

    def take_form(self, actor: Actor, form: Mapping[str, str], removed_row: str) -> None:
        """Apply what was typed for the selected node."""
        if (node := self.node) is None or "label" not in form:
            return
        node.config = self.config_form(actor, node).read(form, removed_row)
        node.label = form["label"].strip()[:200]
        kind = node_types().get(form.get("type", ""))
        if kind and kind.is_trigger and kind.name != node.type:
            earlier = {one.type: one for one in [*self.set_aside, node.model_copy()]}
            back = earlier.pop(kind.name, None)
            node.type, node.config = kind.name, back.config if back else _starting_config(kind)
            self.set_aside = list(earlier.values())

    def add(self, handle: str, type_name: str) -> None:
        """Put a new step right after the selected one. What followed there now follows it."""
        if (kind := node_types().get(type_name)) is None:
            raise Invalid(f"There is no step type {quoted(type_name)}.")
        if len(self.graph.nodes) >= MAX_NODES:
            raise TooLarge(f"A graph may have at most {MAX_NODES} nodes.")
        stem, taken = re.sub(r"^monark_", "", kind.name), {node.id for node in self.graph.nodes}
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        new_id = next(name for name in names if name not in taken)
        self.graph.nodes.append(Node(id=new_id, type=kind.name, config=_starting_config(kind)))
        for edge in self.graph.edges:
            if (edge.source, edge.handle) == (self.selected, handle):
                edge.source, edge.handle = (
                    new_id,
                    "done" if "done" in kind.handles else kind.handles[0],
                )
        self.connect(handle, new_id)
        self.selected = new_id

    def connect(self, handle: str, target: str) -> None:
        if len(self.graph.edges) >= MAX_EDGES:
            raise TooLarge(f"A graph may have at most {MAX_EDGES} edges.")
        self.disconnect(handle, target)
        self.graph.edges.append(Edge(source=self.selected, target=target, handle=handle))

    def disconnect(self, handle: str, target: str) -> None:
        gone = (self.selected, handle, target)
        self.graph.edges = [e for e in self.graph.edges if (e.source, e.handle, e.target) != gone]

    def remove(self) -> None:
        """Take the selected step out. Where one path led through it, the path is joined up."""
        gone, edges = self.selected, self.graph.edges
        arriving = [edge for edge in edges if edge.target == gone]
        onward = [edge for edge in edges if edge.source == gone and edge.handle != "error"]
        self.graph.nodes = [node for node in self.graph.nodes if node.id != gone]
        self.graph.edges = [edge for edge in edges if gone not in (edge.source, edge.target)]
        for before in arriving:
            self.selected = before.source
            for after in onward if len({edge.handle for edge in onward}) == 1 else ():
                self.connect(before.handle, after.target)


def _starting_config(kind: NodeType) -> dict[str, Any]:
    return deepcopy(dict(kind.starts_with))
