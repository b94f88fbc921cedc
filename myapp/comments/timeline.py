"""A subject's comments and its history, in one list, newest first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import false, select

from myapp.comments.models import Comment
from myapp.comments.presenting import files_of
from myapp.core.audit.activity import Activity
from myapp.core.audit.subjects import Change
from myapp.core.db import db
from myapp.core.files import StoredFile

THREADS_PER_PAGE = 20

Happening = tuple[Activity, Change | None]


@dataclass(frozen=True)
class Thread:
    first: Comment
    replies: list[Comment]


@dataclass(frozen=True)
class Timeline:
    # Each is a thread, or else an entry of the history.
    items: list[tuple[Thread | None, Happening | None]]
    files: dict[str | None, list[StoredFile]]
    # The query arguments that lead to the next page, if there is one.
    older: dict[str, str] | None


def timeline_of(
    subject_id: str,
    history: Sequence[Happening],
    older_history: str | None,
    *,
    before: datetime | None = None,
    pinned: str | None = None,
) -> Timeline:
    """Of a subject that the caller has found to be visible, with one page of its history.

    It takes the threads from that page's span of time. If they are many, it stops part of the way.
    """
    happenings = [one for one in history if before is None or one[0].at <= before]
    firsts = select(Comment).where(
        Comment.subject_id == subject_id, Comment.id == Comment.thread_id
    )
    in_span = firsts.where(Comment.created_at < before) if before else firsts
    older = None
    if older_history:
        floor = happenings[-1][0].at if happenings else before
        older = {"cursor": older_history} | ({"before": floor.isoformat()} if floor else {})
        in_span = in_span.where(Comment.created_at >= floor) if floor else in_span.where(false())
    newest = in_span.order_by(Comment.created_at.desc()).limit(THREADS_PER_PAGE + 1)
    found = list(db.session.scalars(newest))
    if len(found) > THREADS_PER_PAGE:
        cut = (found := found[:THREADS_PER_PAGE])[-1].created_at
        happenings = [one for one in happenings if one[0].at > cut]
        older = {"before": cut.isoformat()}
    on_top = []
    if pinned and all(one.id != pinned for one in found):
        on_top = list(db.session.scalars(firsts.filter_by(id=pinned)))
    replies = _replies([*on_top, *found])
    dated: list[tuple[datetime, Thread | None, Happening | None]] = [
        *((one.created_at, Thread(one, replies[one.id]), None) for one in found),
        *((one[0].at, None, one) for one in happenings),
    ]
    dated.sort(key=lambda item: item[0], reverse=True)
    items = [(Thread(one, replies[one.id]), None) for one in on_top]
    shown = [*on_top, *found, *(reply for some in replies.values() for reply in some)]
    return Timeline([*items, *(item[1:] for item in dated)], files_of(shown), older)


def _replies(firsts: Sequence[Comment]) -> dict[str, list[Comment]]:
    replies = defaultdict(list)
    later = select(Comment).where(
        Comment.thread_id.in_([one.id for one in firsts]), Comment.id != Comment.thread_id
    )
    for reply in db.session.scalars(later.order_by(Comment.created_at)) if firsts else ():
        replies[reply.thread_id].append(reply)
    return replies
