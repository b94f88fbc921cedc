"""Reading, moving and deleting pages."""

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.db.transactions import transaction
from myapp.core.errors import quoted
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_body, json_response
from myapp.wiki.access import find_page, may_edit, revision_of
from myapp.wiki.area import wiki
from myapp.wiki.links import html_for
from myapp.wiki.markdown import read_markdown
from myapp.wiki.operations import moves, reads, trash
from myapp.wiki.permissions import DELETE, READ, UPDATE
from myapp.wiki.search.index import pages_titled
from myapp.wiki.views.pane import branch, pane_for

_RECENT = 15
_MAX_POSITION = 2**62


class _NotAgreed(Exception):
    """Rolls a move back."""


@wiki.context_processor
def _helpers() -> dict[str, object]:
    return {"pane_for": pane_for, "name_of": directory.name_of, "may_edit": may_edit}


@wiki.get("")
@requires(READ)
def index(actor: Actor) -> ResponseReturnValue:
    return render_template("wiki/index.html", recent=reads.recent_pages(actor, _RECENT))


@wiki.get("/by-title")
@requires(READ)
def by_title(actor: Actor) -> ResponseReturnValue:
    """Where a `[[link]]` leads. The browser keeps its `#heading` across the redirect."""
    title = request.args.get("title", "")
    if len(pages := pages_titled(actor, title)) == 1:
        return redirect(url_for(".show", page_id=pages[0]))
    flash(f"{'Several pages are' if pages else 'No page is'} called {quoted(title)}.", "warning")
    return redirect(url_for(".search", q=title))


@wiki.get("/<page_id>")
@requires(READ)
def show(actor: Actor, page_id: str) -> ResponseReturnValue:
    page = find_page(actor, page_id, in_trash=None if actor.can(DELETE) else False)
    revision = revision_of(page)
    document = read_markdown(revision.content)
    return render_template(
        "wiki/page.html",
        page=page,
        revision=revision,
        html=html_for(actor, document),
        headings=[heading for heading in document.headings if heading.level <= 3],
        backlinks=reads.backlinks(actor, page),
    )


@wiki.get("/branch")
@requires(READ)
def show_branch(actor: Actor) -> ResponseReturnValue:
    """More of the tree, as list items."""
    after = max(-1, min(request.args.get("after", -1, type=int), _MAX_POSITION))
    return render_template(
        "wiki/branch.html", branch=branch(actor, request.args.get("parent") or None, after)
    )


@wiki.post("/<page_id>/move")
@requires(UPDATE)
def move(actor: Actor, page_id: str) -> Response:
    """One that changes who has access answers with a question, to be sent back as `agreed`."""
    place = json_body()
    agreed = place.pop("agreed", None)
    try:
        with transaction(), activity.capturing() as entries:
            moved = moves.move_page(actor, place | {"id": page_id})
            if (told := " ".join(moves.access_changes(actor, entries))) not in ("", agreed):
                raise _NotAgreed
    except _NotAgreed:
        return json_response({"question": told})
    return json_response(moved.model_dump())


@wiki.post("/<page_id>/delete")
@requires(DELETE)
def delete(actor: Actor, page_id: str) -> ResponseReturnValue:
    page = find_page(actor, page_id)
    parent_id, notes = page.parent_id, trash.staying_note(actor, page)
    count = len(trash.delete_page(actor, {"id": page_id}).page_ids)
    gone = "The page is in the trash." if count == 1 else f"{count:,} pages are in the trash."
    flash(" ".join([gone, *notes]))
    return redirect(url_for(".show", page_id=parent_id) if parent_id else url_for(".index"))


@wiki.get("/trash")
@requires(READ, DELETE)
def show_trash(actor: Actor) -> ResponseReturnValue:
    deleted, sizes = trash.list_trash(actor, PageArguments(cursor=request.args.get("cursor")))
    return render_template("wiki/trash.html", deleted=deleted, sizes=sizes)


@wiki.post("/<page_id>/restore")
@requires(DELETE)
def restore(actor: Actor, page_id: str) -> ResponseReturnValue:
    former_parent_id = find_page(actor, page_id, in_trash=None).parent_id
    with flashing_refusals():
        page = trash.restore_page(actor, page_id)
        moved = " Its parent is in the trash, so it went higher up."
        flash(f"{quoted(page.title)} is back.{moved if page.parent_id != former_parent_id else ''}")
    return redirect(url_for(".show", page_id=page_id))


@wiki.post("/<page_id>/erase")
@requires(DELETE)
def erase(actor: Actor, page_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        trash.erase_page(actor, page_id)
        flash("Erased for good.")
    return redirect(url_for(".show_trash"))
