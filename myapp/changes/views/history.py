"""What a user's agents changed, and Undo."""

from flask import flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.changes.area import changes
from myapp.changes.operations import list_agent_changes, undo_changes
from myapp.changes.schemas import Undo
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.core.guards import signed_in
from myapp.core.schemas import PageArguments
from myapp.core.web.responses import json_body, json_response, redirect_to_next


@changes.get("/account/changes")
@signed_in
def listing(actor: Actor) -> str:
    page = PageArguments.parse({"cursor": request.args.get("cursor")})
    return render_template("changes/list.html", page=list_agent_changes(actor, page))


@changes.post("/account/changes/undo")
@signed_in
def undo(actor: Actor) -> ResponseReturnValue:
    if request.is_json:
        undo_changes(actor, Undo.parse(json_body()).changes)
        return json_response({"ok": True})
    try:
        undo_changes(actor, request.form.getlist("change"))
        flash("Undone.")
    except DomainError as error:  # A lost permission too, which belongs beside the change.
        flash(error.for_people(), "danger")
    return redirect_to_next(url_for(".listing"))
