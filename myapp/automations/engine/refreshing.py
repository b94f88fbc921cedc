"""A value that is written back is read again, where there has been a commit since it was read.

That is so for the trigger's record, after a long loop, and in a retry.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from myapp.automations.graph.outline import title_of
from myapp.automations.graph.plan import Plan
from myapp.automations.graph.write_backs import WriteBack
from myapp.automations.language.filling import Lookup, Unresolved
from myapp.automations.language.reader import Reader, is_record
from myapp.automations.language.values import as_text
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import Call, StepFailed
from myapp.automations.schemas import Node
from myapp.core.errors import Invalid

_TRIGGER = ("trigger",)


class Refreshed:
    """A run's values for one write. `lookup` gives them."""

    def __init__(self, plan: Plan, earlier: Lookup, reader: Reader) -> None:
        self._plan, self._earlier, self._reader = plan, earlier, reader
        self.changed: dict[tuple[str, ...], Any] = {}

    def lookup(self, root: tuple[str, ...]) -> Any:
        root = _TRIGGER if root == ("steps", self._plan.triggers[0].id) else root
        return self.changed[root] if root in self.changed else self._earlier(root)

    def refresh(self, back: WriteBack, call: Call, written: str) -> None:
        """`written` has the ids of records in which this run has changed that field itself."""
        read, record_id = self._plan.nodes[back.read], as_text(call.filler.fill(back.record))
        if read.type == "set":
            is_due = not written
        else:
            is_due = record_id not in written and self._read_again(read, record_id, back.key)
        for node in back.derived if is_due else ():
            with suppress(Unresolved):  # It is on a branch that the run did not take.
                self._work_out_again(node, call)

    def _read_again(self, read: Node, record_id: str, key: str) -> bool:
        """Whether the value has changed."""
        root: tuple[str, ...] = ("item",) if read.type == "for_each" else ("steps", read.id)
        root = _TRIGGER if read in self._plan.triggers else root

        def current(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(current, value))
            if not is_record(value):
                parts = [one for one in ("record", "items") if one in value]
                return value | {part: current(value[part]) for part in parts}
            if value["id"] != record_id or key not in value["data"]:
                return value
            now = self._reader.record(record_id)["data"].get(key, value["data"][key])
            return value | {"data": value["data"] | {key: now}}

        with suppress(Invalid, TypeError):  # The write itself says what is missing.
            if (after := current(before := self.lookup(root))) != before:
                self.changed[root] = after
                return True
        return False

    def _work_out_again(self, node: Node, write: Call) -> None:
        kind, root = node_types()[node.type], ("steps", node.id)
        before = self.lookup(root)
        call = replace(write, template=node.config)
        if (after := kind.run(call, kind.parsed(kind.fill(call)))) == before:
            return
        if node.type == "condition":
            raise StepFailed(
                f"The record has changed since “{title_of(node)}” ({node.id}), which would now "
                "come out the other way. Nothing was written."
            )
        self.changed[root] = after
