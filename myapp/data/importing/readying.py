"""Makes or locks the models of an import, with all the fields that their plans need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import Conflict
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model
from myapp.data.catalog import Model
from myapp.data.importing.planning.plans import Plan
from myapp.data.model_schemas import AddField, CreateModel, FieldSpec
from myapp.data.models import FieldRow, ModelRow
from myapp.data.operations.describe import model_info
from myapp.data.operations.field_specs import matched_field
from myapp.data.operations.fields import add_field
from myapp.data.operations.models import create_model
from myapp.data.types.base import Field


@dataclass(frozen=True, eq=False)
class Ready:
    plan: Plan
    # The model as it is stored, if it exists.
    live: ModelAccess | None
    # With all of the plan's fields.
    access: ModelAccess

    @cached_property
    def fields(self) -> list[Field]:
        """One for each target."""
        by_key = {field.key: field for field in self.access.model.fields}
        planned = (target.field for target in self.plan.targets)
        return [field if field.built_in_column else by_key[field.key] for field in planned]


def ready_models(actor: Actor, plans: Sequence[Plan]) -> list[Ready]:
    """The plans come with each after those that it links to, as far as that can be."""
    linked_to = {key for plan in plans for key in plan.linked_keys}
    existing = sorted((p.access.model.id, n) for n, p in enumerate(plans) if p.access)
    live = {
        n: _locked(actor, plans[n], is_target=plans[n].model_key in linked_to) for _, n in existing
    }
    left = [(plan, _specs(plan) if plan.access else _create(actor, plan)) for plan in plans]
    for plan, specs in left:
        for spec in specs:
            add_field(actor, AddField(key=plan.model_key, field=spec))
    for plan in plans:
        _keep_matched_fields(actor, plan)
    parts = [
        Ready(plan, live.get(n), access_to(actor, find_model(actor, plan.model_key)))
        for n, plan in enumerate(plans)
    ]
    for part in parts:
        part.access.require("write")
    return parts


def changed_meanwhile(model_name: str) -> Conflict:
    return Conflict(f"{model_name} was changed while the file was being read. Try again.")


def _specs(plan: Plan) -> list[FieldSpec]:
    return [target.spec for target in plan.targets if target.spec]


def _locked(actor: Actor, plan: Plan, *, is_target: bool) -> ModelAccess | None:
    if plan.access is None:
        return None
    # Two imports at once could each miss the keys that the other is adding.
    lock(f"import:{plan.access.model.id}")
    # A target's rows are matched twice, and must be the same both times.
    model = catalog.locked(plan.access.model, for_schema_change=is_target or bool(_specs(plan)))
    if model.deleted or _definition(model) != _definition(plan.access.model):
        raise changed_meanwhile(model.name)
    return access_to(actor, model)


def _definition(model: Model) -> object:
    return [field.id for field in model.fields], model_info(model).fields


def _create(actor: Actor, plan: Plan) -> list[FieldSpec]:
    """It gives the relations that must wait for a later model."""
    there = {None, plan.model_key, *catalog.models()}
    specs = [spec for spec in _specs(plan) if spec.target in there]
    specs += [plan.title] if isinstance(plan.title, FieldSpec) else []
    title = plan.title and plan.title.key
    create_model(
        actor,
        CreateModel(key=plan.model_key, name=plan.choices.name, fields=specs, title_field=title),
    )
    if title is None:  # Better none than the first that can be one, which may be a price.
        db.session.get_one(ModelRow, find_model(actor, plan.model_key).id).title_field_id = None
        db.session.flush()
    return [spec for spec in _specs(plan) if spec.target not in there]


def _keep_matched_fields(actor: Actor, plan: Plan) -> None:
    """Only now is each there: it may be the new relation's neighbour."""
    for target in plan.targets:
        if target.spec and target.link and target.link.by:
            by = matched_field(find_model(actor, target.link.model_key), target.link.by)
            field = find_model(actor, plan.model_key).field(target.field.key, "field")
            db.session.get_one(FieldRow, field.id).options = {
                **field.options,
                "match_by": by.column,
            }
            db.session.flush()
