"""Which steps share a transaction, so that no update is lost, and which writes cannot."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.graph.write_backs import FIND, WriteBack, write_backs
from myapp.automations.language.references import Path, lone_path
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import NodeType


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
        self._write_backs = list(write_backs(plan))

    @cached_property
    def locking(self) -> frozenset[str]:
        """The writes, and the steps that one follows with no gap. They lock what references follow."""
        return frozenset(self._writes).union(read for read, _ in self._joined)

    @cached_property
    def held(self) -> frozenset[str]:
        """The reads that a write follows with no gap. A loop checks its Find's records one by one."""
        return frozenset(
            read
            for read, write in self._joined
            if self._kinds[read].can_hold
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
        """Loops that had better be one transaction, since a value from before is written back."""
        return frozenset(
            loop
            for back in self._write_backs
            if self._is_held(back.read)
            for loop in self._since(back.read, back.write) & self.plan.bodies.keys()
        )

    @cached_property
    def refreshed(self) -> Mapping[str, list[WriteBack]]:
        """By write, the values that it reads again if there has been a commit since they were read."""
        found: dict[str, list[WriteBack]] = {}
        for back in filter(self._can_refresh, self._write_backs):
            found.setdefault(back.write, []).append(back)
        return found

    def stale_writes(self) -> Iterator[WriteBack]:
        """Each value that is written back after it may have changed."""
        for back in self._write_backs:
            since = self._since(back.read, back.write)
            if self._can_refresh(back) and since.isdisjoint(back.rivals):
                continue
            is_current = self._is_held(back.read) or self._kinds[back.read].writes
            if not (is_current and since.isdisjoint(self._gaps.union(self.plan.bodies))):
                yield back

    @cached_property
    def _joined(self) -> list[tuple[str, str]]:
        """Each step and write that follows it with no gap."""
        return [
            (read, write)
            for write in self._writes
            for read in self.plan.upstream[write]
            if self._gaps.isdisjoint(self._since(read, write))
        ]

    def _is_held(self, read: str) -> bool:
        return read in self.held or read in self.rechecked

    def _can_refresh(self, back: WriteBack) -> bool:
        """Not where the run's own loop writes the field, which would then count twice."""
        since = self._since(back.read, back.write)
        repeated = (self.plan.bodies.get(one, set()) for one in since)
        return (
            back.is_field
            and self._gaps.isdisjoint(since)
            and all(body.isdisjoint({back.write, *back.rivals}) for body in repeated)
        )

    def _since(self, read: str, write: str) -> set[str]:
        """The steps that may be taken between two, with those of any loop that ends between them."""
        plan = self.plan
        since = plan.upstream[write] - plan.upstream[read] - {read}
        bodies = (plan.bodies[loop] for loop in since if loop in plan.bodies)
        return since.union(*(body for body in bodies if write not in body))


@lru_cache(maxsize=1024)
def saved_spans(graph_id: str) -> Spans:
    return Spans(saved_plan(graph_id))
