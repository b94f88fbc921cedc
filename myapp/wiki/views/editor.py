"""The editor, and what its script asks for."""

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Conflict, Invalid, quoted
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES, download
from myapp.core.guards import requires
from myapp.core.web.responses import json_body, json_response
from myapp.core.web.security import accepts_uploads
from myapp.wiki.access import find_page, may_edit, revision_of
from myapp.wiki.area import wiki
from myapp.wiki.forms import PageForm, Preview, TickTask
from myapp.wiki.links import html_for
from myapp.wiki.markdown import read_markdown
from myapp.wiki.models import WikiPage
from myapp.wiki.operations import edits, files
from myapp.wiki.permissions import AUTHOR, CREATE, READ, UPDATE
from myapp.wiki.schemas import page_text


@wiki.route("/new", methods=["GET", "POST"])
@requires(READ, CREATE)
def new(actor: Actor) -> ResponseReturnValue:
    form, parent_id = PageForm(), request.args.get("parent")
    parent = (
        find_page(
            actor,
            parent_id,
            in_trash=None if form.is_submitted() else False,
            to_edit=not form.is_submitted(),
        )
        if parent_id
        else None
    )
    if parent and parent.deleted_at:
        flash("Its parent was deleted meanwhile, so the page goes to the top level.")
        parent = None
    if form.validate_on_submit():
        with form.showing_refusals():
            _check_still_open(actor, parent)
            page = edits.write_page(actor, parent.id if parent else None, form.as_draft())
            return _saved(page, form)
    return form.render("wiki/edit.html", page=None, parent=parent, conflict=None)


@wiki.route("/<page_id>/edit", methods=["GET", "POST"])
@requires(READ, UPDATE)
def edit(actor: Actor, page_id: str) -> ResponseReturnValue:
    is_saving = request.method == "POST"
    page = find_page(actor, page_id, in_trash=None if is_saving else False, to_edit=not is_saving)
    form, conflict = PageForm(obj=revision_of(page)), None
    if form.validate_on_submit():
        with form.showing_refusals():
            if page.deleted_at:
                raise Conflict(
                    "Someone deleted this page meanwhile. Restore it from the trash, then save again."
                )
            _check_still_open(actor, page)
            try:
                return _save(actor, page, form)
            except edits.EditConflict as error:
                conflict = error
                form.process(obj=error.draft, version=error.version, draft=form.draft.data)
                form.version.raw_data = None  # Or it would show the version that was sent.
                raise
    return form.render("wiki/edit.html", page=page, parent=None, conflict=conflict)


def _check_still_open(actor: Actor, page: WikiPage | None) -> None:
    """As a conflict, which leaves the text in the editor."""
    if page and not may_edit(actor, page):
        raise Conflict(f"Only some people may change {quoted(page.title)} now. Nothing was saved.")


def _save(actor: Actor, page: WikiPage, form: PageForm) -> ResponseReturnValue:
    seen, newest = form.version.data or 0, page.version
    edits.save_page(actor, page.id, form.as_draft(), seen_version=seen)
    if seen != newest:
        flash("Saved, together with the changes that were made meanwhile.")
    return _saved(page, form)


def _saved(page: WikiPage, form: PageForm) -> ResponseReturnValue:
    return redirect(url_for(".show", page_id=page.id, saved=form.draft.data or None))


@wiki.post("/preview")
@requires(READ)
def preview(actor: Actor) -> Response:
    document = read_markdown(page_text(Preview.parse(json_body()).content))
    return json_response({"html": str(html_for(actor, document))})


@wiki.post("/<page_id>/tasks")
@requires(READ, UPDATE, AUTHOR)
def tick_task(actor: Actor, page_id: str) -> Response:
    task = TickTask.parse(json_body())
    page = edits.tick_task(actor, page_id, task.line, task.done, seen_version=task.version)
    return json_response({"version": page.version})


@wiki.post("/files")
@accepts_uploads(MAX_ATTACHMENT_MEGABYTES)
@requires(AUTHOR)
def upload(actor: Actor) -> Response:
    if not (sent := request.files.get("file")):
        raise Invalid.at("file", "Choose a file.")
    file = files.add_file(actor, sent.stream, sent.filename or "")
    result = {"name": file.name, "path": files.file_path(file.id), "isImage": file.is_image}
    return json_response(result, 201)


@wiki.get("/files/<file_id>")
@requires(READ)
def show_file(actor: Actor, file_id: str) -> Response:
    return download(files.get_file(actor, file_id), show_image=True)
