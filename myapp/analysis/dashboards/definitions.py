"""A tile's stored definition: what it uses, and the question that it is for one viewer."""

from myapp.analysis.questions.base import Definition, Question
from myapp.analysis.questions.saved_views import ViewRecords
from myapp.analysis.questions.statements import Statement
from myapp.analysis.questions.summaries import Summary, summary_fields
from myapp.analysis.sql_text.tokens import names_in, tokens_of
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, NotFound, quoted
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.catalog import Model
from myapp.data.types.base import Field


def question_of(actor: Actor, definition: Definition) -> Question:
    """For a tile that the actor sees. `Invalid` says what has gone from under it."""
    models = [catalog.every_model().get(one) for one in definition["models"]]
    for model in models:
        if model is None:
            raise Invalid("A model that it reads has been erased.")
        if model.deleted:
            raise Invalid(f"The model {quoted(model.name)} is in the trash.")
    if definition["type"] == Statement.type:
        return Statement(actor, definition["sql"], definition["parameters"])
    model = catalog.every_model()[definition["models"][0]]
    if definition["type"] == Summary.type:
        return Summary.from_definition(access_to(actor, model), definition)
    try:
        return ViewRecords.named(actor, model.key, definition["view"])
    except NotFound:
        raise Invalid("Its saved view has been deleted.") from None


def fields_used(definition: Definition, model: Model) -> list[Field]:
    """Those of the model, and paths from it. For a statement, each whose key is among its names."""
    if definition["type"] == Statement.type:
        names = names_in(tokens_of(definition["sql"]))
        return [field for field in model.every_field if field.key in names]
    is_summed = definition["type"] == Summary.type and definition["models"][0] == model.id
    return list(filter(None, summary_fields(model, definition))) if is_summed else []
