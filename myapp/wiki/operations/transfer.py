"""Import and export."""

from collections.abc import Iterator
from typing import IO

from sqlalchemy import update

from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.deadlines import no_read_deadline
from myapp.core.db.snapshots import snapshot
from myapp.core.db.transactions import release_connection, transaction
from myapp.core.errors import NotFound
from myapp.core.files import StoredFile, delete_files, store_file
from myapp.core.guards import requires
from myapp.core.jobs.queue import Job, RunningJob
from myapp.data.importing.progress import publishing_progress
from myapp.data.long_work.running import Progress
from myapp.wiki import staging, store, tree
from myapp.wiki.access import find_parent, lock_wiki, new_parent
from myapp.wiki.archive.exporting import write_archive
from myapp.wiki.archive.importing import Import
from myapp.wiki.archive.unpacking import MAX_ZIP_MEGABYTES, open_archive
from myapp.wiki.area import wiki
from myapp.wiki.limits import EVERYONE, Level
from myapp.wiki.models import WikiPage
from myapp.wiki.operations.files import FILE_OWNER
from myapp.wiki.permissions import AUTHOR, CREATE, READ

_PAGES_A_REPORT = 100
_may_import = requires(CREATE, AUTHOR)


@_may_import
def start_import(actor: Actor, stream: IO[bytes], parent_id: str | None) -> str:
    """Refuse what the zip's directory already rules out, and return the job that does the rest."""
    parent = new_parent(actor, parent_id, "parentId")
    parent_id = parent.id if parent else None
    with open_archive(stream):
        stream.seek(0)
        file = store_file(stream, "wiki.zip", uploaded_by=actor.me, megabytes=MAX_ZIP_MEGABYTES)
    with transaction():
        return _import_zip.enqueue({"user": actor.me, "file": file.id, "parent": parent_id})


@_may_import
def import_job(actor: Actor, job_id: str) -> Job:
    """Its result is `Import.report`."""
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
        plan = Import(actor, archive)
        staging.stage(actor, job, _reporting(plan, progress))
        report = plan.report()
    with transaction():
        lock_wiki()
        actor = actor_for(actor.me, "web")  # Their roles may have changed meanwhile.
        new_parent(actor, parent_id, "parentId")
        above = tree.lineage(actor, parent_id)
        tree.check_depth(len(above) + plan.height)
        staging.publish(job, parent_id)
        for page_id in plan.private_ids:
            page = db.session.get_one(WikiPage, page_id, populate_existing=True)
            page.access = {EVERYONE: int(Level.NONE), actor.me: int(Level.EDIT)}
            tree.pass_limits_down(page)
        after = {"parent_id": parent_id, "imported": plan.page_count}
        imported = Entry("page.imported", store.PAGE, report["first_page"], None, after, version=1)
        activity.record(actor, imported, announce=False)
        stored = StoredFile.id.in_(plan.file_ids)
        db.session.execute(update(StoredFile).where(stored).values(owner_id=FILE_OWNER))
        _remove_zip(job, "")
        job.finish(report)


def _reporting(plan: Import, progress: Progress) -> Iterator[store.NewPage]:
    for number, page in enumerate(plan.pages()):
        if number % _PAGES_A_REPORT == 0:
            progress("Reading", number / plan.page_count)
        yield page


@requires(READ)
def export_pages(actor: Actor, root_id: str | None, target: IO[bytes]) -> None:
    """Write the whole wiki, or one page and all under it, as a zip."""
    with snapshot(), no_read_deadline():
        write_archive(actor, tree.in_tree_order(actor, find_parent(actor, root_id, "page")), target)
