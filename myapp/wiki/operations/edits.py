"""Changes to a page's text: by an agent, from the editor, and from its history."""

import re
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import defer

from myapp.core.actor import Actor
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.wiki import store
from myapp.wiki.access import find_page, locked_page, revision_of, saved_page
from myapp.wiki.area import wiki
from myapp.wiki.markdown import read_markdown
from myapp.wiki.merging import Clash, merge_text
from myapp.wiki.models import Revision, WikiPage
from myapp.wiki.permissions import AUTHOR, CREATE, READ, UPDATE
from myapp.wiki.schemas import Draft, EditContent, SavedPage, page_text

_LIST_ITEM = r"(?:[-*+]|\d+[.)])[ \t]"
_ROW_OR_ITEM = re.compile(rf"[ \t]*(?:(\|)|{_LIST_ITEM})")
_TASK_BOX = re.compile(r"^([-*+>.)\d \t]*)\[[ xX]\]")


class EditConflict(Conflict):
    """Two people changed the same passage. `draft` is the caller's, with all else merged in."""

    def __init__(self, page: WikiPage, draft: Draft, clashes: Sequence[Clash]) -> None:
        super().__init__("Someone else changed the same passage meanwhile. Nothing was saved.")
        self.version, self.other_id = page.version, page.updated_by
        self.draft, self.clashes = draft, clashes


@wiki.tool("wiki_edit_content", label="Edit a wiki page's text", writes=True)
@requires(UPDATE, AUTHOR)
def edit_content(actor: Actor, args: EditContent) -> SavedPage:
    """Edit a page's Markdown: give append, or else find with replace."""
    if bool(args.append) == bool(args.find) or (args.append and args.replace):
        raise Invalid("Give either append, or find with replace.")
    if args.find and args.replace is None:
        raise Invalid.at("replace", "This goes with find. To remove the text, pass an empty one.")
    page = locked_page(actor, args.id)
    if args.version != page.version:
        raise Conflict(
            f"The page is at version {page.version}, not {args.version}. Read it again, then edit."
        )
    content = revision_of(page).content
    if args.find:
        content = _replaced(content, page_text(args.find), args.replace or "")
    else:
        content = _appended(content, page_text(args.append or ""))
    store.revise(actor, page, content=page_text(content))
    return saved_page(actor, page)


def _replaced(content: str, find: str, replacement: str) -> str:
    first = content.find(find)
    if first < 0:
        raise Invalid.at(
            "find", "The page does not have this text. Copy it exactly as it is there."
        )
    if content.find(find, first + 1) >= 0:
        times = max(content.count(find), 2)
        raise Invalid.at("find", f"It occurs {times} times. Add some of the text around it.")
    return content.replace(find, replacement)


def _appended(content: str, addition: str) -> str:
    """A list or a table goes on. Anything else starts a new paragraph."""
    if not content or addition.startswith("\n"):
        return content + addition
    kept = content.rstrip("\n")
    last, first = _ROW_OR_ITEM.match(kept.rpartition("\n")[2]), _ROW_OR_ITEM.match(addition)
    return kept + ("\n" if last and first and last[1] == first[1] else "\n\n") + addition


@requires(CREATE)
def write_page(actor: Actor, parent_id: str | None, draft: Draft) -> WikiPage:
    read_markdown(draft.content)  # It is slow for a long text, so it is done before the lock.
    with transaction():
        return store.add_page(actor, parent_id, draft)


@requires(READ, UPDATE)
def save_page(actor: Actor, page_id: str, draft: Draft, *, seen_version: int) -> WikiPage:
    """Save an edit made from an earlier version, merged with what others have saved since."""
    read_markdown(draft.content)
    with transaction():
        page = locked_page(actor, page_id)
        base, theirs = revision_of(page, seen_version), revision_of(page)
        text = merge_text(base.content, theirs.content, draft.content)
        title = theirs.title if draft.title == base.title else draft.title
        icon = theirs.icon if draft.icon == base.icon else draft.icon
        clashes = list(text.clashes)
        if theirs.title not in (base.title, title):
            clashes.insert(0, Clash(f"Title: {theirs.title}", f"Title: {title}"))
        if clashes:
            mine = Draft.model_construct(title=title, icon=icon, content=text.text)
            raise EditConflict(page, mine, clashes)
        store.revise(actor, page, title=title, icon=icon, content=page_text(text.text))
        return page


@requires(READ, UPDATE, AUTHOR)
def tick_task(actor: Actor, page_id: str, line: int, done: bool, *, seen_version: int) -> WikiPage:
    """Tick or clear the task on a line of the version that the reader has before them."""
    draft = store.draft_of(revision_of(find_page(actor, page_id), seen_version))
    lines = draft.content.split("\n")
    if not (0 <= line < len(lines) and _TASK_BOX.match(lines[line])):
        raise Invalid.at("line", "There is no task on this line.")
    lines[line] = _TASK_BOX.sub(r"\1[x]" if done else r"\1[ ]", lines[line])
    draft.content = "\n".join(lines)
    return save_page(actor, page_id, draft, seen_version=seen_version)


@requires(READ)
def list_revisions(actor: Actor, page: WikiPage, paging: PageArguments) -> Slice[Revision]:
    revisions = select(Revision).filter_by(page_id=page.id).options(defer(Revision.content))
    return paginate(revisions, paging, Revision.version)


@requires(READ, UPDATE)
@transaction()
def restore_revision(actor: Actor, page_id: str, version: int) -> WikiPage:
    """Make an earlier version the newest. Those in between stay in the history."""
    page = locked_page(actor, page_id)
    store.revise(actor, page, **dict(store.draft_of(revision_of(page, version))))
    return page
