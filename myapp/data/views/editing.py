"""Editing one cell of the table, and emptying the trash.

An editor answers a script with the form to show, or with `saved` once there is nothing more to ask.
"""

from datetime import datetime

from flask import get_template_attribute, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response
from myapp.data.access import ModelAccess, access_record
from myapp.data.area import data
from myapp.data.changes import check_not_read_only
from myapp.data.forms.record import RecordForm
from myapp.data.grid.edits import change_that_made
from myapp.data.long_work.tasks import start
from myapp.data.operations.fields import check_not_computed
from myapp.data.operations.trash import empty_trash
from myapp.data.permissions import DELETE, READ, WRITE
from myapp.data.presenting import presenter_for
from myapp.data.types.base import Field
from myapp.data.views.long_work import after


@data.route("/data/<key>/<record_id>/cells/<name>", methods=["GET", "POST"])
@requires(READ, WRITE)
def cell_editor(actor: Actor, key: str, record_id: str, name: str) -> ResponseReturnValue:
    access, row = access_record(actor, record_id, "write")
    access.require("read")
    field = own_field(access, name)
    form = RecordForm(access, [field], presenter_for(access, (field,)).record(row._mapping))
    if saved := form.save():
        draw = get_template_attribute("data/grid.html", "cell_content")
        html, change = str(draw(access, saved, field)), None
        if saved.version != form.version:
            change = change_that_made(actor, record_id, saved.version)
        return json_response({"saved": True, "html": html, "change": change})
    return json_response({"html": render_template("data/cell_editor.html", form=form)})


@data.post("/data/<key>/trash/empty")
@requires(DELETE)
def empty_model_trash(actor: Actor, key: str) -> ResponseReturnValue:
    with flashing_refusals():
        until = request.args.get("until", type=datetime.fromisoformat)
        if until is None or until.tzinfo is None:
            raise Invalid("This page is out of date. Reload it and try again.")
        return after("empty_trash", start(empty_trash, actor, key, until=until), key)
    return redirect(url_for(".trash_page", key=key))


def own_field(access: ModelAccess, name: str) -> Field:
    """Not a built-in one, and not a personal one that the actor cannot see."""
    field = access.field(access.model.field(name, "field").key, "field")
    check_not_computed(field, "field")
    check_not_read_only(access, [field.column])
    return field
