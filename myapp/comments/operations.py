"""Reading, adding, editing, resolving and deleting comments."""

from collections.abc import Sequence
from typing import IO

from sqlalchemy import func, select, update

from myapp.comments import notices, store
from myapp.comments.access import (
    READS_SUBJECTS,
    find_comment,
    find_subject,
    locked_comment,
    locked_subject,
    stored_comments,
    subject_links,
)
from myapp.comments.area import WRITE, comments
from myapp.comments.mentions import mentions_in
from myapp.comments.models import Comment
from myapp.comments.presenting import comment_infos, subject_info
from myapp.comments.schemas import (
    MAX_FILES,
    MAX_REPLIES,
    AddComment,
    AddedComment,
    CommentPage,
    EditComment,
    ListComments,
)
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.marks import mark_changed
from myapp.core.db import db, paging
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, NotFound, TooLarge, quoted
from myapp.core.files import StoredFile, store_file
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.tools import Consequences
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.inbox.following import add_follower

COMMENT = "comment"


@comments.tool("monark_list_comments", label="Read comments", area="data", rest="GET /comments")
@requires(READS_SUBJECTS)
def list_comments(actor: Actor, args: ListComments) -> CommentPage:
    """The comments on a record or page, newest first."""
    link = find_subject(actor, args.id, with_trash=True)
    every = select(Comment).filter_by(subject_id=args.id, deleted=False)
    page = PageArguments(limit=args.limit, cursor=args.cursor)
    found = paging.paginate(every, page, Comment.created_at, Comment.id)
    keys = [(one.created_at, one.id) for one in found.rows]
    return CommentPage.of(
        lambda index: paging.encode_cursor(keys[index]),
        subject=subject_info(args.id, link),
        items=comment_infos(link, found.rows),
        next_cursor=found.next_cursor,
        total=db.session.scalar(every.with_only_columns(func.count(Comment.id))),
    )


@comments.tool(
    "monark_add_comment",
    label="Add a comment",
    area="data",
    writes=True,
    creates=True,
    rest="POST /comments",
)
@requires(WRITE, READS_SUBJECTS)
def add_comment(actor: Actor, args: AddComment) -> AddedComment:
    """Comment on a record or page, in Markdown. @Full Name notifies."""
    link, comment_id = locked_subject(actor, args.id), new_id("cmt")
    mentioned, missed = notices.reached_by(mentions_in(args.text), args.id)
    comment = Comment(
        id=comment_id,
        thread_id=_thread_to_join(args) if args.reply_to else comment_id,
        user_id=actor.user_id,
        channel=actor.channel,
        client=actor.client,
        created_at=clock.now(),
        deleted=False,
        **store.place_of(args.id),
    )
    store.save_text(comment, args.text)
    notices.tell_everyone(actor, comment, mentioned)
    if not actor.is_agent and actor.user_id:
        add_follower(args.id, actor.user_id)
    log(actor, "comment.created", comment)
    (info,) = comment_infos(link, [comment])
    subject = subject_info(args.id, link)
    return AddedComment(**dict(info), subject=subject, notice=" ".join(missed) or None)


@add_comment.preview
def _consequences(actor: Actor, args: AddComment) -> Consequences:
    find_subject(actor, args.id)
    mentions = mentions_in(args.text)
    mentioned, missed = notices.reached_by(mentions, args.id)
    names = sorted({p[0].name for p in mentions.values() if len(p) == 1 and p[0].id in mentioned})
    return Consequences(effects=[f"Notifies {', '.join(names)}."] * bool(names) + missed)


@requires(WRITE, READS_SUBJECTS)
def add_with_files(
    actor: Actor, args: AddComment, uploads: Sequence[tuple[IO[bytes], str]]
) -> AddedComment:
    if len(uploads) > MAX_FILES:
        raise TooLarge(f"A comment may have at most {MAX_FILES} files.")
    find_subject(actor, args.id)
    ids = [store_file(stream, name, uploaded_by=actor.user_id).id for stream, name in uploads]
    with transaction():
        added = add_comment(actor, args)
        if ids:
            attaching = update(StoredFile).where(StoredFile.id.in_(ids))
            db.session.execute(attaching.values(owner_id=added.id))
    return added


@requires(READS_SUBJECTS)
def find_attachment(actor: Actor, file_id: str) -> StoredFile:
    file = db.session.get(StoredFile, file_id)
    for comment in stored_comments([file.owner_id] if file and file.owner_id else []).values():
        if file and subject_links(actor, [comment.subject_id], with_trash=True):
            return file
    raise NotFound("There is no such file.")


@requires(WRITE)
@transaction()
def edit_comment(actor: Actor, comment_id: str, args: EditComment) -> list[str]:
    """Only those who are newly mentioned are told. It returns a sentence on each who is not."""
    comment = locked_comment(actor, comment_id)
    if not may_edit(actor, comment):
        raise Forbidden("Only its writer can edit a comment.")
    if args.text == comment.text:
        return []
    earlier, _ = notices.reached_by(mentions_in(comment.text), comment.subject_id)
    mentioned, missed = notices.reached_by(mentions_in(args.text), comment.subject_id)
    comment.edited_at = clock.now()
    store.save_text(comment, args.text)
    notices.tell_mentioned(actor, comment, [one for one in mentioned if one not in earlier])
    log(actor, "comment.updated", comment)
    return missed


@requires(WRITE)
@transaction()
def resolve_thread(actor: Actor, comment_id: str, *, is_resolved: bool) -> None:
    first = find_comment(actor, locked_comment(actor, comment_id).thread_id)
    if is_resolved != (first.resolved_by is not None):
        first.resolved_by = actor.me if is_resolved else None
        mark_changed(store.comments_topic(first.subject_id))
        log(actor, "comment.resolved" if is_resolved else "comment.reopened", first)


@requires(WRITE)
@transaction()
def erase_comment(actor: Actor, comment_id: str) -> None:
    """With its files, and the copies that conversations and runs hold."""
    comment = locked_comment(actor, comment_id)
    if not may_delete(actor, comment):
        raise Forbidden("Only its writer or an admin can delete a comment.")
    log(actor, "comment.erased", comment)
    store.remove(comment)


def may_edit(actor: Actor, comment: Comment) -> bool:
    return actor.can(WRITE) and comment.user_id == actor.user_id and not comment.deleted


def may_delete(actor: Actor, comment: Comment) -> bool:
    return may_edit(actor, comment) or (actor.is_admin and not comment.deleted)


def log(actor: Actor, action: str, comment: Comment) -> None:
    activity.record(actor, Entry(action, COMMENT, comment.id, after={"on": comment.subject_id}))


def _thread_to_join(args: AddComment) -> str:
    """A reply opens a resolved thread again."""
    answered = stored_comments([args.reply_to]).get(args.reply_to)
    if answered is None or answered.subject_id != args.id:
        raise NotFound.at("replyTo", f"There is no comment {quoted(args.reply_to)} here.")
    thread = Comment.thread_id == answered.thread_id
    if db.session.execute(select(func.count()).where(thread)).scalar_one() > MAX_REPLIES:
        raise TooLarge(f"A thread may have at most {MAX_REPLIES} replies. Start another.")
    db.session.execute(update(Comment).filter_by(id=answered.thread_id).values(resolved_by=None))
    return answered.thread_id
