"""Import and export."""

from dataclasses import dataclass, replace
from typing import IO

from sqlalchemy import update

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.files import StoredFile
from myapp.core.guards import requires
from myapp.core.ids import new_id
from myapp.core.transactions import release_connection, transaction
from myapp.wiki import store, tree
from myapp.wiki.access import find_parent, lock_wiki
from myapp.wiki.archive.exporting import write_archive
from myapp.wiki.archive.importing import Import
from myapp.wiki.archive.unpacking import open_archive
from myapp.wiki.operations.files import FILE_OWNER
from myapp.wiki.permissions import AUTHOR, CREATE, READ


@dataclass(frozen=True)
class Imported:
    first_page_id: str
    pages: int
    # Files that are not Markdown, and that no page links to.
    left_out: int


@requires(CREATE, AUTHOR)
def import_pages(actor: Actor, stream: IO[bytes], parent_id: str | None) -> Imported:
    """Add all of a zip's pages, or none. They are new pages, and start no automation."""
    parent_id = find_parent(parent_id, "parentId")
    release_connection()
    with open_archive(stream) as archive:
        plan = Import(actor, archive)
        pages = list(plan.pages(parent_id))
    with transaction():
        lock_wiki()
        tree.check_depth(len(tree.lineage(find_parent(parent_id, "parentId"))) + plan.height)
        store.add_pages(replace(actor, change_id=new_id("chg")), pages, announce=False)
        stored = StoredFile.id.in_(plan.file_ids)
        db.session.execute(update(StoredFile).where(stored).values(owner_id=FILE_OWNER))
    return Imported(pages[0].id, len(pages), plan.left_out)


@requires(READ)
def export_pages(actor: Actor, root_id: str | None, target: IO[bytes]) -> None:
    """Write the whole wiki, or one page and all under it, as a zip."""
    write_archive(tree.in_tree_order(find_parent(root_id, "page")), target)
