"""Comments as tools and events give them."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from myapp.accounts import directory
from myapp.comments.models import Comment
from myapp.comments.schemas import Attachment, CommentInfo, Subject
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.files import StoredFile
from myapp.core.web.urls import absolute_url


def comment_path(subject: Link, comment: Comment) -> str:
    """The page shows the thread that its address names, however old."""
    return f"{subject.path}?thread={comment.thread_id}#{comment.id}"


def agent_name(comment: Comment) -> str | None:
    return (comment.client or "Agent") if comment.is_by_agent else None


def files_of(comments: Sequence[Comment]) -> dict[str | None, list[StoredFile]]:
    files = defaultdict(list)
    attached = select(StoredFile).where(among(StoredFile.owner_id, [one.id for one in comments]))
    for file in db.session.scalars(attached.order_by(StoredFile.id)) if comments else ():
        files[file.owner_id].append(file)
    return files


def subject_info(subject_id: str, link: Link) -> Subject:
    return Subject(id=subject_id, title=link.title, url=absolute_url(link.path or ""))


def comment_infos(subject: Link, comments: Sequence[Comment]) -> list[CommentInfo]:
    files, threads = files_of(comments), {one.thread_id for one in comments}
    closed = select(Comment.id).where(among(Comment.id, threads), Comment.resolved_by.is_not(None))
    resolved = set(db.session.scalars(closed)) if threads else set()
    return [
        CommentInfo(
            id=one.id,
            reply_to=None if one.begins_thread else one.thread_id,
            author=directory.name_of(one.user_id),
            author_id=one.user_id,
            agent=agent_name(one),
            text=one.text,
            files=[Attachment(id=file.id, name=file.name) for file in files[one.id]],
            resolved=one.thread_id in resolved,
            created_at=one.created_at,
            edited_at=one.edited_at,
            url=absolute_url(comment_path(subject, one)),
        )
        for one in comments
    ]
