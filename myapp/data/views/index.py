from flask import render_template

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.data.access import readable_models
from myapp.data.area import data
from myapp.data.permissions import READ_SCHEMA


@data.get("/data")
@requires(READ_SCHEMA)
def models_page(actor: Actor) -> str:
    return render_template("data/index.html", models=readable_models(actor))
