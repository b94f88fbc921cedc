"""Import and export."""

from dataclasses import replace
from typing import IO

from sqlalchemy import update

from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.deadlines import no_read_deadline
from myapp.core.db.snapshots import snapshot
from myapp.core.db.transactions import release_connection, transaction
from myapp.core.errors import NotFound
from myapp.core.files import StoredFile, delete_files, store_file
from myapp.core.guards import requires
from myapp.core.jobs.queue import Job, RunningJob
from myapp.core.util.ids import new_id
from myapp.data.importing.progress import publishing_progress
from myapp.wiki import store, tree
from myapp.wiki.access import find_parent, lock_wiki
from myapp.wiki.archive.exporting import write_archive
from myapp.wiki.archive.importing import Import
from myapp.wiki.archive.unpacking import MAX_ZIP_MEGABYTES, open_archive
from myapp.wiki.area import wiki
from myapp.wiki.operations.files import FILE_OWNER
from myapp.wiki.permissions import AUTHOR, CREATE, READ

_PAGES_A_REPORT = 100
_may_import = requires(CREATE, AUTHOR)


@_may_import
def start_import(actor: Actor, stream: IO[bytes], parent_id: str | None) -> str:
    """Refuse what the zip's directory already rules out, and return the job that does the rest."""
    parent_id = find_parent(actor, parent_id, "parentId")
    with open_archive(stream):
        stream.seek(0)
        file = store_file(stream, "wiki.zip", uploaded_by=actor.me, megabytes=MAX_ZIP_MEGABYTES)
    with transaction():
        return _import_zip.enqueue({"user": actor.me, "file": file.id, "parent": parent_id})


@_may_import
def import_job(actor: Actor, job_id: str) -> Job:
    """Its result has `first_page`, `pages` and `left_out`: other files that no page links to."""
    job = db.session.get(Job, job_id)
    if job is None or job.kind != _import_zip.name or job.payload["user"] != actor.me:
        raise NotFound("There is no such import.")
    return job


@wiki.job("wiki.import_zip")
def _import_zip(job: RunningJob) -> None:
    _import_pages(actor_for(job.payload["user"], "web"), job)


@_import_zip.when_failed
def _remove_zip(job: RunningJob, _cause: str) -> None:
    delete_files(StoredFile.id == job.payload["file"])


@_may_import
def _import_pages(actor: Actor, job: RunningJob) -> None:
    """Add all of the pages, or none. They are new pages, and start no automation."""
    file, parent_id = db.session.get(StoredFile, job.payload["file"]), job.payload["parent"]
    if file is None:
        raise NotFound("The zip is gone: one is kept for a day. Choose it again.")
    release_connection()
    with (
        publishing_progress(job.id) as progress,
        file.path.open("rb") as stream,
        open_archive(stream) as archive,
    ):
        plan, pages = Import(actor, archive), list[store.NewPage]()
        for page in plan.pages(parent_id):
            if len(pages) % _PAGES_A_REPORT == 0:
                progress("Reading", len(pages) / plan.page_count)
            pages.append(page)
        with transaction():
            lock_wiki()
            above = tree.lineage(actor, find_parent(actor, parent_id, "parentId"))
            tree.check_depth(len(above) + plan.height)
            store.add_pages(replace(actor, change_id=new_id("chg")), pages, announce=False)
            stored = StoredFile.id.in_(plan.file_ids)
            db.session.execute(update(StoredFile).where(stored).values(owner_id=FILE_OWNER))
            _remove_zip(job, "")
            job.finish({"first_page": pages[0].id, "pages": len(pages), "left_out": plan.left_out})


@requires(READ)
def export_pages(actor: Actor, root_id: str | None, target: IO[bytes]) -> None:
    """Write the whole wiki, or one page and all under it, as a zip."""
    with snapshot(), no_read_deadline():
        write_archive(tree.in_tree_order(actor, find_parent(actor, root_id, "page")), target)
