"""Editing in the table: one cell, or the selected records.

An editor answers a script with the form to show, or with `saved` once there is nothing more to ask.
"""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from flask import flash, get_template_attribute, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import DomainError, Invalid
from myapp.core.guards import requires
from myapp.core.util.text import counted
from myapp.core.util.wording import for_people
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response, redirect_to_next
from myapp.data.access import ModelAccess, access_record
from myapp.data.area import data
from myapp.data.changes import check_not_read_only
from myapp.data.forms.listing import Listing
from myapp.data.forms.record import RecordForm
from myapp.data.grid.edits import change_that_made
from myapp.data.long_work.tasks import start
from myapp.data.operations.bulk.selected import (
    delete_records,
    erase_records,
    matching_ids,
    restore_records,
)
from myapp.data.operations.fields import check_not_computed
from myapp.data.operations.trash import empty_trash
from myapp.data.permissions import DELETE, READ, READ_SCHEMA, WRITE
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


@data.get("/data/<key>/selected/matching")
@requires(READ_SCHEMA, READ)
def select_matching(actor: Actor, key: str) -> ResponseReturnValue:
    """The browser holds the ids, so a record that matches only later is never changed unseen."""
    return json_response({"ids": matching_ids(actor, Listing.from_request(actor, key).state)})


@data.post("/data/<key>/selected/delete")
@requires(DELETE)
def delete_selected(actor: Actor, key: str) -> ResponseReturnValue:
    _act_on_selected(partial(delete_records, actor, key), "Moved {} to the trash.")
    return redirect_to_next(url_for(".table_page", key=key))


@data.post("/data/<key>/selected/restore")
@requires(DELETE)
def restore_selected(actor: Actor, key: str) -> ResponseReturnValue:
    _act_on_selected(partial(restore_records, actor), "Restored {}.")
    return redirect(url_for(".trash_page", key=key))


@data.post("/data/<key>/selected/erase")
@requires(DELETE)
def erase_selected(actor: Actor, key: str) -> ResponseReturnValue:
    _act_on_selected(partial(erase_records, actor), "Erased {}.")
    return redirect(url_for(".trash_page", key=key))


@data.post("/data/<key>/trash/empty")
@requires(DELETE)
def empty_model_trash(actor: Actor, key: str) -> ResponseReturnValue:
    with flashing_refusals():
        until = request.args.get("until", type=datetime.fromisoformat)
        if until is None or until.tzinfo is None:
            raise Invalid("This page is out of date. Reload it and try again.")
        return after("empty_trash", start(empty_trash, actor, key, until=until), key)
    return redirect(url_for(".trash_page", key=key))


def _act_on_selected(action: Callable[[list[str]], str | None], outcome: str) -> None:
    """The action may return something more to say."""
    ids = selected_ids()
    try:
        notice = action(ids) or ""
        flash(f"{outcome.format(counted(len(ids), 'record'))} {notice}".strip())
    except DomainError as error:
        flash(_cause(error), "danger")


def own_field(access: ModelAccess, name: str) -> Field:
    """Not a built-in one, and not a personal one that the actor cannot see."""
    field = access.field(access.model.field(name, "field").key, "field")
    check_not_computed(field, "field")
    check_not_read_only(access, [field.column])
    return field


def selected_ids() -> list[str]:
    return list(dict.fromkeys(request.values.get("ids", "").split()))


def _cause(error: DomainError) -> str:
    """A batch's refusal without the number of its part, which no person sent."""
    cause = for_people(" ".join(error.fields.values()) or error.message.split(": ", 1)[-1])
    return f"{cause} No record was changed."
