"""What the timeline's forms post to, and what the pages of records and of the wiki draw it with."""

from collections.abc import Sequence

from flask import Response, flash, request
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from myapp.accounts import directory
from myapp.comments import operations
from myapp.comments.access import READS_SUBJECTS, find_comment, find_subject
from myapp.comments.area import WRITE, comments
from myapp.comments.finding import EXPORT_HEADER, comment_counts, export_comments
from myapp.comments.mentions import mention_of, render_comment
from myapp.comments.presenting import agent_name
from myapp.comments.schemas import AddComment, EditComment
from myapp.comments.timeline import Happening, Timeline, timeline_of
from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity
from myapp.core.db import paging
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES, download
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.search.terms import fold
from myapp.core.util.spreadsheets import download_table
from myapp.core.web.errors import wants_json
from myapp.core.web.responses import json_response, redirect_to_next
from myapp.core.web.security import accepts_uploads
from myapp.core.web.session import current_actor
from myapp.core.web.urls import app_path
from myapp.inbox.following import is_following
from myapp.inbox.operations import mark_subject_read

_SUGGESTIONS = 8
_PAGE_HISTORY = 10

for helper in (agent_name, comment_counts, is_following, render_comment):
    comments.add_app_template_global(helper)
comments.add_app_template_global(operations.may_edit, "may_edit_comment")
comments.add_app_template_global(operations.may_delete, "may_delete_comment")


@comments.app_template_global()
def opened_timeline(subject_id: str, history: Sequence[Happening], older: str | None) -> Timeline:
    """A person who comes to the page has read what their Inbox says of it. A script has not."""
    if request.method == "GET" and not wants_json():
        mark_subject_read(current_actor(), subject_id)
    before = paging.cursor_moment(request.args["before"]) if "before" in request.args else None
    return timeline_of(subject_id, history, older, before=before, pinned=request.args.get("thread"))


@comments.app_template_global()
def page_history(page_id: str) -> tuple[list[Happening], str | None]:
    """Who did what and when. The page's History has the differences."""
    wanted = PageArguments(limit=_PAGE_HISTORY, cursor=request.args.get("cursor"))
    found = paging.paginate(select(Activity).filter_by(subject_id=page_id), wanted, Activity.id)
    return [(row, None) for row in found.rows], found.next_cursor


@comments.post("/comments")
@accepts_uploads(MAX_ATTACHMENT_MEGABYTES)
@requires(WRITE, READS_SUBJECTS)
def add(actor: Actor) -> ResponseReturnValue:
    args = AddComment.parse(
        {name: request.form.get(name, "") for name in ("id", "text", "replyTo")}
    )
    uploads = [(one.stream, one.filename) for one in request.files.getlist("files") if one.filename]
    if notice := operations.add_with_files(actor, args, uploads).notice:
        flash(notice, "warning")
    return _back(actor, args.id)


@comments.post("/comments/<comment_id>/edit")
@requires(WRITE)
def edit(actor: Actor, comment_id: str) -> ResponseReturnValue:
    args = EditComment.parse({"text": request.form.get("text", "")})
    if missed := operations.edit_comment(actor, comment_id, args):
        flash(" ".join(missed), "warning")
    return _back(actor, find_comment(actor, comment_id).subject_id)


@comments.post("/comments/<comment_id>/resolve")
@requires(WRITE)
def resolve(actor: Actor, comment_id: str) -> ResponseReturnValue:
    operations.resolve_thread(actor, comment_id, is_resolved=request.form.get("resolved") == "yes")
    return _back(actor, find_comment(actor, comment_id).subject_id)


@comments.post("/comments/<comment_id>/delete")
@requires(WRITE)
def delete(actor: Actor, comment_id: str) -> ResponseReturnValue:
    subject_id = find_comment(actor, comment_id).subject_id
    operations.erase_comment(actor, comment_id)
    flash("The comment is deleted.")
    return _back(actor, subject_id)


@comments.get("/comments/people")
@requires(WRITE)
def people_to_mention(actor: Actor) -> Response:
    typed = f" {fold(request.args.get('search', ''))}"
    active = (one for one in directory.people().values() if one.active)
    found = [one for one in active if typed in f" {fold(one.name)}"][:_SUGGESTIONS]
    return json_response({"items": [{"name": one.name, "text": mention_of(one)} for one in found]})


@comments.get("/comments/files/<file_id>")
@requires(READS_SUBJECTS)
def attachment(actor: Actor, file_id: str) -> Response:
    return download(operations.find_attachment(actor, file_id), show_image=True)


@comments.get("/comments/wiki.csv")
@comments.get("/data/<key>/comments.csv")
@requires(READS_SUBJECTS)
def export(actor: Actor, key: str | None = None) -> Response:
    rows = export_comments(actor, key)
    return download_table(f"{key or 'wiki'}-comments.csv", EXPORT_HEADER, rows, actor.formats)


def _back(actor: Actor, subject_id: str) -> ResponseReturnValue:
    return redirect_to_next(app_path(find_subject(actor, subject_id).path or ""))
