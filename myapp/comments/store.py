"""Writing comments' rows, along with their search terms and files."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, select

from myapp.comments.mentions import with_names
from myapp.comments.models import INDEX, Comment
from myapp.core.audit.marks import mark_changed
from myapp.core.db import db
from myapp.core.files import StoredFile, delete_files
from myapp.core.search.terms import index_terms
from myapp.core.util.ids import family_of
from myapp.data.record_ids import split_record_id
from myapp.inbox.delivering import withdraw

_AT_ONCE = 500


def comments_topic(subject_id: str) -> str:
    return f"comments:{family_of(subject_id)}"


def place_of(subject_id: str) -> dict[str, object]:
    model_id, row_number = split_record_id(subject_id) or (None, None)
    return {"subject_id": subject_id, "model_id": model_id, "row_number": row_number}


def save_text(comment: Comment, text: str) -> None:
    """Of a new comment too."""
    if comment in db.session:
        INDEX.remove_each([comment.number])
    comment.text, comment.terms = text, index_terms(with_names(text))
    db.session.add(comment)
    db.session.flush()
    INDEX.add_each([comment.number])
    mark_changed(comments_topic(comment.subject_id))


def remove(comment: Comment) -> None:
    """The first comment of a thread leaves its place behind, until the last reply has gone too."""
    others = select(Comment).where(Comment.thread_id == comment.thread_id, Comment.id != comment.id)
    if not db.session.scalar(select(others.where(~Comment.deleted).exists())):
        remove_all(Comment.thread_id == comment.thread_id)
    elif comment.begins_thread:
        comment.deleted = True
        save_text(comment, "")
        _remove_belongings([comment.id])
    else:
        remove_all(Comment.id == comment.id)


def remove_all(which: ColumnElement[bool]) -> None:
    while remove_some(which):
        pass


def remove_some(which: ColumnElement[bool]) -> bool:
    """As many as fit a short transaction. It says whether there may be more."""
    some = select(Comment.number, Comment.id, Comment.subject_id).where(which).limit(_AT_ONCE)
    if rows := db.session.execute(some).all():
        numbers = [row.number for row in rows]
        INDEX.remove_each(numbers)
        db.session.execute(delete(Comment).where(Comment.number.in_(numbers)))
        _remove_belongings([row.id for row in rows])
        mark_changed(*(comments_topic(row.subject_id) for row in rows))
    return len(rows) == _AT_ONCE


def _remove_belongings(ids: Sequence[str]) -> None:
    delete_files(StoredFile.owner_id.in_(ids))
    withdraw(ids)
