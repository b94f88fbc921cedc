"""An import's pages are written in short transactions, where nobody sees them, and appear at once."""

from collections.abc import Iterable

from sqlalchemy import delete, select, text, update

from myapp.core.actor import Actor
from myapp.core.db import db, on_sqlite
from myapp.core.jobs.queue import Job, RunningJob
from myapp.data.long_work.steps import Pace
from myapp.wiki import store, tree
from myapp.wiki.access import lock_wiki
from myapp.wiki.models import Reference, Revision, WikiPage
from myapp.wiki.search import embedding, index
from myapp.wiki.store import NewPage

# Pages differ in size too much for their number alone to bound a step.
_STEP_CHARACTERS = 200_000
# After this many at once, PostgreSQL plans badly until it has counted them.
_MANY_PAGES = 200


def _stage_of(job: RunningJob | Job) -> str:
    """Each attempt has its own, as a worker that lost its lease may still be writing."""
    return f"{job.id}:{job.attempt}"


def stage(actor: Actor, job: RunningJob, pages: Iterable[NewPage]) -> None:
    """Parents come first. Until `publish`, those with none stand at the top level."""
    pace, batch, size, written = Pace(), list[NewPage](), 0, 0

    def write() -> None:
        with pace.step():
            lock_wiki()  # The index of terms is written by ranges of keys.
            store.insert_pages(actor, batch, written, staged_by=_stage_of(job))

    for page in pages:
        if batch and (len(batch) >= pace.rows or size > _STEP_CHARACTERS):
            write()
            batch, size, written = [], 0, written + len(batch)
        batch.append(page)
        size += len(page.draft.content)
    write()
    if written >= _MANY_PAGES and not on_sqlite():
        db.session.execute(text("ANALYZE wiki_pages, wiki_references, wiki_terms"))


def publish(job: RunningJob, parent_id: str | None) -> None:
    """The caller holds the wiki's lock."""
    staged = update(WikiPage).filter_by(staged_by=_stage_of(job))
    place = {"parent_id": parent_id, "position": WikiPage.position + tree.last_position(parent_id)}
    quietly = {"synchronize_session": False}
    shown = staged.values(staged_by=None, limited_by=tree.limited_by(parent_id))
    db.session.execute(shown.filter_by(parent_id=None).values(**place), execution_options=quietly)
    db.session.execute(shown, execution_options=quietly)
    embedding.schedule()


def discard_abandoned() -> None:
    """Remove what imports have left that failed or were killed."""
    stages = select(WikiPage.staged_by).where(WikiPage.staged_by.is_not(None)).distinct()
    for name in db.session.scalars(stages).all():
        job = db.session.get(Job, str(name).partition(":")[0])
        if not (job and job.status == "running" and _stage_of(job) == name):
            _discard(str(name))


def _discard(name: str) -> None:
    # Children were written after their parents.
    last = select(WikiPage.id).filter_by(staged_by=name).order_by(WikiPage.position.desc())
    pace = Pace()
    while db.session.scalar(last.limit(1)):
        with pace.step():
            lock_wiki()
            ids = db.session.scalars(last.limit(pace.rows)).all()
            for page_id in ids:
                index.remove_from_index(page_id)
            db.session.execute(delete(Reference).where(Reference.page_id.in_(ids)))
            db.session.execute(delete(Revision).where(Revision.page_id.in_(ids)))
            db.session.execute(delete(WikiPage).where(WikiPage.id.in_(ids)))
