"""Which steps share a transaction, so that no update is lost, and which writes cannot."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.language.references import Path, every_reference, lone_path, texts_in
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import NodeType
from myapp.automations.schemas import Node

FIND = "monark_list_records"


class Spans:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._kinds = {
            node.id: node_types().get(node.type) or NodeType() for node in plan.nodes.values()
        }
        self._writes = [one for one, kind in self._kinds.items() if kind.writes]
        self.slow = {one for one, kind in self._kinds.items() if kind.slow}
        # No transaction lasts across one of these.
        self._gaps = {
            one
            for one, kind in self._kinds.items()
            if kind.sleeps or (kind.slow and not kind.can_hold)
        }

    @cached_property
    def held(self) -> frozenset[str]:
        """The reads that a write follows with no gap. A loop checks its Find's records one by one."""
        return frozenset(
            read
            for write in self._writes
            for read in self.plan.upstream[write]
            if self._kinds[read].can_hold
            and not self._gap_between(read, write)
            and read not in map(self.rechecked.get, self.plan.loops_around(write))
        )

    @cached_property
    def rechecked(self) -> dict[str, str]:
        """For each loop that writes, the Find whose records it goes through."""
        finds = {}
        for loop, body in self.plan.bodies.items():
            match lone_path(self.plan.nodes[loop].config.get("items")):
                case Path(("steps", find, "items") | ("steps", find, "output", "items")):
                    is_find = find in self.plan.nodes and self.plan.nodes[find].type == FIND
                    if is_find and not body.isdisjoint(self._writes):
                        finds[loop] = find
        return finds

    @cached_property
    def unbroken(self) -> frozenset[str]:
        """Loops that stay in one transaction, since a value that was read before is written back."""
        return frozenset(
            loop
            for write, _, read in self._written_back()
            for loop in self.plan.bodies
            if read in self.held
            and read in self.plan.upstream[loop]
            and loop in self.plan.upstream[write]
        )

    def stale_writes(self) -> Iterator[tuple[str, str]]:
        """The node and the place of each value that is written back after it may have changed."""
        for write, place, read in self._written_back():
            kind = self._kinds[read]
            is_current = kind.can_hold or kind.writes or read in self.rechecked
            if not is_current or self._gap_between(read, write):
                yield write, place

    def _gap_between(self, read: str, write: str) -> bool:
        plan = self.plan
        since = plan.upstream[write] - plan.upstream[read] - {read}
        finished = [
            loop for loop in since if loop in plan.bodies and write not in plan.bodies[loop]
        ]
        return not self._gaps.isdisjoint(since.union(*(plan.bodies[loop] for loop in finished)))

    def _written_back(self) -> Iterator[tuple[str, str, str]]:
        """Each write of a field from an earlier value of that field, with the step that read it."""
        for write in self._writes:
            node = self.plan.nodes[write]
            for place, text in texts_in(node.config):
                *holders, key = place.split(".")
                changes = "id" in node.config or holders[:1] == ["update"]
                if changes and holders[-1:] == ["data"]:
                    yield from ((write, place, read) for read in self._reads_of(node, text, key))

    def _reads_of(self, node: Node, text: str, key: str) -> Iterator[str]:
        for keys in (path.keys for one in every_reference(text) for path in one.paths):
            source = self.plan.source_of(node, keys)
            if source and source.type == "set" and source.id in self.plan.upstream[node.id]:
                is_in_order = source.id not in self.plan.upstream[source.id]
                for place, inner in texts_in(source.config) if is_in_order else ():
                    if place == f"values.{keys[-1]}":
                        yield from self._reads_of(source, inner, key)
            # A value beyond a relation is read by the step that names it.
            elif source and keys[-2:] == ("data", key) and keys.count("data") == 1:
                is_outside = source.type in ("trigger.webhook", "trigger.manual", "http")
                yield from [source.id] * (not is_outside and "before" not in keys)


@lru_cache(maxsize=1024)
def saved_spans(graph_id: str) -> Spans:
    return Spans(saved_plan(graph_id))
