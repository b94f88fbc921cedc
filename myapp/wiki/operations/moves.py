from collections.abc import Iterator, Sequence

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.tools import Consequences
from myapp.wiki import limits, tree
from myapp.wiki.access import find_page, find_parent, locked_page, new_parent, saved_page
from myapp.wiki.area import wiki
from myapp.wiki.models import WikiPage
from myapp.wiki.permissions import READ, UPDATE
from myapp.wiki.schemas import MovePage, SavedPage
from myapp.wiki.store import PAGE

_MOVED = "page.moved"
_TOLD = "access_changes"


def place_of(actor: Actor, page: WikiPage) -> dict[str, str | None]:
    return {"parent_id": page.parent_id, "before_id": tree.next_sibling_id(actor, page)}


@wiki.tool("wiki_move_page", label="Move a wiki page", writes=True, idempotent=True)
@requires(UPDATE)
def move_page(actor: Actor, args: MovePage) -> SavedPage:
    """Move a page, with all under it, to another parent or another place among its siblings.

    With beforeId alone it goes beside that page. With neither, it goes to the top level.
    """
    page = locked_page(actor, args.id)
    sibling = find_page(actor, args.before_id, argument="beforeId") if args.before_id else None
    parent_id = find_parent(actor, args.new_parent_id, "newParentId")
    if sibling:
        if parent_id not in (None, sibling.parent_id):
            raise Invalid.at("beforeId", "That page is not directly under the new parent.")
        parent_id = sibling.parent_id
    before = place_of(actor, page)
    after = {"parent_id": parent_id, "before_id": sibling.id if sibling else None}
    if after == before or sibling is page:
        return saved_page(actor, page)
    if parent_id != page.parent_id:
        _check_new_parent(actor, page, parent_id)
    former = limits.limits_from(page.limited_by)
    page.position = tree.position_before(sibling) if sibling else tree.last_position(parent_id)
    with tree.changing_limits(actor, page):
        page.parent_id = parent_id
    present = limits.limits_from(page.limited_by)
    told = limits.differences(former.values(), present.values()) if present != former else []
    entry = Entry(
        _MOVED, PAGE, page.id, before, after | ({_TOLD: told} if told else {}), page.version
    )
    activity.record(actor, entry)
    saved = saved_page(actor, page)
    saved.notice = " ".join(filter(None, [saved.notice, *access_changes(actor, [entry])])) or None
    return saved


def access_changes(actor: Actor, entries: Sequence[Entry]) -> Iterator[str]:
    """Who gains or loses access by the moves among the entries."""
    for entry in entries:
        if entry.action == _MOVED and (told := (entry.after or {}).get(_TOLD)):
            yield from told if actor.can(READ) else ["This changes who may read or edit the page."]


wiki.forecasts.append(access_changes)


def _check_new_parent(actor: Actor, page: WikiPage, parent_id: str | None) -> None:
    new_parent(actor, parent_id, "newParentId")
    above = [row.id for row in tree.lineage(actor, parent_id)]
    if page.id in above:
        raise Invalid.at(
            "newParentId",
            "A page cannot go under itself or one of its descendants: that would make a cycle.",
        )
    tree.check_depth(len(above) + tree.height(page.id))


@move_page.preview
def _preview_move(actor: Actor, args: MovePage) -> Consequences:
    below = tree.size(actor, find_page(actor, args.id).id) - 1
    effect = (
        "The page under it moves too." if below == 1 else f"The {below:,} pages under it move too."
    )
    return Consequences(effects=[effect] if below else [])
