"""The formula editor's preview."""

from flask import get_template_attribute, request
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Forbidden
from myapp.core.guards import requires
from myapp.core.util.wording import for_people
from myapp.core.web.responses import json_response
from myapp.data.area import data
from myapp.data.formulas.syntax import ExpressionError
from myapp.data.operations.formulas import preview_formula
from myapp.data.permissions import MANAGE_SCHEMA

_EDITOR = "data/formula_editor.html"


@data.post("/data/<key>/settings/formula-preview")
@requires(MANAGE_SCHEMA)
def formula_preview(actor: Actor, key: str) -> ResponseReturnValue:
    """It changes nothing. A formula can be too long for an address."""
    text = request.form.get("formula", "")
    try:
        preview = preview_formula(actor, key, request.form.get("field"), text)
        return json_response({"html": str(get_template_attribute(_EDITOR, "results")(preview))})
    except ExpressionError as error:
        problem, start, end = for_people(error.problem), error.start, error.end
    except Forbidden as error:
        problem, start, end = error.for_people(), 0, 0
    draw = get_template_attribute(_EDITOR, "mistake")
    html = draw(problem, text[:start], text[start:end], text[end:])
    return json_response({"html": str(html), "failed": True})
