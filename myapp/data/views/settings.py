"""A model's settings and its fields."""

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
from myapp.data.forms.schema import ChoiceForm, FieldForm, ModelForm, TypeForm
from myapp.data.operations import conversion, fields
from myapp.data.operations.choices import RenameChoice, preview_rename, rename_choice
from myapp.data.operations.models import ChangeModel, change_model, delete_model
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.personal_choices import check_sees_choices
from myapp.data.schemas import FieldSpec
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field

data.add_app_template_global(fingerprint_of, "dependents_fingerprint")


@data.route("/data/<key>/settings", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def model_settings_page(actor: Actor, key: str) -> ResponseReturnValue:
    model = find_model(actor, key)
    form = ModelForm(model)
    if form.validate_on_submit():
        with form.showing_refusals():
            change_model(actor, key, ChangeModel.parse(form.data))
            return _done(key, "Saved.")
    return form.render("data/settings.html", model=model)


@data.post("/data/<key>/settings/delete")
@requires(MANAGE_SCHEMA)
def trash_model(actor: Actor, key: str) -> ResponseReturnValue:
    delete_model(actor, key)
    flash("The model is in the trash, from which it can be restored.")
    return redirect(url_for(".models_page"))


@data.post("/data/<key>/settings/order")
@requires(MANAGE_SCHEMA)
def order_fields(actor: Actor, key: str) -> ResponseReturnValue:
    fields.reorder_fields(actor, key, request.form.getlist("fields"))
    return json_response({"ok": True})


@data.route("/data/<key>/settings/new-field", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def new_field_page(actor: Actor, key: str) -> ResponseReturnValue:
    model = find_model(actor, key)
    form = FieldForm(access_to(actor, model).context)
    if form.validate_on_submit():
        with form.showing_refusals():
            try:
                added = fields.add_field(
                    actor, {"key": key, "field": FieldSpec.parse(form.settings)}
                )
            except Invalid as error:
                problems = {
                    path.removeprefix("field."): text for path, text in error.fields.items()
                }
                raise Invalid(error.message, fields=problems) from None
            flash(f"Added {added.label}.")
            page = ".new_field_page" if "another" in request.form else ".model_settings_page"
            return redirect(url_for(page, key=key))
    return form.render("data/field.html", model=model, field=None, types=FIELD_TYPES)


@data.route("/data/<key>/settings/fields/<name>", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def field_page(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    model, field = _field(actor, key, name)
    form = FieldForm(access_to(actor, model).context, field)
    left_behind: list[Dependent] = []
    if form.validate_on_submit():
        with form.showing_refusals():
            change = fields.ChangeField.parse(form.settings)
            if not (left_behind := _unaccepted(fields.preview_change(actor, key, name, change))):
                fields.change_field(actor, key, name, change)
                return _done(key, "Saved.")
    return form.render(
        "data/field.html",
        model=model,
        field=field,
        types=FIELD_TYPES,
        left_behind=left_behind,
        dependents=fields.preview_archive(actor, key, name),
    )


@data.route("/data/<key>/settings/fields/<name>/type", methods=["GET", "POST"])
@requires(MANAGE_SCHEMA)
def field_type_page(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    model, field = _field(actor, key, name)
    form, preview = TypeForm(actor, field), None
    if form.validate_on_submit():
        if (accepted := request.form.get("accepted_losses", type=int)) is not None:
            with form.showing_refusals():
                conversion.convert_field(actor, key, name, form.type_spec, accepted_losses=accepted)
                return _done(key, "Changed. The values as they were are in an archived field.")
        else:
            with form.showing_refusals():
                preview = conversion.preview_conversion(actor, key, name, form.type_spec)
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
                rename_choice(actor, key, name, renaming)
                flash("Renamed.")
                return redirect(url_for(".field_page", key=key, name=name))
    return form.render("data/rename_choice.html", model=model, field=field, left_behind=left_behind)


@data.post("/data/<key>/settings/fields/<name>/archive")
@requires(MANAGE_SCHEMA)
def archive_model_field(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    with flashing_refusals():
        fields.archive_field(actor, key, name)
        flash("Archived. Its values are kept.")
    return redirect(url_for(".model_settings_page", key=key))


@data.post("/data/<key>/settings/fields/<name>/restore")
@requires(MANAGE_SCHEMA)
def restore_model_field(actor: Actor, key: str, name: str) -> ResponseReturnValue:
    with flashing_refusals():
        fields.restore_field(actor, key, name)
        flash("Restored, with its values.")
    return redirect(url_for(".model_settings_page", key=key))


def _field(actor: Actor, key: str, name: str) -> tuple[Model, Field]:
    model = find_model(actor, key)
    for field in model.fields:
        if field.key == name:
            check_sees_choices(actor, field)
            return model, field
    raise NotFound(f"{model.name} has no field {quoted(name)}.")


def _unaccepted(dependents: list[Dependent]) -> list[Dependent]:
    """What would not follow, unless the page that was sent had listed just that."""
    left_behind = [dependent for dependent in dependents if dependent.problem]
    return [] if request.form.get("accepted") == fingerprint_of(left_behind) else left_behind


def _done(key: str, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".model_settings_page", key=key))
