"""Which pages an actor may see. Every lookup, list, tree and search of pages starts here."""

import re
from collections.abc import Collection

from sqlalchemy import ColumnElement, Select, false, func, select, tuple_

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import lock
from myapp.core.errors import Forbidden, NotFound, quoted
from myapp.core.files import StoredFile
from myapp.core.web.urls import absolute_url
from myapp.wiki.limits import Level, levels
from myapp.wiki.markdown import PAGE_ID
from myapp.wiki.models import Reference, Revision, WikiPage
from myapp.wiki.permissions import PERMISSIONS, READ
from myapp.wiki.schemas import SavedPage

LIVE = WikiPage.deleted_at.is_(None)
PUBLISHED = WikiPage.staged_by.is_(None)

_PAGE_IN_JSON = re.compile(f'"id": ?"({PAGE_ID})"')


def visible(actor: Actor, level: Level = Level.READ) -> ColumnElement[bool]:
    """The pages that exist for the actor, in the trash or not; or those that they may also edit.

    A credential that only writes finds pages too, and `saved_page` tells it nothing of them.
    """
    if not any(actor.can(permission.key) for permission in PERMISSIONS):
        return false()
    return PUBLISHED if actor.is_admin else PUBLISHED & _let_in(actor, level)


def findable(actor: Actor) -> ColumnElement[bool]:
    """Visible and not in the trash. It is never null, so it can be negated."""
    return func.coalesce(LIVE & visible(actor), False)


def _let_in(actor: Actor, level: Level) -> ColumnElement[bool]:
    """It names the open limits, so that one made since this request began is closed."""
    opened = [page_id for page_id, given in levels(actor).items() if given >= level]
    unlimited = WikiPage.limited_by.is_(None)
    return unlimited | among(WikiPage.limited_by, opened) if opened else unlimited


def may_edit(actor: Actor, page: WikiPage) -> bool:
    """As far as limits go. Permissions say which kinds of change the actor may make."""
    return page.limited_by is None or levels(actor).get(page.limited_by) == Level.EDIT


def is_shut_out_anywhere(actor: Actor) -> bool:
    return Level.NONE in levels(actor).values()


def hidden_pages(actor: Actor) -> Select[str] | None:
    """The ids of those that a limit hides, if there are any. It is for withholding what tells of them."""
    if not is_shut_out_anywhere(actor):
        return None
    return select(WikiPage.id).where(~func.coalesce(_let_in(actor, Level.READ), False))


def hidden_among(actor: Actor, page_ids: Collection[str]) -> set[str]:
    if not page_ids or (hidden := hidden_pages(actor)) is None:
        return set()
    return set(db.session.scalars(hidden.where(among(WikiPage.id, page_ids))))


def pages_in(json_text: str) -> set[str]:
    """The pages that a tool's result is about. A link in a text is not one."""
    return set(_PAGE_IN_JSON.findall(json_text))


def files_open_to(actor: Actor, file_ids: Collection[str]) -> set[str]:
    """Those that a visible page has ever shown. Until some page does, only its uploader has the address."""
    if not file_ids or actor.is_admin:
        return set(file_ids)
    showing = select(WikiPage.id).join(Reference).where(Reference.target_id == StoredFile.id)
    is_open = showing.where(visible(actor)).exists() | ~showing.where(PUBLISHED).exists()
    return set(
        db.session.scalars(select(StoredFile.id).where(among(StoredFile.id, file_ids), is_open))
    )


def lock_wiki() -> None:
    """Writers take turns, so that two moves cannot make a cycle, nor two edits one version."""
    lock("wiki-tree")


def find_page(
    actor: Actor,
    page_id: str,
    *,
    in_trash: bool | None = False,
    argument: str = "",
    to_edit: bool = False,
) -> WikiPage:
    """The page as it is now. `in_trash=None` is either."""
    named = select(WikiPage).where(WikiPage.id == page_id.strip(), visible(actor))
    page = db.session.scalar(named.execution_options(populate_existing=True))
    if page and in_trash in (None, page.deleted_at is not None):
        if to_edit and not may_edit(actor, page):
            title = quoted(page.title) if actor.can(READ) else "this page"
            raise Forbidden(f"Only some people may change {title}, or add pages under it.")
        return page
    problem = f"There is no page {quoted(page_id)}{' in the trash' if in_trash else ''}."
    raise NotFound.at(argument, problem) if argument else NotFound(problem)


def locked_page(actor: Actor, page_id: str, *, in_trash: bool | None = False) -> WikiPage:
    """The page, to change it."""
    lock_wiki()
    return find_page(actor, page_id, in_trash=in_trash, to_edit=True)


def new_parent(actor: Actor, parent_id: str | None, argument: str) -> WikiPage | None:
    """The page to put others under. None is the top level."""
    return find_page(actor, parent_id, argument=argument, to_edit=True) if parent_id else None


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
