"""Reverses one activity entry through the usual operations, unless later work would be lost."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.core.guards import requires
from myapp.wiki import store, tree
from myapp.wiki.access import LIVE, locked_page, revision_of, visible
from myapp.wiki.limits import Level
from myapp.wiki.merging import merge_text
from myapp.wiki.models import Reference, Revision, WikiPage
from myapp.wiki.operations.moves import move_page, place_of
from myapp.wiki.operations.trash import delete_page, links_into, restore_page
from myapp.wiki.permissions import READ, UPDATE
from myapp.wiki.schemas import page_text


@requires(READ)
@transaction()
def undo(actor: Actor, entry: Entry) -> None:
    try:
        page = locked_page(actor, entry.subject_id, in_trash=None)
    except NotFound:
        raise Conflict("The page was erased, or is no longer shared with you.") from None
    if entry.action == "page.deleted":
        _undo_deletion(actor, page, entry)
    elif page.deleted_at is not None:
        raise Conflict("The page has been deleted since.")
    elif entry.action == "page.imported":
        raise Conflict("An import cannot be undone. Delete its pages.")
    elif entry.action not in _REVERSALS:
        raise Conflict("This cannot be undone. Change it on the page.")
    else:
        _REVERSALS[entry.action](actor, page, entry)


def _undo_deletion(actor: Actor, page: WikiPage, entry: Entry) -> None:
    if page.deleted_at is None:
        raise Conflict("The page has been restored already.")
    before = entry.before or {}
    going = select(func.count()).where(WikiPage.trashed_with == page.id, visible(actor))
    count = db.session.scalar(going)
    if restore_page(actor, page.id).parent_id != before["parent_id"]:
        raise Conflict(
            "It would not come back to the same place. Restore its parent first, "
            "or restore it from the trash."
        )
    if count != before["pages"]:
        raise Conflict("It has been restored, changed and deleted again since. See the trash.")


def _undo_arrival(actor: Actor, page: WikiPage, entry: Entry) -> None:
    """A page that was created or restored goes to the trash, if it is as it was then."""
    then, now = (store.draft_of(revision_of(page, version)) for version in (entry.version, None))
    if then != now:
        raise Conflict("The page has been edited since, and undoing would delete that work.")
    if len(tree.in_tree_order(actor, page.id, Level.EDIT)) > (entry.after or {}).get("pages", 1):
        raise Conflict("Pages have been put under it since, and undoing would delete them.")
    arrived = _last(page, entry.action).at
    going = select(tree.subtree(page.id).c.id)
    under = WikiPage.id.in_(going) & (WikiPage.id != page.id)
    for below in _edited_after(arrived, under & visible(actor, Level.EDIT)):
        earlier = _revision_at(below, arrived)
        if not earlier or store.draft_of(earlier) != store.draft_of(revision_of(below, None)):
            raise Conflict("A page under it has been edited since, and undoing would delete that.")
    for linking in _edited_after(arrived, links_into(page) & visible(actor)):
        targets = select(Reference.target_id).filter_by(page_id=linking.id)
        earlier = _revision_at(linking, arrived)
        linked = db.session.scalars(targets.where(Reference.target_id.in_(going)))
        if not earlier or any(target not in earlier.content for target in linked):
            raise Conflict(
                "Another page has been linked to it since, and undoing would break that."
            )
    delete_page(actor, {"id": page.id})


def _last(page: WikiPage, action: str) -> Activity:
    logged = select(Activity).filter_by(subject_id=page.id, action=action)
    return db.session.scalars(logged.order_by(Activity.id.desc()).limit(1)).one()


def _edited_after(moment: datetime, which: ColumnElement[bool]) -> Sequence[WikiPage]:
    return db.session.scalars(select(WikiPage).where(which, WikiPage.updated_at > moment)).all()


def _revision_at(page: WikiPage, moment: datetime) -> Revision | None:
    earlier = select(Revision).filter_by(page_id=page.id).where(Revision.created_at <= moment)
    return db.session.scalar(earlier.order_by(Revision.version.desc()).limit(1))


@requires(UPDATE)
def _undo_update(actor: Actor, page: WikiPage, entry: Entry) -> None:
    version = entry.version or page.version
    old, new, now = (revision_of(page, number) for number in (version - 1, version, None))
    changes = {}
    for name in ("title", "icon"):
        if getattr(old, name) != getattr(new, name):
            if getattr(now, name) != getattr(new, name):
                raise Conflict(
                    f"The {name} has been changed since, and undoing would overwrite that."
                )
            changes[name] = getattr(old, name)
    text = merge_text(new.content, now.content, old.content)
    if text.clashes:
        raise Conflict("The same passage has been edited since, and undoing would overwrite that.")
    if not changes and text.text == now.content:
        raise Conflict("The edit has been taken back already.")
    store.revise(actor, page, **changes, content=page_text(text.text))


def _undo_move(actor: Actor, page: WikiPage, entry: Entry) -> None:
    before, after = entry.before or {}, entry.after or {}
    reordered = before["parent_id"] == after["parent_id"]
    if page.parent_id != after["parent_id"] or (reordered and place_of(actor, page) != after):
        raise Conflict("The page has been moved since, and undoing would overwrite that.")
    sibling_id = before["before_id"] and _following(
        actor, before["parent_id"], before["before_id"], page
    )
    try:
        move_page(
            actor, {"id": page.id, "newParentId": before["parent_id"], "beforeId": sibling_id}
        )
    except (NotFound, Invalid):
        raise Conflict("Its former parent has been deleted, or put under it, since.") from None


def _following(actor: Actor, parent_id: str | None, sibling_id: str, page: WikiPage) -> str | None:
    """The page to go before: its former neighbour, or the next one if that is in the trash."""
    siblings = select(WikiPage).filter_by(parent_id=parent_id).where(WikiPage.id != page.id)
    if not (neighbour := db.session.scalar(siblings.filter_by(id=sibling_id))):
        raise Conflict("The page that it stood before has been moved or erased since.")
    later = siblings.where(LIVE, visible(actor), WikiPage.position >= neighbour.position)
    found = db.session.scalar(later.order_by(WikiPage.position).limit(1))
    return found.id if found else None


_REVERSALS: dict[str, Callable[[Actor, WikiPage, Entry], None]] = {
    "page.created": _undo_arrival,
    "page.restored": _undo_arrival,
    "page.updated": _undo_update,
    "page.moved": _undo_move,
}
