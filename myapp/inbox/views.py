from flask import Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.schemas import PageArguments
from myapp.core.web.responses import json_response
from myapp.inbox.area import inbox
from myapp.inbox.operations import clear_read, mark_read, my_notifications, unread_count

# The address in 0.1.0, which bookmarks and notifications' own links may hold.
_FORMER = "/automation/inbox"


@inbox.get(_FORMER)
@inbox.get("/inbox")
@signed_in
def index(actor: Actor) -> str:
    page = my_notifications(actor, PageArguments(limit=50, cursor=request.args.get("cursor")))
    return render_template("inbox/index.html", page=page, unread=unread_count(actor))


@inbox.get(f"{_FORMER}/unread")
@inbox.get("/inbox/unread")
@signed_in
def unread(actor: Actor) -> Response:
    return json_response({"unread": unread_count(actor)})


@inbox.post(f"{_FORMER}/read")
@inbox.post("/inbox/read")
@signed_in
def read(actor: Actor) -> ResponseReturnValue:
    mark_read(actor, request.form.getlist("id") or None)
    return redirect(url_for(".index"))


@inbox.post(f"{_FORMER}/clear")
@inbox.post("/inbox/clear")
@signed_in
def clear(actor: Actor) -> ResponseReturnValue:
    clear_read(actor)
    return redirect(url_for(".index"))
