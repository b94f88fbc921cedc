"""The list of models, a new one, and those in the trash. No model's key can be `-`."""

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.data import catalog
from myapp.data.access import known_models, knows, readable_models
from myapp.data.area import data
from myapp.data.forms.schema import NewModelForm
from myapp.data.long_work.tasks import start
from myapp.data.operations.models import create_model, erase_model, restore_model
from myapp.data.permissions import DELETE, MANAGE_SCHEMA, READ_SCHEMA
from myapp.data.views.long_work import after


@data.get("/data")
@requires(READ_SCHEMA)
def models_page(actor: Actor) -> str:
    readable, manages = readable_models(actor), actor.can(MANAGE_SCHEMA)
    models = list(known_models(actor).values()) if manages else readable
    return render_template("data/index.html", models=models, readable=readable, manages=manages)


@data.route("/data/-/new", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def new_model_page(actor: Actor) -> ResponseReturnValue:
    form = NewModelForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            model = create_model(actor, form.data | {"name": form.name.data or None})
            flash("Created. Now give it the fields that it needs.")
            return redirect(url_for(".model_settings_page", key=model.key))
    return form.render("data/new_model.html")


@data.get("/data/-/trash")
@requires(MANAGE_SCHEMA)
def deleted_models_page(actor: Actor) -> str:
    return render_template(
        "data/deleted_models.html",
        models=[
            model
            for model in catalog.every_model().values()
            if model.deleted and knows(actor, model)
        ],
        may_erase=actor.can(DELETE.permission),
    )


@data.post("/data/-/trash/<key>/restore")
@requires(MANAGE_SCHEMA)
def restore_deleted_model(actor: Actor, key: str) -> ResponseReturnValue:
    restore_model(actor, key)
    flash("Restored, with its records.")
    return redirect(url_for(".models_page"))


@data.post("/data/-/trash/<key>/erase")
@requires(MANAGE_SCHEMA, DELETE.permission)
def erase_deleted_model(actor: Actor, key: str) -> ResponseReturnValue:
    return after("erase_model", start(erase_model, actor, key), key)
