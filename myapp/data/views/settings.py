"""A model's settings and its fields."""

from collections.abc import Callable
from typing import Any

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, NotFound, quoted
from myapp.core.guards import requires
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response
from myapp.data.access import access_to, find_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.dependents.registry import Dependent, fingerprint_of
from myapp.data.forms.formula_hints import FormulaHints
from myapp.data.forms.schema import ChoiceForm, FieldForm, ModelForm, TypeForm
from myapp.data.long_work.tasks import GONE, Queued, start, task_state
from myapp.data.model_schemas import FieldSpec, TypeSpec
from myapp.data.operations import conversion, fields
from myapp.data.operations.choices import RenameChoice, preview_rename, rename_choice
from myapp.data.operations.models import ChangeModel, change_model, delete_model
from myapp.data.permissions import DELETE, MANAGE_SCHEMA
from myapp.data.personal_choices import check_sees_choices
from myapp.data.types import DECLARABLE_TYPES, FIELD_TYPES, declared_type
from myapp.data.types.base import Field
from myapp.data.views.long_work import after

data.add_app_template_global(fingerprint_of, "dependents_fingerprint")
data.add_app_template_global(declared_type)


@data.route("/data/<key>/settings", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def model_settings_page(actor: Actor, key: str) -> ResponseReturnValue:
    model = find_model(actor, key)
    form = ModelForm(model)
    if form.validate_on_submit():
        with form.showing_refusals():
            return _run(change_model, actor, key, args=ChangeModel.parse(form.data))
    return form.render("data/settings.html", model=model, may_empty=actor.can(DELETE.permission))


@data.post("/data/<key>/settings/delete")
@requires(MANAGE_SCHEMA)
def trash_model(actor: Actor, key: str) -> ResponseReturnValue:
    delete_model(actor, key)
    flash("The model is in the trash, from which it can be restored.")
    return redirect(url_for(".models_page"))


@data.post("/data/<key>/settings/order")
@requires(MANAGE_SCHEMA)
def order_fields(actor: Actor, key: str) -> ResponseReturnValue:
    fields.reorder_fields(actor, key, request.form.getlist("fields"), request.form.getlist("seen"))
    return json_response({"ok": True})


@data.route("/data/<key>/settings/new-field", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def new_field_page(actor: Actor, key: str) -> ResponseReturnValue:
    model = find_model(actor, key)
    form = FieldForm(access_to(actor, model).context, model)
    if form.validate_on_submit():
        with form.showing_refusals():
            try:
                spec = FieldSpec.parse(form.settings)
                if form.kind.is_automatic:
                    return _run(fields.add_numbers, actor, key, spec=spec)
                added = fields.add_field(actor, {"key": key, "field": spec})
            except Invalid as error:
                problems = {
                    path.removeprefix("field."): text for path, text in error.fields.items()
                }
                raise Invalid(error.message, fields=problems) from None
            flash(f"Added {added.label}.")
            page = ".new_field_page" if "another" in request.form else ".model_settings_page"
            return redirect(url_for(page, key=key))
    hints = FormulaHints(access_to(actor, model))
    return form.render(
        "data/field.html", model=model, field=None, types=DECLARABLE_TYPES, hints=hints
    )


@data.route("/data/<key>/settings/fields/<name>", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def field_page(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    model, field = _field(actor, key, name)
    form = FieldForm(access_to(actor, model).context, model, field)
    left_behind: list[Dependent] = []
    if form.validate_on_submit():
        with form.showing_refusals():
            change = fields.ChangeField.parse(form.settings)
            if not (left_behind := _unaccepted(fields.preview_change(actor, key, name, change))):
                return _run(fields.change_field, actor, key, name=name, args=change)
    return form.render(
        "data/field.html",
        model=model,
        field=field,
        hints=FormulaHints(access_to(actor, model)),
        left_behind=left_behind,
        dependents=fields.preview_archive(actor, key, name),
    )


@data.route("/data/<key>/settings/fields/<name>/type", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def field_type_page(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    model, field = _field(actor, key, name)
    form, preview = TypeForm(actor, model, field), None
    if form.validate_on_submit():
        if (accepted := request.form.get("accepted_losses", type=int)) is not None:
            with form.showing_refusals():
                arguments = {"name": name, "spec": form.type_spec, "accepted_losses": accepted}
                arguments["accepted"] = request.form.get("accepted")
                return _run(conversion.convert_field, actor, key, **arguments)
        else:
            with form.showing_refusals():
                tally = start(conversion.tally_conversion, actor, key, name, form.type_spec)
                if isinstance(tally, Queued):
                    return after("tally_conversion", tally, key)
                preview = conversion.preview_conversion(actor, key, name, form.type_spec, tally)
    elif not form.is_submitted() and (task_id := request.args.get("preview")):
        spec, tally = _finished_preview(actor, task_id, key, name)
        for option, value in (dict(spec) | {"choices": "\n".join(spec.choices or ())}).items():
            form[option].data = value
        with flashing_refusals():
            preview = conversion.preview_conversion(actor, key, name, spec, tally)
    return form.render(
        "data/field_type.html", model=model, field=field, types=FIELD_TYPES, preview=preview
    )


@data.route("/data/<key>/settings/fields/<name>/choices", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def rename_choice_page(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    model, field = _field(actor, key, name)
    form = ChoiceForm(field)
    left_behind: list[Dependent] = []
    if form.validate_on_submit():
        with form.showing_refusals():
            renaming = RenameChoice.parse(form.data)
            if not (left_behind := _unaccepted(preview_rename(actor, key, name, renaming))):
                return _run(rename_choice, actor, key, name=name, args=renaming)
    return form.render("data/rename_choice.html", model=model, field=field, left_behind=left_behind)


@data.post("/data/<key>/settings/fields/<name>/archive")
@requires(MANAGE_SCHEMA)
def archive_model_field(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    with flashing_refusals():
        return _run(fields.archive_field, actor, key, name=name)
    return redirect(url_for(".model_settings_page", key=key))


@data.post("/data/<key>/settings/fields/<name>/restore")
@requires(MANAGE_SCHEMA)
def restore_model_field(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    with flashing_refusals():
        return _run(fields.restore_field, actor, key, name=name)
    return redirect(url_for(".model_settings_page", key=key))


@data.post("/data/<key>/settings/fields/<name>/empty")
@requires(MANAGE_SCHEMA, DELETE.permission)
def empty_model_field(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    with flashing_refusals():
        return _run(fields.empty_field, actor, key, name=name)
    return redirect(url_for(".model_settings_page", key=key))


def _field(actor: Actor, key: str, name: str) -> tuple[Model, Field]:
    model = find_model(actor, key)
    for field in model.fields:
        if field.key == name:
            check_sees_choices(actor, field)
            return model, field
    raise NotFound(f"{model.name} has no field {quoted(name)}.")


def _run(
    operation: Callable[..., object], actor: Actor, key: str, **rest: Any
) -> ResponseReturnValue:
    outcome = start(operation, actor, key, **rest)
    return after(operation.__name__, outcome, key, rest.get("name", ""))


def _finished_preview(
    actor: Actor, task_id: str, key: str, name: str
) -> tuple[TypeSpec, conversion.Tally]:
    task = task_state(actor, task_id).task
    if task.result is None or (task.arguments["key"], task.arguments["name"]) != (key, name):
        raise NotFound(GONE)
    return TypeSpec.parse(task.arguments["spec"]), conversion.Tally.model_validate(task.result)


def _unaccepted(dependents: list[Dependent]) -> list[Dependent]:
    """What would not follow, unless the page that was sent had listed just that."""
    left_behind = [dependent for dependent in dependents if dependent.problem]
    return [] if request.form.get("accepted") == fingerprint_of(left_behind) else left_behind
