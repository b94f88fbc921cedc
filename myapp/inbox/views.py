from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import RadioField, SelectChoice

from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.net.mail import mail_is_set_up
from myapp.core.schemas import PageArguments
from myapp.core.web.forms import Form
from myapp.core.web.responses import json_response, redirect_to_next
from myapp.core.web.urls import app_path
from myapp.inbox.area import inbox
from myapp.inbox.following import followed, set_following
from myapp.inbox.items import items_of
from myapp.inbox.mailing import DIGEST_AT, frequency_of
from myapp.inbox.operations import (
    ChooseMail,
    choose_mail,
    clear_read,
    mark_read,
    my_notifications,
    open_item,
    unread_count,
)

# The address in 0.1.0, which bookmarks and notifications' own links may hold.
_FORMER = "/automation/inbox"


@inbox.get(_FORMER)
@inbox.get("/inbox")
@signed_in
def index(actor: Actor) -> str:
    page = my_notifications(actor, requested_page())
    return render_template(
        "inbox/index.html",
        items=items_of(actor, page.rows),
        next_cursor=page.next_cursor,
        unread=unread_count(actor),
    )


def requested_page() -> PageArguments:
    return PageArguments(limit=50, cursor=request.args.get("cursor"))


@inbox.get("/inbox/<note_id>/open")
@signed_in
def open_note(actor: Actor, note_id: str) -> ResponseReturnValue:
    link = open_item(actor, note_id).link or "/inbox"
    return redirect(app_path(link) if link.startswith("/") else link)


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
    return redirect_to_next(url_for(".index"))


@inbox.post(f"{_FORMER}/clear")
@inbox.post("/inbox/clear")
@signed_in
def clear(actor: Actor) -> ResponseReturnValue:
    clear_read(actor)
    return redirect(url_for(".index"))


@inbox.get("/inbox/following")
@signed_in
def following(actor: Actor) -> str:
    links, next_cursor = followed(actor, requested_page())
    return render_template("inbox/following.html", links=links, next_cursor=next_cursor)


@inbox.post("/inbox/following")
@signed_in
def follow(actor: Actor) -> ResponseReturnValue:
    is_on = request.form.get("follow") == "yes"
    set_following(actor, request.form.get("id", ""), is_on=is_on)
    flash("You will hear of changes and comments." if is_on else "You no longer follow it.")
    return redirect_to_next(url_for(".following"))


class MailForm(Form):
    frequency = RadioField(
        "Mail me what arrives in my Inbox",
        choices=[
            SelectChoice("at_once", "At once"),
            SelectChoice("daily", f"In one digest a day, at {DIGEST_AT:%H:%M}"),
            SelectChoice("none", "Never"),
        ],
        description="What you have read by then is left out.",
    )


@inbox.route("/inbox/settings", methods=["GET", "POST"])
@signed_in
def settings(actor: Actor) -> ResponseReturnValue:
    form = MailForm(frequency=frequency_of(actor.me))
    if form.validate_on_submit():
        with form.showing_refusals():
            choose_mail(actor, ChooseMail.parse({"frequency": form.frequency.data}))
            flash("Saved.")
            return redirect(url_for(".settings"))
    return form.render("inbox/settings.html", has_mail=mail_is_set_up())
