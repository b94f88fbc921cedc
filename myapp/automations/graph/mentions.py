"""The fields that a reference names, through relations and filters, as far as the graph tells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from myapp.automations.graph.record_models import RecordModels
from myapp.automations.language.references import Path, Reference, lone_reference
from myapp.automations.nodes import node_types
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.schemas import Node
from myapp.data.catalog import Model
from myapp.data.schemas import Record
from myapp.data.types.base import Field

_RECORD_KEYS = {field.alias or name for name, field in Record.model_fields.items()}
_WITH_PATH = ("map", "where", "sum")
_KEEP_ITEMS = ("where", "first", "last", "default")


@dataclass(frozen=True)
class Mention:
    model: Model
    name: str
    # None if the model has no such field.
    field: Field | None
    # The position of the filter whose path has it, or None for the reference's own path.
    filter: int | None
    # Which key of that path.
    position: int
    is_last: bool


@dataclass(frozen=True)
class _Place:
    """Where a path has come to: a record or a list of them, its data, or a link to it."""

    model: Model
    kind: Literal["record", "data", "link"] = "record"


class Mentions:
    def __init__(
        self, models: RecordModels, as_of: Callable[[Model], Model] = lambda one: one
    ) -> None:
        self._models, self._as_of = models, as_of

    def of(self, node: Node, reference: Reference) -> list[Mention]:
        found: list[Mention] = []
        if isinstance(reference.head, Path):
            self._follow(node, reference, found, depth=0)
        return found

    def everywhere(self, node: Node, reference: Reference) -> Iterator[Mention]:
        """Also those of the paths that are its filters' arguments."""
        yield from self.of(node, reference)
        for path in reference.paths[isinstance(reference.head, Path) :]:
            yield from self.of(node, Reference(path, ()))

    def _follow(
        self, node: Node, reference: Reference, found: list[Mention], depth: int
    ) -> _Place | None:
        keys = reference.head.keys
        place, start = self._first_record(node, keys, depth)
        place = self._along(place, keys, start, None, found)
        for number, (name, arguments) in enumerate(reference.filters):
            end = place
            if name in _WITH_PATH and arguments and isinstance(arguments[0], str):
                end = self._along(place, arguments[0].split("."), 0, number, found)
            place = place if name in _KEEP_ITEMS else end if name == "map" else None
        return place

    def _first_record(
        self, node: Node, keys: Sequence[str], depth: int
    ) -> tuple[_Place | None, int]:
        source, start = self._models.plan.source_of(node, keys), 1 + (keys[0] == "steps")
        if source is None or depth > len(self._models.plan.nodes):
            return None, 0
        if keys[0] == "item":
            items = lone_reference(source.config.get("items"))
            return self._follow(source, items, [], depth + 1) if items else None, 1
        start += keys[start : start + 1] in (("output",), ("payload",))
        kind, model = node_types().get(source.type), self._models.of(source)
        if not (kind and model):
            return None, 0
        if isinstance(kind, ToolNode) and issubclass(kind.tool.output, Record):
            return _Place(self._as_of(model)), start
        holders = ("record", "before") if kind.is_trigger else ()
        holders += ("items",) * (source.type == "monark_list_records")  # type: ignore[assignment]
        is_held = len(keys) > start and keys[start] in holders
        return _Place(self._as_of(model)) if is_held else None, start + 1

    def _along(
        self,
        place: _Place | None,
        keys: Sequence[str],
        start: int,
        number: int | None,
        found: list[Mention],
    ) -> _Place | None:
        for position, key in enumerate(keys[start:], start):
            if place is None or "." in key:  # That is a path which a Find was asked for.
                return None
            field = next((one for one in place.model.fields if one.key == key), None)
            if place.kind != "data" and key.isdecimal():
                continue
            if place.kind != "data" and key == "data":
                place = replace(place, kind="data")
            elif place.kind == "record" or (
                place.kind == "link" and not field and key in _RECORD_KEYS
            ):
                return None
            else:
                is_last = position == len(keys) - 1
                found.append(Mention(place.model, key, field, number, position, is_last))
                target = self._models.target_of(field) if field else None
                place = _Place(self._as_of(target), "link") if target else None
        return place
