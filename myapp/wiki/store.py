"""Writes a page with all that follows from it: its revision, references, terms and activity.

Callers have checked access and hold the wiki's lock.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import delete, insert, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.wiki import tree
from myapp.wiki.access import files_open_to, find_page, lock_wiki, new_parent, revision_of
from myapp.wiki.markdown import FILE_ID, Document, read_markdown
from myapp.wiki.models import Reference, Revision, WikiPage
from myapp.wiki.permissions import AUTHOR
from myapp.wiki.schemas import Draft
from myapp.wiki.search import embedding, index

PAGE = "page"


def new_page_id() -> str:
    return new_id("pag")


@dataclass
class NewPage:
    """A page with the slow work done, which needs no lock."""

    id: str
    parent_id: str | None
    draft: Draft
    search_row: dict[str, Any] = field(init=False)
    targets: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        document = read_markdown(self.draft.content)
        self.search_row = index.search_row(self.id, self.draft.title, document)
        self.targets = document.page_ids | document.file_ids


def add_page(actor: Actor, parent_id: str | None, draft: Draft) -> WikiPage:
    lock_wiki()
    parent = new_parent(actor, parent_id, "parentId")
    page = NewPage(new_page_id(), parent.id if parent else None, draft)
    tree.check_depth(len(tree.lineage(actor, page.parent_id)) + 1)
    insert_pages(
        actor,
        [page],
        tree.last_position(page.parent_id),
        limited_by=parent.limited_by if parent else None,
    )
    embedding.schedule()
    after = _name(draft) | {"parent_id": page.parent_id, "edited": bool(draft.content)}
    activity.record(actor, Entry("page.created", PAGE, page.id, None, after, version=1))
    return find_page(actor, page.id)


def insert_pages(
    actor: Actor,
    pages: Sequence[NewPage],
    first: int,
    *,
    staged_by: str | None = None,
    limited_by: str | None = None,
) -> None:
    """In tree order, at positions from `first` on."""
    if any(page.draft.content for page in pages):
        actor.require(AUTHOR)
    stamp = {"version": 1, "updated_at": clock.now(), "updated_by": actor.user_id}
    run = db.session.connection().execute
    run(
        insert(WikiPage),
        [
            {
                "id": page.id,
                "parent_id": page.parent_id,
                "position": position,
                "staged_by": staged_by,
                "limited_by": limited_by,
            }
            | _name(page.draft)
            | stamp
            for position, page in enumerate(pages, first)
        ],
    )
    run(insert(Revision), [_revision(actor, page.id, 1, page.draft) for page in pages])
    _add_references(actor, [(page.id, target) for page in pages for target in page.targets])
    index.add_to_index([page.search_row for page in pages])


def draft_of(revision: Revision) -> Draft:
    return Draft.model_construct(title=revision.title, icon=revision.icon, content=revision.content)


def revise(actor: Actor, page: WikiPage, **changes: str | None) -> None:
    """Make a new version with another title, icon or content. If none differs, nothing happens."""
    old = draft_of(revision_of(page))
    new = old.model_copy(update=changes)
    edited = new.content != old.content
    if not edited and _name(new) == _name(old):
        return
    if edited:
        actor.require(AUTHOR)
    document = read_markdown(new.content)
    page.title, page.icon, page.version = new.title, new.icon, page.version + 1
    page.updated_at, page.updated_by = clock.now(), actor.user_id
    db.session.add(Revision(**_revision(actor, page.id, page.version, new)))
    _replace_references(actor, page.id, document, old.content)
    index.remove_from_index(page.id)
    index.add_to_index([index.search_row(page.id, new.title, document)])
    embedding.schedule()
    # The text is not in the entry: `version` names the revision, and the one before it.
    after = _name(new) | {"edited": edited}
    activity.record(actor, Entry("page.updated", PAGE, page.id, _name(old), after, page.version))


def _name(draft: Draft) -> dict[str, Any]:
    return {"title": draft.title, "icon": draft.icon}


def _revision(actor: Actor, page_id: str, version: int, draft: Draft) -> dict[str, Any]:
    return _name(draft) | {
        "page_id": page_id,
        "version": version,
        "content": draft.content,
        "created_at": clock.now(),
        "created_by": actor.user_id,
        "client": (actor.client or actor.channel) if actor.is_agent else None,
    }


def _replace_references(actor: Actor, page_id: str, document: Document, old_text: str) -> None:
    """References to files stay, since earlier revisions still show them.

    A file is shared only by whoever puts it in, and not by the next person to save the page.
    """
    mine = Reference.page_id == page_id
    db.session.execute(delete(Reference).where(mine, Reference.target_id.startswith("pag")))
    kept = set(db.session.scalars(select(Reference.target_id).where(mine)))
    files = document.file_ids - kept - set(re.findall(FILE_ID, old_text))
    _add_references(actor, [(page_id, target) for target in document.page_ids | files])


def _add_references(actor: Actor, pairs: Sequence[tuple[str, str]]) -> None:
    """A reference opens a file to the page's readers, so knowing a file's address is not enough."""
    files = {target for _, target in pairs if target.startswith("fil")}
    closed = files - files_open_to(actor, files)
    pairs = [(page, target) for page, target in pairs if target != page and target not in closed]
    if rows := [{"page_id": page, "target_id": target} for page, target in pairs]:
        db.session.connection().execute(insert(Reference), rows)
