"""Makes the vectors of new and edited pages, in the background."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import Select, delete, exists, func, insert, select

from myapp.accounts.actors import host_actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Unavailable
from myapp.core.jobs.queue import Job, RunningJob, from_origin
from myapp.core.util.ids import digest
from myapp.wiki.access import LIVE, PUBLISHED, lock_wiki
from myapp.wiki.area import wiki
from myapp.wiki.models import PageSigns, PassageVector, WikiPage
from myapp.wiki.search import local_model, meaning
from myapp.wiki.search.index import IndexedPage, read_pages
from myapp.wiki.search.settings import LOCAL, MODEL, PROBLEM

# A job then hands over to the next, so that it holds up no shutdown.
_JOB_SECONDS = 20
_PAGES_AT_ONCE = 10
_TEXTS_AT_ONCE = 32


def schedule() -> None:
    """Call it in a transaction that may leave a page without vectors."""
    if MODEL.get() and not _has_job("pending"):
        with from_origin(None):  # A command that edits one page does not wait for all the others.
            _embed_pages.enqueue({})


@wiki.every(seconds=60)
def catch_up() -> None:
    """After a failure, and after a restore, since a backup does not hold the local model."""
    if not (model := MODEL.get()) or _has_job("pending", "running"):
        return
    if _must_download(model) or db.session.scalar(_waiting().limit(1)):
        with transaction():
            schedule()


def count_waiting() -> int:
    waiting = _waiting().subquery()
    return db.session.execute(select(func.count()).select_from(waiting)).scalar_one()


def forget(page_ids: Collection[str] | Select[str] | None = None) -> None:
    """The vectors of these pages, or of all."""
    for table in (PassageVector, PageSigns):
        rows = delete(table)
        db.session.execute(rows if page_ids is None else rows.where(table.page_id.in_(page_ids)))


@wiki.job("wiki.embed_pages", concurrency=1)
def _embed_pages(job: RunningJob) -> None:
    problem, is_done = "", True
    try:
        is_done = not (model := MODEL.get()) or _work_a_while(model)
    except Unavailable as error:
        problem = error.message
    with transaction():
        if problem != PROBLEM.get():
            PROBLEM.set(problem)
        if not is_done:
            schedule()
        job.finish()


def _work_a_while(model: str) -> bool:
    if _must_download(model):
        local_model.download(model.partition(":")[2])
    deadline = time.monotonic() + _JOB_SECONDS
    latest = _waiting().order_by(WikiPage.updated_at.desc(), WikiPage.id.desc())
    while MODEL.get() == model and time.monotonic() < deadline:
        if not (ids := db.session.scalars(latest.limit(_PAGES_AT_ONCE)).all()):
            return True
        _embed(model, read_pages(host_actor(), page_ids=ids))
    return False


def _embed(model: str, pages: Sequence[IndexedPage]) -> None:
    """A passage that an edit left as it was keeps its vector."""
    texts: dict[str, str] = {}
    digests: dict[str, list[str]] = {page.id: [] for page in pages}
    for page in pages:
        for passage in page.passages:
            text = "\n".join(filter(None, (page.title, passage.heading, passage.text)))
            digests[page.id].append(digest(f"{model} {text}"))
            texts[digests[page.id][-1]] = text
    earlier = select(PassageVector.digest, PassageVector.vector)
    vectors = dict(db.session.execute(earlier.where(PassageVector.page_id.in_(digests))).all())
    new = [one for one in texts if one not in vectors]
    for start in range(0, len(new), _TEXTS_AT_ONCE):
        batch = new[start : start + _TEXTS_AT_ONCE]
        made = meaning.embed(model, [texts[one] for one in batch])
        vectors.update(zip(batch, map(meaning.packed, made), strict=True))
    for page in pages:
        store_vectors(model, page, [(one, vectors[one]) for one in digests[page.id]])


def store_vectors(model: str, page: IndexedPage, vectors: Sequence[tuple[str, bytes]]) -> None:
    """Each passage's digest and vector, unless the page or the model has changed meanwhile."""
    signs = b"".join(meaning.signs_of(meaning.unpacked(vector)) for _, vector in vectors)
    rows = [
        {"key": meaning.passage_key(page.id, number), "digest": text_digest, "vector": vector}
        for number, (text_digest, vector) in enumerate(vectors)
    ]
    with transaction():
        lock_wiki()
        if MODEL.get() == model and db.session.scalar(
            select(WikiPage.id).filter_by(id=page.id, version=page.version)
        ):
            forget([page.id])
            run = db.session.connection().execute
            run(insert(PassageVector).values(page_id=page.id), rows)
            run(insert(PageSigns).values(page_id=page.id, signs=signs))


def _waiting() -> Select[str]:
    return select(WikiPage.id).where(
        LIVE, PUBLISHED, ~exists().where(PageSigns.page_id == WikiPage.id)
    )


def _must_download(model: str) -> bool:
    source, _, name = model.partition(":")
    return source == LOCAL and not local_model.is_downloaded(name)


def _has_job(*statuses: str) -> bool:
    jobs = select(Job.id).where(Job.queue == _embed_pages.name, Job.status.in_(statuses))
    return db.session.scalar(jobs.where(Job.due_at.is_not(None)).limit(1)) is not None
