from flask import Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.automations.area import automations
from myapp.automations.operations.inbox import clear_read, mark_read, my_notifications, unread_count
from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.schemas import PageArguments
from myapp.core.web.responses import json_response


@automations.get("/inbox")
@signed_in
def inbox(actor: Actor) -> str:
    page = my_notifications(actor, PageArguments(limit=50, cursor=request.args.get("cursor")))
    return render_template("automations/inbox.html", page=page, unread=unread_count(actor))


@automations.get("/inbox/unread")
@signed_in
def inbox_unread(actor: Actor) -> Response:
    return json_response({"unread": unread_count(actor)})


@automations.post("/inbox/read")
@signed_in
def inbox_read(actor: Actor) -> ResponseReturnValue:
    mark_read(actor, request.form.getlist("id") or None)
    return redirect(url_for(".inbox"))


@automations.post("/inbox/clear")
@signed_in
def inbox_clear(actor: Actor) -> ResponseReturnValue:
    clear_read(actor)
    return redirect(url_for(".inbox"))
