"""Reverses one activity entry through the usual operations, unless later work would be lost."""

from collections.abc import Callable

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.core.guards import requires
from myapp.wiki import store, tree
from myapp.wiki.access import LIVE, locked_page, revision_of
from myapp.wiki.merging import merge_text
from myapp.wiki.models import WikiPage
from myapp.wiki.operations.moves import move_page, place_of
from myapp.wiki.operations.trash import delete_page, restore_page
from myapp.wiki.permissions import READ, UPDATE
from myapp.wiki.schemas import page_text


@requires(READ)
@transaction()
def undo(actor: Actor, entry: Entry) -> None:
    try:
        page = locked_page(actor, entry.subject_id, in_trash=None)
    except NotFound:
        raise Conflict("The page was erased, which cannot be undone.") from None
    if entry.action == "page.deleted":
        if page.deleted_at is None:
            raise Conflict("The page has been restored already.")
        restore_page(actor, page.id)
    elif page.deleted_at is not None:
        raise Conflict("The page has been deleted since.")
    else:
        _REVERSALS[entry.action](actor, page, entry)


def _undo_arrival(actor: Actor, page: WikiPage, entry: Entry) -> None:
    """A page that was created or restored goes to the trash, if it is as it was then."""
    then, now = (store.draft_of(revision_of(page, version)) for version in (entry.version, None))
    if then != now:
        raise Conflict("The page has been edited since, and undoing would delete that work.")
    if tree.size(page.id) > (entry.after or {}).get("pages", 1):
        raise Conflict("Pages have been put under it since, and undoing would delete them.")
    delete_page(actor, {"id": page.id})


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
    still_there = select(WikiPage.id).filter_by(
        id=before["before_id"], parent_id=before["parent_id"]
    )
    sibling_id = db.session.scalar(still_there.where(LIVE))
    try:
        move_page(
            actor, {"id": page.id, "newParentId": before["parent_id"], "beforeId": sibling_id}
        )
    except (NotFound, Invalid):
        raise Conflict("Its former parent has been deleted, or put under it, since.") from None


_REVERSALS: dict[str, Callable[[Actor, WikiPage, Entry], None]] = {
    "page.created": _undo_arrival,
    "page.restored": _undo_arrival,
    "page.updated": _undo_update,
    "page.moved": _undo_move,
}
