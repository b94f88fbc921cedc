"""Tools that tell a caller who they are and what models there are."""

from myapp.core.actor import Actor
from myapp.core.db.paging import decode_cursor, encode_cursor
from myapp.core.guards import requires, signed_in
from myapp.core.preferences import ORGANIZATION_ID
from myapp.core.schemas import Items, NoArguments, Page
from myapp.core.search.terms import fold
from myapp.core.web.urls import absolute_url
from myapp.data import catalog
from myapp.data.access import access_to, find_model, known_models, knows
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.formulas.references import columns_in, text_of
from myapp.data.model_schemas import ByKey, FieldInfo, ListModels, ModelInfo, ModelSummary
from myapp.data.permissions import PII, READ_SCHEMA
from myapp.data.personal_choices import hides_choices
from myapp.data.schemas import Identity
from myapp.data.types import declared_type
from myapp.data.types.base import Field

_CHOICES_WITHHELD = (
    f"Its choices are personal. Without the scope {PII} they are left out, and it cannot be set: "
    "create records without it."
)


@data.tool("monark_whoami", label="Check who is signed in", rest="GET /me")
@signed_in
def whoami(actor: Actor, args: NoArguments) -> Identity:
    """The user that you act as, their organization and their time zone."""
    return Identity(
        user_id=actor.me,
        organization_id=ORGANIZATION_ID.get(),
        name=actor.name,
        timezone=actor.timezone,
    )


@data.tool("monark_list_models", label="List the models", rest="GET /models")
@requires(READ_SCHEMA)
def list_models(actor: Actor, args: ListModels) -> Page[ModelSummary]:
    """List the data models (tables). Start here to find a model's key."""
    words = fold(args.search or "").split()
    found = [
        model
        for _, model in sorted(known_models(actor).items())
        if all(word in fold(f"{model.key} {model.name} {model.description}") for word in words)
    ]
    after = str(decode_cursor(args.cursor, 1)[0]) if args.cursor else ""
    rest = [model for model in found if model.key > after]
    shown = rest[: args.limit]
    return Page[ModelSummary](
        items=[_summary(model) for model in shown],
        next_cursor=encode_cursor([shown[-1].key]) if len(rest) > len(shown) else None,
        total=len(found),
    )


@data.tool("monark_get_model", label="Look at a model", rest="GET /models/{key}")
@requires(READ_SCHEMA)
def get_model(actor: Actor, args: ByKey) -> ModelInfo:
    """Get a model with its fields. Read it before filtering or writing records."""
    return model_as_seen(actor, find_model(actor, args.key))


@data.tool(
    "monark_list_model_fields", label="List a model's fields", rest="GET /models/{key}/fields"
)
@requires(READ_SCHEMA)
def list_model_fields(actor: Actor, args: ByKey) -> Items[FieldInfo]:
    """List a model's fields, with their types and choices."""
    return Items[FieldInfo](items=model_as_seen(actor, find_model(actor, args.key)).fields)


def model_as_seen(actor: Actor, model: Model) -> ModelInfo:
    whole, read_only = model_info(model), access_to(actor, model).read_only
    for field, info in zip(model.fields, whole.fields, strict=True):
        if field.column in read_only:
            info.read_only, info.required = True, False
        if hides_choices(actor, field):
            info.choices = info.default = None
            info.required, info.notice = False, _CHOICES_WITHHELD
        if not shows_formula(actor, field):
            info.formula, info.notice = None, "Its formula names what is not shared with you."
        target = catalog.every_model().get(field.target)
        if target and not knows(actor, target):
            info.target = info.match_by = None
            info.notice = "It links to a model that is not shared with you."
    return whole


def model_info(model: Model) -> ModelInfo:
    """With the choices of personal fields, so not for every reader."""
    return ModelInfo(
        **dict(_summary(model)),
        title_field=model.title_field.key if model.title_field else None,
        fields=[field_info(model, field) for field in model.fields],
    )


def shows_formula(actor: Actor, field: Field) -> bool:
    """Its text may name a limited model's fields, or the choices of a personal field."""
    steps = columns_in(field.formula.pieces) if field.formula else ()
    return not any(
        not knows(actor, other) or hides_choices(actor, other.by_column[step])
        for other in catalog.every_model().values()
        for step in steps
        if step in other.by_column and other.by_column[step].id
    )


def field_info(model: Model, field: Field) -> FieldInfo:
    options = dict(field.options)
    if formula := field.formula:
        options["formula"] = text_of(catalog.every_model(), model, formula.pieces)
        options["result"] = field.type.name
        options["notice"] = formula.problem and f"It is empty for now. {formula.problem}"
    if field.type.has_target:
        target = catalog.every_model().get(field.target)
        options["target"] = target and target.key
        matched = target.by_column.get(field.match_by or "") if target else None
        options["match_by"] = matched.key if matched and not matched.archived else None
    return FieldInfo(
        key=field.key,
        label=field.label,
        type=declared_type(field).name,
        required=field.required,
        personal=field.personal,
        unique=field.unique,
        default=field.default,
        help=field.help or None,
        **options,
    )


def _summary(model: Model) -> ModelSummary:
    return ModelSummary(
        key=model.key, name=model.name, description=model.description, url=absolute_url(model.path)
    )
