from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flask import Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response
from myapp.core.web.security import accepts_uploads
from myapp.data.access import find_model, known_models
from myapp.data.area import data
from myapp.data.importing.files import SUFFIXES
from myapp.data.importing.history import recent_imports
from myapp.data.importing.pages import diagram, uploads
from myapp.data.importing.pages.forms import ReadingForm, UploadForm, listed, preview_form
from myapp.data.importing.pages.overview import overview_form
from myapp.data.importing.pages.uploads import UploadState
from myapp.data.importing.planning import destination
from myapp.data.importing.progress import read_progress
from myapp.data.importing.running import may_import
from myapp.data.importing.schemas import MAX_MEGABYTES, MAX_ROWS
from myapp.data.importing.survey import left_out_notes
from myapp.data.importing.undoing import undo_import
from myapp.data.long_work.tasks import start
from myapp.data.views.long_work import after


@data.route("/data/-/import", methods=["GET", "POST"], endpoint="import_new")
@data.route("/data/<key>/import", methods=["GET", "POST"])
@accepts_uploads(MAX_MEGABYTES)
@may_import
def import_start(actor: Actor, key: str | None = None) -> ResponseReturnValue:
    access, form = destination(actor, key), UploadForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            files = [(file.stream, file.filename) for file in form.file.data]
            return _to_upload(uploads.add_upload(actor, files, key))
    model = access.model if access else None
    return form.render(
        "imports/start.html",
        model=model,
        megabytes=MAX_MEGABYTES,
        rows=MAX_ROWS,
        suffixes=SUFFIXES,
        past=recent_imports(actor, model) if model else [],
    )


@data.route("/data/-/imports/<upload_id>", methods=["GET", "POST"])
@data.route("/data/-/imports/<upload_id>/<int:position>", methods=["GET", "POST"])
@may_import
def import_page(actor: Actor, upload_id: str, position: int | None = None) -> ResponseReturnValue:
    """With a position, it is the page of one of several tables."""
    state = uploads.upload_state(actor, upload_id)
    upload, contents = state.upload, state.contents
    model = find_model(actor, upload.model_key) if upload.model_key else None
    context = {"model": model, **vars(state)}
    if state.activity:
        return render_template("imports/working.html", **context)
    if contents.total and contents.total.saved:
        return render_template("imports/done.html", models=known_models(actor), **context)
    if not contents.tables:
        return render_template("imports/unreadable.html", **context)
    if position is None and len(contents.tables) > 1:
        return _overview(actor, state, context)
    return _table_page(actor, state, position or 0, context)


def _overview(actor: Actor, state: UploadState, context: dict[str, Any]) -> ResponseReturnValue:
    form, tables = overview_form(actor, state.contents), state.contents.tables
    if form.validate_on_submit():
        with form.showing_refusals(), _blaming(None):
            uploads.start_import(actor, state.upload.id, form.choices(actor))
            return _to_upload(state.upload.id)
    drawn = diagram.draw(
        [t.key for t in tables], [(link.table.key, link.target) for link in form.links]
    )
    names = {key: model.name for key, model in known_models(actor).items()}
    surveys = [table.survey for table in tables if table.survey]
    return form.render(
        "imports/overview.html",
        diagram=drawn,
        box=(diagram.WIDTH, diagram.HEIGHT),
        names=names | {table.key: table.choices.name for table in tables if table.choices.name},
        markers=sorted({marker for survey in surveys for marker in survey.markers}),
        left_out_notes=left_out_notes,
        **context,
    )


def _table_page(
    actor: Actor, state: UploadState, position: int, context: dict[str, Any]
) -> ResponseReturnValue:
    table, tables, upload_id = state.table(position), state.contents.tables, state.upload.id
    context |= {"table": table, "position": position, "is_one_of_several": len(tables) > 1}
    reading = ReadingForm.showing(table.reading, table.survey)
    if table.survey is None:
        return render_template("imports/unreadable.html", reading=reading, **context)
    form = preview_form(actor, table, table.survey, tables)
    if form.validate_on_submit():
        with form.showing_refusals(), _blaming(form.field_names()):
            if len(tables) > 1:
                uploads.choose(actor, upload_id, position, form.choices())
            else:
                uploads.start_import(actor, upload_id, [form.choices()])
            return _to_upload(upload_id)
    notes = list(left_out_notes(table.survey))
    return form.render("imports/preview.html", reading=reading, left_out=notes, **context)


@data.post("/data/-/imports/<upload_id>/reading")
@may_import
def import_read_again(actor: Actor, upload_id: str) -> ResponseReturnValue:
    """From the form of a table's reading, or from a button that changes one thing."""
    position, only = request.args.get("table", type=int), request.form.get("only")
    changes = {"empty": listed(request.form.get("empty")), "round_as_shown": True}
    with flashing_refusals():
        if only == "all_sheets":
            uploads.read_all_sheets(actor, upload_id)
        else:
            wanted = {only: changes[only]} if only and only in changes else ReadingForm().changes()
            uploads.read_again(actor, upload_id, position, wanted)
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
    return json_response({"working": bool(state.activity), "stage": stage, "percent": percent})


@data.post("/data/<key>/import/undo")
@may_import
def import_undo(actor: Actor, key: str) -> ResponseReturnValue:
    destination(actor, key)
    with flashing_refusals():
        return after(
            "undo_import", start(undo_import, actor, key, request.form.get("change", "")), key
        )
    return redirect(url_for("data.import_start", key=key))


def _to_upload(upload_id: str) -> ResponseReturnValue:
    return redirect(url_for("data.import_page", upload_id=upload_id))


@contextmanager
def _blaming(names: Mapping[str, str] | None) -> Iterator[None]:
    """By the form's own names. With None, the whole form is to blame."""
    try:
        yield
    except Invalid as error:
        fields = (
            {names.get(name, name): problem for name, problem in error.fields.items()}
            if names
            else {}
        )
        raise Invalid(error.message, fields=fields) from None
