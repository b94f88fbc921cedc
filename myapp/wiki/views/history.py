from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.wiki.access import find_page, revision_of
from myapp.wiki.area import wiki
from myapp.wiki.links import html_for
from myapp.wiki.markdown import read_markdown
from myapp.wiki.operations import edits
from myapp.wiki.permissions import READ, UPDATE


@wiki.get("/<page_id>/history")
@requires(READ)
def history(actor: Actor, page_id: str) -> ResponseReturnValue:
    """One version, as a page or as its difference from the version before or from the newest."""
    page = find_page(actor, page_id)
    revision = revision_of(page, request.args.get("version", type=int))
    view = request.args.get("view", "changes")
    if view == "since":
        old, new = revision, revision_of(page)
    else:
        old, new = revision_of(page, max(revision.version - 1, 1)), revision
    return render_template(
        "wiki/history.html",
        page=page,
        revision=revision,
        revisions=edits.list_revisions(
            actor, page, PageArguments(cursor=request.args.get("cursor"))
        ),
        view=view,
        old=None if view != "since" and revision.version == 1 else old,
        new=new,
        html=html_for(actor, read_markdown(revision.content)) if view == "page" else None,
    )


@wiki.post("/<page_id>/history/<int:version>/restore")
@requires(READ, UPDATE)
def restore_revision(actor: Actor, page_id: str, version: int) -> ResponseReturnValue:
    edits.restore_revision(actor, page_id, version)
    flash(f"Version {version} is restored. The later ones stay in the history.")
    return redirect(url_for(".show", page_id=page_id))
