"""The page that shows how far a long operation is, and then how it ended."""

from flask import Response, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.web.responses import json_response
from myapp.core.web.urls import app_path
from myapp.data import catalog
from myapp.data.access import knows
from myapp.data.area import data
from myapp.data.importing.progress import read_progress
from myapp.data.importing.undoing import Undone
from myapp.data.long_work.tasks import Queued, task_state

# By operation, what is said once it is done.
_DONE = {
    "change_model": "Saved.",
    "add_numbers": "Added. Every record has its number.",
    "change_field": "Saved.",
    "convert_field": "Changed. The values as they were are in an archived field.",
    "rename_choice": "Renamed.",
    "archive_field": "Archived. Its values are kept.",
    "restore_field": "Restored, with its values.",
    "empty_field": "Emptied.",
    "erase_model": "Erased.",
    "undo_import": "Undone. What the import added is in the trash.",
    "empty_trash": "The trash has been emptied.",
}


def after(operation: str, outcome: object, key: str, name: str = "") -> ResponseReturnValue:
    """Where to go with what `start` gave."""
    if isinstance(outcome, Queued):
        return redirect(url_for("data.task_page", task_id=outcome.task_id))
    flash(_DONE[operation] + (outcome.remark if isinstance(outcome, Undone) else ""))
    return redirect(_origin(operation, key, name))


@data.get("/data/-/tasks/<task_id>")
@signed_in
def task_page(actor: Actor, task_id: str) -> ResponseReturnValue:
    state = task_state(actor, task_id)
    operation, key = state.task.operation, state.task.arguments["key"]
    name = state.task.arguments.get("name", "")
    if state.is_working or state.error:
        model = catalog.model_by_id(state.task.model_id)
        context = {"model": model} if model and knows(actor, model) else {}
        back = _origin(operation, key, name)
        return render_template("data/task.html", state=state, key=key, back=back, **context)
    if operation == "tally_conversion":
        return redirect(url_for(".field_type_page", key=key, name=name, preview=task_id))
    result = state.task.result if operation == "undo_import" else None
    return after(operation, result and Undone.model_validate(result), key, name)


@data.get("/data/-/tasks/<task_id>/progress")
@signed_in
def task_progress(actor: Actor, task_id: str) -> Response:
    state = task_state(actor, task_id)
    stage, percent = ("Finishing", None) if state.is_published else read_progress(state.task.job_id)
    return json_response({"working": state.is_working, "stage": stage, "percent": percent})


def _origin(operation: str, key: str, name: str) -> str:
    if operation == "erase_model":
        return url_for("data.deleted_models_page")
    if operation == "undo_import":  # The model may have gone with it.
        return (
            url_for("data.import_start", key=key) if key in catalog.models() else app_path("/data")
        )
    if operation == "empty_trash":
        return url_for("data.trash_page", key=key)
    if operation == "rename_choice":
        return url_for("data.field_page", key=key, name=name)
    return url_for("data.model_settings_page", key=key)
