"""Every problem of a graph at once, by node, in words that say what to do."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from myapp.automations.graph.plan import Plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.graph.schema_faults import SchemaCheck
from myapp.automations.graph.spans import Spans
from myapp.automations.language.references import (
    Path,
    Reference,
    is_template,
    references_in,
    texts_in,
)
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import Faults, NodeType
from myapp.automations.nodes.http import fixed_origin
from myapp.automations.nodes.tools import SCHEMA_TOOLS, ToolNode
from myapp.automations.nodes.webhook import REPLY, WEBHOOK
from myapp.automations.schemas import Graph, Node
from myapp.automations.secrets import origins_by_name, unknown_secret
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.util import codec
from myapp.data.permissions import PII

MAX_GRAPH_BYTES = 2**20
MAX_PROBLEMS = 500
ROOTS = ("trigger", "steps", "item", "index", "now", "today", "secrets")

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_STALE = (
    "This writes back a value that was read by SQL, or before a wait, a request or a loop, so a "
    "change made meanwhile would be lost. Use set, such as qty - 1, or read the record again first."
)
_TAG = re.compile(r"\{%-?\s*(if|for|unless|assign|set)\b")


@dataclass(frozen=True)
class Problem:
    # Empty for a problem of the whole graph.
    node_id: str
    # Where in the node's config, if that is where it is.
    path: str
    message: str
    # Whether giving the automation personal fields would mend it.
    is_personal: bool = False

    @property
    def place(self) -> str:
        node = f"nodes.{self.node_id}" if self.node_id else "graph"
        return f"{node}.config.{self.path}" if self.path else node


def checked(actor: Actor, graph: Graph, opt_ins: Collection[str], *, stays_off: bool) -> Plan:
    """The graph in its usual spelling, or `Invalid` with all of its problems.

    A tool cannot tick personal fields, so steps that need them may be saved while it `stays_off`.
    """
    plan = Plan(tidied(graph))
    by_place: dict[str, list[str]] = {}
    for problem in problems_of(actor, plan, opt_ins):
        if stays_off and problem.is_personal and plan.nodes[problem.node_id] not in plan.triggers:
            continue
        by_place.setdefault(problem.place, []).append(problem.message)
    if by_place:
        raise Invalid.of({place: " ".join(messages) for place, messages in by_place.items()})
    return plan


def tidied(graph: Graph) -> Graph:
    """Structures sent as text are read now. Read after filling in, data could reshape them."""
    if len(codec.dump_bytes(graph.as_json())) > MAX_GRAPH_BYTES:
        raise TooLarge(f"A graph may be at most {MAX_GRAPH_BYTES // 2**20} MB.")
    nodes = []
    for node in graph.nodes:
        kind = node_types().get(node.type)
        config = _structured(kind.respelled(node.config), kind.schema) if kind else node.config
        nodes.append(node.model_copy(update={"config": config}))
    edges = {(edge.source, edge.handle, edge.target): edge for edge in graph.edges}
    return Graph(nodes=nodes, edges=list(edges.values()))


def _structured(value: Any, schema: dict[str, Any]) -> Any:
    if isinstance(value, str) and schema.get("type") in ("object", "array"):
        with suppress(Invalid):
            if isinstance(parsed := codec.parse(value), dict | list):
                value = parsed
        if isinstance(value, str) and schema.get("items", {}).get("type") == "string":
            return (
                value if is_template(value) else [part.strip() for part in value.split(",") if part]
            )
    if isinstance(value, dict):
        known = schema.get("properties", {})
        return {key: _structured(item, known.get(key, {})) for key, item in value.items()}
    if isinstance(value, list):
        return [_structured(item, schema.get("items", {})) for item in value]
    return value


def cautions_of(plan: Plan) -> list[Problem]:
    """What does not stop a graph from being saved, but may give a wrong result."""
    stale = Spans(plan).stale_writes()
    return list(dict.fromkeys(Problem(one.write, one.place, _STALE) for one in stale))


def problems_of(actor: Actor, plan: Plan, opt_ins: Collection[str]) -> list[Problem]:
    schema = SchemaCheck(actor, RecordModels(actor, plan), sees_personal=PII in opt_ins)
    found = [*_trigger_problems(plan), *_edge_problems(plan), *_order_problems(plan)]
    uses = Counter(node.id for node in plan.graph.nodes)
    for node in plan.graph.nodes:
        if not _ID.fullmatch(node.id):
            found.append(Problem(node.id, "", "An id is 1 to 64 letters, digits, _ and -."))
        if uses[node.id] > 1:
            found.append(Problem(node.id, "", "Several nodes have this id. Give each its own."))
        if kind := node_types().get(node.type):
            found += [Problem(node.id, *fault) for fault in _config_faults(actor, plan, node, kind)]
            if not _follows_schema_step(plan, node):
                found += [Problem(node.id, *fault) for fault in schema.faults(node)]
        else:
            close = get_close_matches(node.type[:100], node_types(), n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            message = f"There is no type {quoted(node.type)}.{hint} Valid: {choices(node_types())}."
            found.append(Problem(node.id, "", message))
    return list(dict.fromkeys(found))[:MAX_PROBLEMS]


def _trigger_problems(plan: Plan) -> Iterator[Problem]:
    if not plan.triggers:
        valid = choices(name for name, kind in node_types().items() if kind.is_trigger)
        yield Problem("", "", f"There is no trigger. Add one node of these types: {valid}.")
    for extra in plan.triggers[1:]:
        message = f"A graph has one trigger, and {plan.triggers[0].id} is one already."
        yield Problem(extra.id, "", message)
    for node in plan.graph.nodes:
        if node.type == REPLY and not any(trigger.type == WEBHOOK for trigger in plan.triggers):
            yield Problem(node.id, "", "Only an automation with a webhook trigger can answer one.")
    for trigger in plan.triggers:
        if plan.arriving[trigger.id]:
            yield Problem(trigger.id, "", "No edge may lead to a trigger.")


def _edge_problems(plan: Plan) -> Iterator[Problem]:
    for edge in plan.graph.edges:
        source = plan.nodes.get(edge.source)
        for end in dict.fromkeys((edge.source, edge.target)):
            if end not in plan.nodes:
                message = (
                    f"The edge from {quoted(edge.source)} to {quoted(edge.target)} dangles: "
                    f"there is no node {quoted(end)}."
                )
                yield Problem(source.id if source else "", "", message)
        kind = source and node_types().get(source.type)
        if kind and edge.handle not in kind.handles:
            message = (
                f"Its edge to {edge.target} has the handle {quoted(edge.handle)}. "
                f"Valid: {choices(kind.handles)}."
            )
            yield Problem(edge.source, "", message)


def _order_problems(plan: Plan) -> Iterator[Problem]:
    reached = plan.access([trigger.id for trigger in plan.triggers])
    cyclic: set[str] = set()
    for node_id, above in plan.upstream.items():
        if node_id in above and node_id not in cyclic:
            ring = [
                other for other in plan.nodes if other in above and node_id in plan.upstream[other]
            ]
            cyclic.update(ring)
            message = (
                f"The edges between {choices(ring)} form a cycle. Remove the one that leads back; "
                "for_each repeats its steps without one."
            )
            yield Problem(node_id, "", message)
        if plan.triggers and node_id not in reached and not plan.arriving[node_id]:
            yield Problem(node_id, "", "Nothing leads to this step. Connect it, or remove it.")
    for edge in plan.edges:
        for loop in plan.loops_around(edge.target):
            enters = (edge.source, edge.handle) == (loop, "each")
            if not (enters or edge.source in plan.bodies[loop] or loop in cyclic):
                message = (
                    f"This step repeats in the loop {loop}, so it cannot also follow "
                    f"{edge.source} ({edge.handle}). What comes after a loop follows only done."
                )
                yield Problem(edge.target, "", message)
                break


def _config_faults(actor: Actor, plan: Plan, node: Node, kind: NodeType) -> Faults:
    texts = dict(texts_in(node.config))
    # What a reference will hold is not known yet, so only its name can be wrong.
    unknown = [f"{path}." for path, text in texts.items() if is_template(text)]
    try:
        kind.config.parse(node.config)
    except Invalid as error:
        for path, message in (error.fields or {"": error.message}).items():
            if message.startswith("There is no such argument") or not f"{path}.".startswith(
                tuple(unknown)
            ):
                yield path, message
    if not (_follows_schema_step(plan, node) and isinstance(kind, ToolNode)):
        yield from kind.faults(actor, node.config)
    for path, text in texts.items():
        if _TAG.search(text):
            yield path, "There are no {% tags %}. Use a condition or for_each node, or a filter."
        try:
            references = references_in(text) if is_template(text) else []
        except Invalid as error:
            yield path, error.message
            continue
        if references and kind.is_trigger:
            yield path, "A trigger's config takes no references."
            continue
        for reference in references:
            for target in reference.paths:
                if fault := _path_fault(plan, node, reference, target):
                    yield path, f"{{{{ {target} }}}}: {fault}"


def _follows_schema_step(plan: Plan, node: Node) -> bool:
    return any(plan.nodes[above].type in SCHEMA_TOOLS for above in plan.upstream[node.id])


def _path_fault(plan: Plan, node: Node, reference: Reference, path: Path) -> str | None:
    root, name = path.keys[0], "".join(path.keys[1:2])
    if root not in ROOTS:
        return f"A reference starts with one of: {choices(ROOTS)}."
    if root == "steps" and name not in plan.upstream[node.id] - {node.id}:
        earlier = (other for other in plan.nodes if other in plan.upstream[node.id] - {node.id})
        return f"{quoted(name)} is not a step upstream of this one. Those are: {choices(earlier)}."
    if root in ("item", "index") and not plan.loops_around(node.id):
        return "This works only in steps that follow the each handle of a for_each."
    if root == "secrets":
        return _secret_fault(node, reference, name)
    return None


def _secret_fault(node: Node, reference: Reference, name: str) -> str | None:
    if node.type != "http":
        return "Only an http step can use a secret."
    if reference.filters:
        return "A secret cannot go through filters."
    known = origins_by_name()
    if name not in known:
        return unknown_secret(name, known)
    if fixed_origin(node.config) not in (None, *known[name]):
        return f"This secret may be sent only to {choices(known[name])}."
    return None
