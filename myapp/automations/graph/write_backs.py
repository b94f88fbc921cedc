"""Where a graph writes a field from an earlier value of that field, as in "one less than it was"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from myapp.automations.graph.plan import Plan
from myapp.automations.language.references import (
    every_reference,
    lone_path,
    lone_reference,
    texts_in,
)
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import as_list
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.schemas import Node

FIND = "monark_list_records"

_SQL = "monark_query"


@dataclass(frozen=True)
class WriteBack:
    write: str
    # Where in its config, such as `data.qty`, the field's key, and the record's id as written.
    place: str
    key: str
    record: Any
    # The step that read the value, or the loop whose item has it.
    read: str
    # False for a column of a SQL step or of a Find, which does not say whose field it is.
    is_field: bool
    # The `set` steps and conditions before the write that use the value, in order.
    derived: Sequence[Node]
    # The other steps that change a field of this key.
    rivals: frozenset[str]


def write_backs(plan: Plan) -> Iterator[WriteBack]:
    changes = [(node, *one) for node in plan.nodes.values() for one in _changes(node)]
    for node, place, key, record, value in changes:
        for read, is_field in _reads(plan, node, value, key).items():
            if is_field and _is_another_record(plan, node, record, read):
                continue
            derived = [
                one
                for one in plan.in_order
                if one.type in ("set", "condition")
                and one.id in plan.upstream[node.id]
                and read in _reads(plan, one, one.config, key)
            ]
            rivals = frozenset(one[0].id for one in changes if one[2] == key) - {node.id}
            yield WriteBack(node.id, place, key, record, read, is_field, derived, rivals)


def _changes(node: Node) -> Iterator[tuple[str, str, Any, Any]]:
    """The place, key, record and value of each field that a step changes."""
    if not ((kind := node_types().get(node.type)) and kind.writes):
        return
    batch = as_list(node.config.get("update"))
    for prefix, one in [("", node.config), *((f"update.{n}.", one) for n, one in enumerate(batch))]:
        if isinstance(one, dict) and ("id" in one or node.type == "monark_update_records"):
            for part in ("data", "set"):
                for key, value in one[part].items() if isinstance(one.get(part), dict) else ():
                    yield f"{prefix}{part}.{key}", key, one.get("id"), value


def _reads(plan: Plan, node: Node, value: Any, key: str) -> dict[str, bool]:
    """The steps that read this field for a value, each with `is_field`."""
    found: dict[str, bool] = {}
    seen, pending = set(), [(node, value)]
    for user, text in pending:  # It grows as `set` steps are followed.
        for keys in (path.keys for one in every_reference(text) for path in one.paths):
            if (source := plan.source_of(user, keys)) is None:
                continue
            origin = _origin(plan, source)
            if source.type == "set":
                for place, inner in texts_in(source.config):
                    if place == f"values.{keys[-1]}" and (source.id, place) not in seen:
                        seen.add((source.id, place))
                        pending.append((source, inner))
            elif origin.type == _SQL:
                if re.search(rf"\b{re.escape(key)}\b", str(origin.config.get("sql"))):
                    found[origin.id] = False
            elif not _gives_records(origin) or "data" not in keys or "before" in keys:
                continue
            elif keys[-1].endswith(f".{key}"):
                found[source.id] = False
            elif keys[keys.index("data") + 1 :] == (key,):
                found[source.id] = True
            elif keys[-1] == key and user.type == "set":  # Beyond a relation, it is read there.
                found[user.id] = True
    return found


def _origin(plan: Plan, source: Node) -> Node:
    """For a loop, the step that gave its items."""
    items = lone_reference(source.config.get("items")) if source.type == "for_each" else None
    return (items and plan.source_of(source, items.head.keys)) or source


def _gives_records(node: Node) -> bool:
    """What comes from outside may look like a record, but is no reading of one."""
    kind = node_types().get(node.type)
    return isinstance(kind, ToolNode) or bool(kind and kind.is_about_records(node.config))


def _is_another_record(plan: Plan, node: Node, record: Any, read: str) -> bool:
    """Copying a field to a loop's items, or to a linked record, writes nothing back."""
    if (path := lone_path(record)) is None or plan.nodes[read].type == "set":
        return record is None
    source = plan.source_of(node, path.keys)
    if source and source.id == read:
        return "data" in path.keys
    return path.keys == ("item", "id") and not plan.loops_around(read)
