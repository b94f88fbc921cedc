"""Deleting pages, bringing them back, and erasing them."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, func, select, update

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db, rows_changed
from myapp.core.db.cache import configuration_changed
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, quoted
from myapp.core.files import StoredFile, delete_files
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.tools import Consequences
from myapp.core.util import clock
from myapp.core.util.ids import digest
from myapp.core.util.text import counted
from myapp.core.web.urls import absolute_url
from myapp.wiki import tree
from myapp.wiki.access import LIVE, find_page, locked_page, visible
from myapp.wiki.area import wiki
from myapp.wiki.limits import Level, levels
from myapp.wiki.models import Reference, Revision, WikiPage
from myapp.wiki.operations.files import WIKI_FILES
from myapp.wiki.permissions import DELETE, READ
from myapp.wiki.schemas import DeletedPages, PageId
from myapp.wiki.search import embedding, index
from myapp.wiki.store import PAGE

_NAMED_ON_CARD = 5


@wiki.tool(
    "wiki_delete_page",
    label="Delete a wiki page",
    writes=True,
    destructive=True,
    when_cut="All of the pages were deleted; the trash at its url lists them.",
)
@requires(DELETE)
def delete_page(actor: Actor, args: PageId) -> DeletedPages:
    """Move a page and all under it to the trash, from where a person can restore them."""
    page = locked_page(actor, args.id)
    stayed = {}
    for child in _staying(actor, page):
        stayed[child.id] = child.parent_id
        tree.lift(child, page.parent_id)
    ids = [row.id for row in tree.in_tree_order(actor, page.id)]
    linking = _count_linking(actor, page)
    db.session.execute(
        update(WikiPage)
        .where(WikiPage.id.in_(select(tree.subtree(page.id).c.id)))
        .values(deleted_at=clock.now(), deleted_by=actor.user_id, trashed_with=page.id)
    )
    index.set_trashed(page.id, True)
    before = {"parent_id": page.parent_id, "pages": len(ids)} | (
        {"stayed": stayed} if stayed else {}
    )
    activity.record(actor, Entry("page.deleted", PAGE, page.id, before, None, page.version))
    return DeletedPages(page_ids=ids, url=absolute_url("/wiki/trash"), linked_from=linking or None)


def _staying(actor: Actor, page: WikiPage) -> Sequence[WikiPage]:
    """The topmost pages under it that the actor may not change, and so cannot delete either.

    To refuse the deletion would tell of a hidden one.
    """
    return [one for one in tree.topmost_closed(actor, page, Level.EDIT) if not one.deleted_at]


def staying_note(actor: Actor, page: WikiPage) -> list[str]:
    seen = any(levels(actor)[child.id] == Level.READ for child in _staying(actor, page))
    return ["The pages under it that you may only read stay, and move up."] if seen else []


@delete_page.preview
def _preview_delete(actor: Actor, args: PageId) -> Consequences:
    page = find_page(actor, args.id)
    below = tree.in_tree_order(actor, page.id, Level.EDIT)[1:]
    effects = ([_going_along(actor, below)] if below else []) + staying_note(actor, page)
    if linking := _count_linking(actor, page):
        effects.append(f"Links from {counted(linking, 'other page')} break until it is restored.")
    return Consequences(
        effects=[*effects, "It can be restored from the wiki's trash."],
        state=digest(repr([(row.id, row.version) for row in below])),
    )


def links_into(page: WikiPage) -> ColumnElement[bool]:
    """The live pages elsewhere that link to this one, or to one under it."""
    going = select(tree.subtree(page.id).c.id)
    linking = select(Reference.page_id).where(Reference.target_id.in_(going))
    return LIVE & WikiPage.id.in_(linking) & WikiPage.id.not_in(going)


def _count_linking(actor: Actor, page: WikiPage) -> int:
    linking = select(func.count(WikiPage.id)).where(links_into(page), visible(actor))
    return db.session.execute(linking).scalar_one() if actor.can(READ) else 0


def _going_along(actor: Actor, below: Sequence[tree.Node]) -> str:
    count = "1 page under it goes" if len(below) == 1 else f"{len(below):,} pages under it go"
    names = ", ".join(quoted(row.title) for row in below[:_NAMED_ON_CARD])
    more = f" and {len(below) - _NAMED_ON_CARD:,} more" if below[_NAMED_ON_CARD:] else ""
    return f"{count} to the trash too{f': {names}{more}' if actor.can(READ) else ''}."


@requires(READ, DELETE)
def list_trash(actor: Actor, paging: PageArguments) -> tuple[Slice[WikiPage], dict[str, int]]:
    """The pages that somebody deleted, latest first, and how many each deletion holds."""
    deleted = select(WikiPage).where(
        WikiPage.trashed_with.is_not(None), WikiPage.trashed_with == WikiPage.id, visible(actor)
    )
    found = paginate(deleted, paging, WikiPage.deleted_at, WikiPage.id)
    sizes = db.session.execute(
        select(WikiPage.trashed_with, func.count())
        .where(WikiPage.trashed_with.in_([page.id for page in found.rows]), visible(actor))
        .group_by(WikiPage.trashed_with)
    )
    return found, {str(page_id): size for page_id, size in sizes}


@requires(DELETE)
@transaction()
def restore_page(actor: Actor, page_id: str) -> WikiPage:
    """Bring back what one deletion took. Pages that were deleted separately stay in the trash.

    If its parent is in the trash, the page goes under the nearest page above that is not, and is
    as private there as it was.
    """
    page = _deleted_page(actor, page_id)
    parent_id = page.parent_id
    while parent_id and (parent := find_page(actor, parent_id, in_trash=None)).deleted_at:
        parent_id = parent.parent_id
    if parent_id != page.parent_id:
        tree.lift(page, parent_id)
    index.set_trashed(page.id, False)
    db.session.execute(
        update(WikiPage)
        .filter_by(trashed_with=page.id)
        .values(deleted_at=None, deleted_by=None, trashed_with=None)
    )
    after = {"parent_id": parent_id, "pages": tree.size(actor, page.id)}
    _take_back_those_that_stayed(page)
    embedding.schedule()
    activity.record(actor, Entry("page.restored", PAGE, page.id, {}, after, page.version))
    return page


def _take_back_those_that_stayed(page: WikiPage) -> None:
    """Unless they have been moved since, or opened to others."""
    deletions = select(Activity.before).filter_by(subject_id=page.id, action="page.deleted")
    before = db.session.scalar(deletions.order_by(Activity.id.desc()).limit(1)) or {}
    for child_id, parent_id in before.get("stayed", {}).items():
        child = db.session.get(WikiPage, child_id, populate_existing=True)
        if child and child.access and child.parent_id == page.parent_id:
            child.position, child.parent_id = tree.last_position(parent_id), parent_id
            tree.pass_limits_down(child)


@requires(DELETE, session_only=True)
@transaction()
def erase_page(actor: Actor, page_id: str) -> None:
    """Remove what one deletion took for good, with its history and the files that only it used."""
    if not actor.is_admin:
        raise Forbidden("Only an admin can erase pages.")
    page = _deleted_page(actor, page_id)
    ids = select(WikiPage.id).filter_by(trashed_with=page.id).correlate(None)
    _rehome_separately_deleted(page)
    used_here = select(Reference.target_id).where(Reference.page_id.in_(ids))
    used_elsewhere = select(Reference.target_id).where(Reference.page_id.not_in(ids))
    delete_files(WIKI_FILES & StoredFile.id.in_(used_here) & StoredFile.id.not_in(used_elsewhere))
    erased = list(db.session.scalars(ids))
    for erased_id in erased:
        index.remove_from_index(erased_id)
    embedding.forget(ids)
    db.session.execute(delete(Reference).where(Reference.page_id.in_(ids)))
    db.session.execute(delete(Revision).where(Revision.page_id.in_(ids)))
    db.session.execute(
        update(Activity).where(Activity.subject_id.in_(ids)).values(before=None, after=None)
    )
    count = rows_changed(delete(WikiPage).filter_by(trashed_with=page.id))
    if levels(actor).keys() & erased:
        configuration_changed()
    activity.record(actor, Entry("page.erased", PAGE, page.id, {"pages": count, "ids": erased}))


def _deleted_page(actor: Actor, page_id: str) -> WikiPage:
    page = locked_page(actor, page_id, in_trash=True)
    if page.trashed_with != page.id:
        root = find_page(actor, page.trashed_with or "", in_trash=True)
        raise Conflict(f"This page was deleted along with {quoted(root.title)}. Choose that one.")
    return page


def _rehome_separately_deleted(page: WikiPage) -> None:
    going = select(WikiPage.id).filter_by(trashed_with=page.id).correlate(None)
    staying = select(WikiPage).where(
        WikiPage.parent_id.in_(going), WikiPage.trashed_with != page.id
    )
    for child in db.session.scalars(staying).all():
        tree.lift(child, page.parent_id)
