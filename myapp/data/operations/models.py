"""Creating, changing, deleting and restoring models."""

from typing import Any

from sqlalchemy import select

from myapp.accounts.operations.roles import forget_permissions
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, Invalid, NotFound, quoted
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.access import find_model, knows
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.formulas.titles import OWN_FIELDS_ONLY
from myapp.data.long_work.erasure import erase_contents
from myapp.data.long_work.rewriting import rewrite_records
from myapp.data.long_work.tasks import long_work
from myapp.data.model_schemas import CreateModel, FieldSpec, Label, ModelInfo, Prose
from myapp.data.models import ModelRow
from myapp.data.names import label_of, model_key
from myapp.data.operations.describe import model_info
from myapp.data.operations.field_specs import add_fields
from myapp.data.permissions import DELETE, MANAGE_SCHEMA, model_permissions
from myapp.data.storage import reserved_ids, tables
from myapp.data.types import declared_type
from myapp.data.types.base import Field

MODEL = "model"


class ChangeModel(Input):
    name: Label
    description: Prose = ""
    title_field: str | None = None


@data.tool(
    "monark_create_model", label="Create a model", writes=True, creates=True, rest="POST /models"
)
@requires(MANAGE_SCHEMA)
def create_model(actor: Actor, args: CreateModel) -> ModelInfo:
    """Create a data model with its fields. With no fields it gets one, called name."""
    key = model_key(args.key or args.name or "")
    if not key:
        raise Invalid.at(
            "key", "A model needs a key, or a name with Latin letters or digits in it."
        )
    lock("models")
    if existing := db.session.scalar(select(ModelRow).filter_by(key=key)):
        problem = f"A model {quoted(key)} exists already{', in the trash' if existing.deleted_at else ''}."
        raise Conflict(problem, fields={"key": problem})
    row = ModelRow(key=key, name=args.name or label_of(key), description=args.description)
    if reserved := reserved_ids.id_for(ModelRow, key):
        row.id = reserved
    db.session.add(row)
    db.session.flush()
    model = catalog.every_model()[row.id]
    tables.create_table(model.search)
    specs = args.fields or [FieldSpec(key="name", required=True)]
    fields = add_fields(actor, model, {f"fields.{n}": spec for n, spec in enumerate(specs)})
    model = catalog.every_model()[row.id]
    title = _title_field(model, args.title_field) if args.title_field else natural_title(fields)
    row.title_field_id = title.id if title else None
    described = [f"{field.label} ({declared_type(field).name})" for field in fields]
    log_model(actor, "model.created", model, None, {"name": row.name, "fields": described})
    return model_info(catalog.every_model()[row.id])


@long_work("a change of its title")
@requires(MANAGE_SCHEMA)
def change_model(actor: Actor, key: str, args: ChangeModel) -> None:
    """The key stays, since scopes, links and automations hold it."""
    model, row = model_for_change(actor, key)
    title = _title_field(model, args.title_field) if args.title_field else None
    before = _summary(model.name, model.description, model.title_field)
    row.name, row.description, row.title_field_id = (
        args.name,
        args.description,
        title.id if title else None,
    )
    rewrite_records(model)
    if (after := _summary(args.name, args.description, title)) != before:
        log_model(actor, "model.updated", model, before, after)


@requires(MANAGE_SCHEMA)
@transaction()
def delete_model(actor: Actor, key: str) -> None:
    """Move a model to the trash. Its table stays as it is."""
    model, row = model_for_change(actor, key)
    row.deleted_at = clock.now()
    log_model(actor, "model.deleted", model, {"name": model.name}, None)


@requires(MANAGE_SCHEMA)
@transaction()
def restore_model(actor: Actor, key: str) -> None:
    model, row = _in_trash(actor, key)
    row.deleted_at = None
    log_model(actor, "model.restored", model, {}, {"name": model.name})


@long_work("being erased")
@requires(MANAGE_SCHEMA, DELETE.permission)
def erase_model(actor: Actor, key: str) -> None:
    """Drop a model that is in the trash, with its records, files and the values in their history."""
    model, row = _in_trash(actor, key)
    erase_contents(model)
    # A later model with the same key must not inherit this one's grants.
    forget_permissions({permission.key for permission in model_permissions(model.key, model.name)})
    db.session.delete(row)
    limit = {} if model.limited_to is None else {"limited": True}
    log_model(actor, "model.erased", model, {"name": model.name, **limit}, None)


def model_for_change(actor: Actor, key: str) -> tuple[Model, ModelRow]:
    model = catalog.locked(find_model(actor, key), for_schema_change=True)
    return model, db.session.get_one(ModelRow, model.id)


def natural_title(fields: list[Field]) -> Field | None:
    """A field called title or name, else the first plain text, else the first that can be one."""
    fit = [
        f
        for f in fields
        if f.type.can_be_title and not (f.personal or f.type.personal_by_default or f.formula)
    ]
    return min(
        fit, key=lambda f: (f.key != "title", f.key != "name", not f.type.wide), default=None
    )


def log_model(
    actor: Actor,
    action: str,
    model: Model,
    before: dict[str, Any] | None,
    after: dict[str, Any] | None,
) -> None:
    activity.record(actor, Entry(action, MODEL, str(model.id), before, after))


def log_columns(
    actor: Actor,
    action: str,
    model: Model,
    fields: list[Field],
    before: dict[str, Any],
    after: dict[str, Any],
) -> None:
    """An entry that later work looks up by column. What is the same on both sides is not shown."""
    columns = {"columns": [field.column for field in fields]}
    log_model(actor, action, model, before | columns, after | columns)


def _title_field(model: Model, name: str) -> Field:
    field = model.field(name, "titleField")
    if field.personal:
        raise Invalid.at(
            "titleField", f"{field.label} is personal, and the title is shown to every reader."
        )
    if not field.type.can_be_title:
        raise Invalid.at("titleField", f"A {field.type.name} field cannot be the title.")
    if not field.can_be_title:
        raise Invalid.at("titleField", OWN_FIELDS_ONLY)
    return field


def _summary(name: str, description: str, title: Field | None) -> dict[str, Any]:
    return {"name": name, "description": description, "title_field": title and title.label}


def _in_trash(actor: Actor, key: str) -> tuple[Model, ModelRow]:
    for model in catalog.every_model().values():
        is_named = model.key == key and knows(actor, model)
        if is_named and catalog.locked(model, for_schema_change=True).deleted:
            return model, db.session.get_one(ModelRow, model.id)
    raise NotFound(f"There is no model {quoted(key)} in the trash.")
