from collections.abc import Sequence
from itertools import dropwhile

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.budget import text_part
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.schemas import Items, Page
from myapp.core.web.urls import absolute_url
from myapp.wiki import tree
from myapp.wiki.access import LIVE, find_page, find_parent, revision_of, saved_page, visible
from myapp.wiki.area import wiki
from myapp.wiki.links import linked_titles
from myapp.wiki.models import Reference, WikiPage, page_path
from myapp.wiki.permissions import READ
from myapp.wiki.schemas import (
    Crumb,
    GetPage,
    ListPages,
    PageHit,
    PagePart,
    PageSummary,
    SearchPages,
)
from myapp.wiki.search.finding import ask

MAX_BACKLINKS = 50
# Shared by the text and the breadcrumb, within the size limit of a result.
_ROOM = 54_000
_CRUMB_ROOM = 30_000
_MORE_THAN_FIT = 500
_LINK_ROOM = 12_000
# Walking the tree costs as much for each page as reading this many in one query.
_ROWS_A_STEP = 30


@wiki.tool("wiki_list_pages", label="List wiki pages")
@requires(READ)
def list_pages(actor: Actor, args: ListPages) -> Page[PageSummary]:
    """List the wiki's pages in tree order: each page, then the pages under it."""
    root_id = find_parent(actor, args.parent_id, "parentId")
    total = tree.count_under(actor, root_id)
    is_for_a_model = actor.channel in ("assistant", "mcp")
    count = min(args.limit or total, _MORE_THAN_FIT if is_for_a_model else total)
    if count * _ROWS_A_STEP < total:
        rows = tree.walk(actor, root_id, args.cursor, count + 1)
    else:
        every = tree.in_tree_order(actor, root_id)[1 if root_id else 0 :]
        rows = list(dropwhile(lambda row: args.cursor and row[0] != args.cursor, every))
    if args.cursor and not (rows and rows[0].id == args.cursor):
        raise Invalid.at("cursor", "It is not in this list any more. Start again without it.")
    address = absolute_url(page_path(""))
    items = [
        PageSummary(
            id=row.id, title=row.title, icon=row.icon, parent_id=row.parent_id, url=address + row.id
        )
        for row in rows[:count]
    ]
    return Page[PageSummary](
        items=items, next_cursor=rows[count].id if count < len(rows) else None, total=total
    )


@wiki.tool("wiki_get_page", label="Read a wiki page")
@requires(READ)
def get_page(actor: Actor, args: GetPage) -> PagePart:
    """Read a page, as Markdown. A long page comes in parts: pass nextOffset as offset."""
    page = find_page(actor, args.id)
    content = revision_of(page).content
    if args.offset > len(content):
        raise Invalid.at("offset", f"The page has only {len(content)} characters.")
    above = tree.lineage(actor, page.parent_id)
    breadcrumb, size = _nearest([Crumb(id=row.id, title=row.title) for row in above], _CRUMB_ROOM)
    linked = linked_titles(actor, content[args.offset : args.offset + _ROOM])
    links, links_size = _nearest([Crumb(id=one, title=title) for one, title in linked], _LINK_ROOM)
    part, next_offset = text_part(content, args.offset, _ROOM - size - links_size)
    notices = []
    if next_offset is not None:
        notices.append(
            f"The content is cut at character {next_offset} of {len(content)}. "
            f"Call again with offset {next_offset} for the next part."
        )
    if len(breadcrumb) < len(above):
        notices.append("The breadcrumb is cut at the top. Read its first page for those above.")
    return PagePart(
        **dict(saved_page(actor, page), notice=" ".join(notices) or None),
        content=part,
        breadcrumb=breadcrumb,
        links=links or None,
        updated_at=page.updated_at,
        next_offset=next_offset,
    )


def _nearest(crumbs: list[Crumb], room: int) -> tuple[list[Crumb], int]:
    """The last of the crumbs that fit, and their size in bytes."""
    sizes = [len(crumb.model_dump_json().encode()) + 1 for crumb in crumbs]
    first, size = 0, sum(sizes)
    while size > room:
        first, size = first + 1, size - sizes[first]
    return crumbs[first:], size


@wiki.tool("wiki_search", label="Search the wiki")
@requires(READ)
def search_pages(actor: Actor, args: SearchPages) -> Items[PageHit]:
    """Search the wiki by words or a whole question. Best first, with the passage; cite its url."""
    found = ask(actor, args.query, args.limit)
    return Items[PageHit](items=found.hits, notice=found.notice)


@requires(READ)
def recent_pages(actor: Actor, limit: int) -> Sequence[WikiPage]:
    pages = select(WikiPage).where(LIVE, visible(actor))
    latest = pages.order_by(WikiPage.updated_at.desc(), WikiPage.id.desc())
    return db.session.scalars(latest.limit(limit)).all()


@requires(READ)
def backlinks(actor: Actor, page: WikiPage) -> Sequence[WikiPage]:
    """The newest of the pages that link here."""
    pages = select(WikiPage).where(LIVE, visible(actor))
    linking = pages.join(Reference).where(Reference.target_id == page.id)
    return db.session.scalars(linking.order_by(Reference.page_id.desc()).limit(MAX_BACKLINKS)).all()
