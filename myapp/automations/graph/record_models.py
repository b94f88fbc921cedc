"""Which model's records each node works on, as far as that is known before a run."""

from contextlib import suppress
from itertools import pairwise

from myapp.automations.graph.plan import Plan
from myapp.automations.language.references import Path, lone_path
from myapp.automations.nodes.base import fixed_text
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.data.access import find_model, known_model, known_models
from myapp.data.catalog import Model
from myapp.data.permissions import READ_SCHEMA
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field

# A faulty graph can refer in circles.
_MAX_DEPTH = 40
_RECORD_PARTS = ("record", "before", "items", "data", "id")


class RecordModels:
    def __init__(self, actor: Actor, plan: Plan) -> None:
        self._actor, self.plan = actor, plan
        # Those who may not read the schema learn nothing of it.
        self.known = known_models(actor) if actor.can(READ_SCHEMA) else {}

    def of(self, node: Node, depth: int = 0) -> Model | None:
        if not self.known or depth > _MAX_DEPTH:
            return None
        if key := fixed_text(node.config, "model") or fixed_text(node.config, "key"):
            with suppress(DomainError):
                return find_model(self._actor, key)
        if parts := split_record_id(fixed_text(node.config, "id")):
            return known_model(self._actor, parts[0])
        path = lone_path(node.config.get("id") or node.config.get("items"))
        return self._model_at(node, path, depth + 1) if path else None

    def target_of(self, field: Field) -> Model | None:
        return known_model(self._actor, field.target)

    def _model_at(self, node: Node, path: Path, depth: int = 0) -> Model | None:
        """The model of the records that a path leads into. Through a relation, that is its target."""
        source = self.plan.source_of(node, path.keys)
        model = self.of(source, depth + 1) if source else None
        for holder, key in pairwise(path.keys):
            if model and holder == "data":
                field = next((one for one in model.fields if one.key == key), None)
                model = self.target_of(field) if field else None
            elif model and holder != path.keys[0] and key not in _RECORD_PARTS:
                linked = next((one for one in model.fields if one.key == key and one.target), None)
                model = self.target_of(linked) if linked and "data" in path.keys else model
        return model
