"""Which model's records each node works on, as far as that is known before a run."""

from contextlib import suppress

from myapp.automations.graph.plan import Plan
from myapp.automations.nodes.base import fixed_text
from myapp.automations.references import Path, lone_path
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.data.access import find_model, known_model, known_models
from myapp.data.catalog import Model
from myapp.data.permissions import READ_SCHEMA
from myapp.data.record_ids import split_record_id

# A faulty graph can refer in circles.
_MAX_DEPTH = 40


class RecordModels:
    def __init__(self, actor: Actor, plan: Plan) -> None:
        self._actor, self._plan = actor, plan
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

    def source_of(self, node: Node, path: Path) -> Node | None:
        """The node whose output, or whose item, a path in this node reads."""
        plan = self._plan
        if path.keys[0] == "item" and (loops := plan.loops_around(node.id)):
            return plan.nodes[loops[0]]
        if path.keys[0] == "trigger":
            return next(iter(plan.triggers), None)
        if path.keys[0] == "steps" and len(path.keys) > 1:
            return plan.nodes.get(path.keys[1])
        return None

    def _model_at(self, node: Node, path: Path, depth: int = 0) -> Model | None:
        """The model of the records that a path leads into. Through a relation, that is its target."""
        source = self.source_of(node, path)
        model = self.of(source, depth + 1) if source else None
        if model and path.keys[-2:-1] == ("data",):
            field = next((one for one in model.fields if one.key == path.keys[-1]), None)
            return known_model(self._actor, field.target) if field else None
        return model
