"""What templates need to draw a result. Chart.js comes in the chartkick package."""

from importlib.metadata import version

from chartkick.flask import chartkick_blueprint
from flask import Response, send_from_directory, url_for

from myapp.analysis.area import analysis
from myapp.analysis.drawing.figures import KINDS
from myapp.analysis.periods import RANGES
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.core.guards import public
from myapp.core.util import codec

_VERSION = version("chartkick")

analysis.add_app_template_global(lambda: KINDS, "figure_kinds")
analysis.add_app_template_global(lambda: RANGES, "date_ranges")
analysis.add_app_template_filter(codec.dumps, "json_text")


# Browsers keep what an endpoint gives whose name ends in "static".
@analysis.get("/static/chart.js", endpoint="chart_static")
@public
def chart_library(_actor: Actor) -> Response:
    return send_from_directory(chartkick_blueprint.static_folder, "Chart.bundle.js")


@analysis.app_template_global()
def chart_library_address() -> str:
    return url_for("analysis.chart_static", v=_VERSION)


@analysis.app_template_filter()
def sql_problem(error: DomainError) -> str:
    """A statement's own words and ids are what its writer needs to see."""
    return error.fields.get("sql") or error.for_people()
