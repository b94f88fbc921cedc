"""Which pages an actor may see. Every lookup, list, tree and search of pages starts here."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, false, select, tuple_

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import NotFound, quoted
from myapp.core.web.urls import absolute_url
from myapp.wiki.models import Revision, WikiPage
from myapp.wiki.permissions import PERMISSIONS, READ
from myapp.wiki.schemas import SavedPage

LIVE = WikiPage.deleted_at.is_(None)


def visible(actor: Actor) -> ColumnElement[bool]:
    """The pages that exist for the actor, in the trash or not: with any wiki permission, all.

    A credential that only writes finds pages too, and `saved_page` tells it nothing of them.
    """
    has_any = any(actor.can(permission.key) for permission in PERMISSIONS)
    return WikiPage.staged_by.is_(None) if has_any else false()


def lock_wiki() -> None:
    """Writers take turns, so that two moves cannot make a cycle, nor two edits one version."""
    lock("wiki-tree")


def find_page(
    actor: Actor, page_id: str, *, in_trash: bool | None = False, argument: str = ""
) -> WikiPage:
    """The page as it is now. `in_trash=None` is either."""
    named = select(WikiPage).where(WikiPage.id == page_id.strip(), visible(actor))
    page = db.session.scalar(named.execution_options(populate_existing=True))
    if page and in_trash in (None, page.deleted_at is not None):
        return page
    problem = f"There is no page {quoted(page_id)}{' in the trash' if in_trash else ''}."
    raise NotFound.at(argument, problem) if argument else NotFound(problem)


def locked_page(actor: Actor, page_id: str, *, in_trash: bool | None = False) -> WikiPage:
    lock_wiki()
    return find_page(actor, page_id, in_trash=in_trash)


def find_parent(actor: Actor, parent_id: str | None, argument: str) -> str | None:
    return parent_id and find_page(actor, parent_id, argument=argument).id


def revision_of(page: WikiPage, version: int | None = None) -> Revision:
    version = page.version if version is None else version
    if not 1 <= version <= page.version:
        raise NotFound(f"This page has no version {version}.")
    return db.session.get_one(Revision, (page.id, version))


def revision_texts(keys: Collection[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """By page id and version."""
    if not keys:
        return {}
    rows = db.session.execute(
        select(Revision.page_id, Revision.version, Revision.content).where(
            # SQLite uses the index only for the first of these.
            Revision.page_id.in_({page_id for page_id, _ in keys}),
            tuple_(Revision.page_id, Revision.version).in_(keys),
        )
    )
    return {(row.page_id, row.version): row.content for row in rows}


def saved_page(actor: Actor, page: WikiPage) -> SavedPage:
    """The result of a write. A credential that only writes learns nothing from it."""
    reads = actor.can(READ)
    return SavedPage(
        id=page.id,
        title=page.title if reads else "",
        icon=page.icon if reads else None,
        parent_id=page.parent_id if reads else None,
        version=page.version,
        url=absolute_url(page.path),
        notice=None if reads else f"The title, icon and parent need the scope {READ}.",
    )
