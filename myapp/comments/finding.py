"""Comments across subjects: counted, searched and exported."""

from collections.abc import Collection, Iterator
from itertools import islice

from sqlalchemy import ColumnElement, func, select, true

from myapp.accounts import directory
from myapp.comments.access import READS_SUBJECTS, on_pages, on_records, subject_links, visible
from myapp.comments.models import INDEX, Comment
from myapp.comments.presenting import agent_name, files_of
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.db import db, paging
from myapp.core.db.many_rows import among
from myapp.core.guards import requires
from myapp.core.util.spreadsheets import Cell
from myapp.data.access import access_model

_TRIED_FOR_EACH = 3
EXPORT_HEADER = (
    *("Id", "Reply to", "Subject id", "Subject", "Time", "Author", "Agent"),
    *("Text", "Files", "Resolved by"),
)


def comment_counts(subject_ids: Collection[str]) -> dict[str, int]:
    """For subjects that the caller has found to be visible. Those with none are left out."""
    counting = select(Comment.subject_id, func.count()).where(
        among(Comment.subject_id, subject_ids), ~Comment.deleted
    )
    by_subject = counting.group_by(Comment.subject_id)
    return dict(db.session.execute(by_subject).all()) if subject_ids else {}


def find_comments(actor: Actor, query: str, limit: int) -> list[tuple[Comment, Link]]:
    """The latest that match, each with its subject."""
    if not (numbers := _latest_matches(actor, query, limit)):
        return []
    named = select(Comment).where(Comment.number.in_(numbers)).order_by(Comment.number.desc())
    found = db.session.scalars(named).all()
    links = subject_links(actor, {one.subject_id for one in found})
    return [(one, links[one.subject_id]) for one in found if one.subject_id in links]


def _latest_matches(actor: Actor, query: str, limit: int) -> list[int]:
    """The test of who sees a comment has a part for each model, so the latest few are tried first."""
    if not (tried := INDEX.newest(query, INDEX.columns, limit * _TRIED_FOR_EACH, true())):
        return []
    is_tried = Comment.number.in_(tried)
    seen = select(Comment.number).where(is_tried, visible(actor, is_tried))
    numbers = list(db.session.scalars(seen.order_by(Comment.number.desc()).limit(limit)))
    if len(numbers) == limit or len(tried) < limit * _TRIED_FOR_EACH:
        return numbers
    return INDEX.newest(query, INDEX.columns, limit, visible(actor))


@requires(READS_SUBJECTS)
def export_comments(actor: Actor, model_key: str | None) -> Iterator[list[Cell]]:
    """Those on a model's records, or else on wiki pages, oldest first."""
    which = on_records(access_model(actor, model_key, "read")) if model_key else on_pages(actor)
    return _rows(actor, which)


def _rows(actor: Actor, which: ColumnElement[bool]) -> Iterator[list[Cell]]:
    every = paging.every_row(select(Comment).where(which, ~Comment.deleted), Comment.number)
    while batch := list(islice(every, paging.BATCH_ROWS)):
        links, files = subject_links(actor, {one.subject_id for one in batch}), files_of(batch)
        for one in batch:
            if one.subject_id in links:
                yield [
                    one.id,
                    None if one.begins_thread else one.thread_id,
                    one.subject_id,
                    links[one.subject_id].title,
                    one.created_at,
                    directory.name_of(one.user_id),
                    agent_name(one),
                    one.text,
                    ", ".join(file.name for file in files[one.id]),
                    one.resolved_by and directory.name_of(one.resolved_by),
                ]
