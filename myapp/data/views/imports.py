from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flask import Response, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response
from myapp.core.web.security import accepts_uploads
from myapp.data.access import find_model
from myapp.data.area import data
from myapp.data.importing import uploads
from myapp.data.importing.forms import ReadingForm, UploadForm, preview_form
from myapp.data.importing.planning import destination
from myapp.data.importing.progress import read_progress
from myapp.data.importing.running import may_import
from myapp.data.importing.schemas import MAX_MEGABYTES, MAX_ROWS, Choices, Reading


@data.route("/data/-/import", methods=["GET", "POST"], endpoint="import_new")
@data.route("/data/<key>/import", methods=["GET", "POST"])
@accepts_uploads(MAX_MEGABYTES)
@may_import
def import_start(actor: Actor, key: str | None = None) -> ResponseReturnValue:
    access, form = destination(actor, key), UploadForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            file = form.file.data
            return _to_upload(uploads.add_upload(actor, file.stream, file.filename, key))
    model = access.model if access else None
    return form.render("imports/start.html", model=model, megabytes=MAX_MEGABYTES, rows=MAX_ROWS)


@data.route("/data/-/imports/<upload_id>", methods=["GET", "POST"])
@may_import
def import_page(actor: Actor, upload_id: str) -> ResponseReturnValue:
    state = uploads.upload_state(actor, upload_id)
    upload, survey = state.upload, state.survey
    model = find_model(actor, upload.model_key) if upload.model_key else None
    context = {"model": model, **vars(state)}
    if state.is_working:
        return render_template("imports/working.html", **context)
    if state.report and state.report.saved:
        filled = find_model(actor, state.report.model)
        return render_template("imports/done.html", **context | {"model": filled})
    reading = ReadingForm.showing(Reading.model_validate(upload.reading), survey)
    if survey is None:
        return render_template("imports/unreadable.html", reading=reading, **context)
    earlier = Choices.model_validate(upload.choices) if upload.choices else None
    form = preview_form(actor, survey, model, upload.file_name, earlier)
    if form.validate_on_submit():
        with form.showing_refusals(), _blaming(form.field_names()):
            uploads.start_import(actor, upload_id, form.choices())
            return _to_upload(upload_id)
    return form.render("imports/preview.html", reading=reading, **context)


@data.post("/data/-/imports/<upload_id>/reading")
@may_import
def import_read_again(actor: Actor, upload_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        uploads.read_again(actor, upload_id, ReadingForm().reading())
    return _to_upload(upload_id)


@data.post("/data/-/imports/<upload_id>/discard")
@may_import
def import_discard(actor: Actor, upload_id: str) -> ResponseReturnValue:
    key = uploads.upload_state(actor, upload_id).upload.model_key
    with flashing_refusals():
        uploads.discard_upload(actor, upload_id)
        return redirect(url_for("data.import_start" if key else "data.import_new", key=key))
    return _to_upload(upload_id)


@data.get("/data/-/imports/<upload_id>/progress")
@may_import
def import_progress(actor: Actor, upload_id: str) -> Response:
    state = uploads.upload_state(actor, upload_id)
    stage, percent = read_progress(state.upload.job_id)
    return json_response({"working": state.is_working, "stage": stage, "percent": percent})


def _to_upload(upload_id: str) -> ResponseReturnValue:
    return redirect(url_for("data.import_page", upload_id=upload_id))


@contextmanager
def _blaming(names: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        fields = {names.get(name, name): problem for name, problem in error.fields.items()}
        raise Invalid(error.message, fields=fields) from None
