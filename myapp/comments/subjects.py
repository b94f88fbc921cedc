"""Comments in the activity log: what a viewer sees, Undo, the trigger, and what follows a record."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, select, update

from myapp.comments import store
from myapp.comments.access import locked_comment, stored_comments, subject_links
from myapp.comments.area import WRITE, comments
from myapp.comments.mentions import mentions_in, with_names
from myapp.comments.models import Comment
from myapp.comments.operations import COMMENT, log
from myapp.comments.presenting import comment_infos, subject_info
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry
from myapp.core.audit.marks import mark_changed
from myapp.core.audit.subjects import Change, Event, FieldChange, SubjectType
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.errors import Conflict
from myapp.data.operations.bulk.merging import records_merged
from myapp.inbox.following import add_follower, followers_of
from myapp.wiki.access import hidden_pages

_MOVED = "comment.moved"


@records_merged.connect
def _follow_merge(actor: Actor, keep: str, duplicates: Sequence[str]) -> None:
    for duplicate in duplicates:
        threads = select(Comment.thread_id).filter_by(subject_id=duplicate).distinct()
        _move(actor, sorted(db.session.scalars(threads)), duplicate, keep)
    for user_id in followers_of(duplicates):
        add_follower(keep, user_id)


def _move(actor: Actor, threads: Sequence[str], source: str, target: str) -> None:
    if threads:
        moving = update(Comment).where(among(Comment.thread_id, threads))
        db.session.execute(moving.filter_by(subject_id=source).values(store.place_of(target)))
        mark_changed(store.comments_topic(target))
        before = {"on": source, "threads": threads}
        activity.record(actor, Entry(_MOVED, COMMENT, threads[0], before, {"on": target}))


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    stored = stored_comments({entry.subject_id for entry in entries})
    subjects = [(entry.after or {})["on"] for entry in entries]
    now_on = {comment.subject_id for comment in stored.values()}
    links = subject_links(actor, {*subjects, *now_on}, with_trash=True)

    def fields(entry: Entry) -> list[FieldChange]:
        comment = stored.get(entry.subject_id)
        if entry.action == _MOVED:
            return [FieldChange("Comment threads", None, str(len((entry.before or {})["threads"])))]
        if entry.action == "comment.created" and comment and comment.subject_id in links:
            label = "Comment" if comment.begins_thread else "Reply"
            return [FieldChange(label, None, with_names(comment.text), is_text=True)]
        return []

    return [
        Change(entry.action, links[subject], fields(entry)) if subject in links else None
        for entry, subject in zip(entries, subjects, strict=True)
    ]


def _secret_from(actor: Actor) -> ColumnElement[bool] | None:
    if (hidden := hidden_pages(actor)) is None:
        return None
    on: ColumnElement[str] = Activity.after["on"].as_string()
    return (Activity.subject_type == COMMENT) & on.is_not(None) & on.in_(hidden)


def _undo(actor: Actor, entry: Entry) -> None:
    if entry.action == _MOVED:  # The merge's other entries decide who may undo it.
        before, after = entry.before or {}, entry.after or {}
        return _move(actor, before["threads"], after["on"], before["on"])
    if entry.action != "comment.created":
        raise Conflict("A comment that has gone cannot be brought back.")
    actor.require(WRITE)
    if entry.subject_id not in stored_comments([entry.subject_id]):
        raise Conflict("The comment has been deleted already.")
    comment = locked_comment(actor, entry.subject_id)
    later = select(Comment).where(
        Comment.thread_id == comment.thread_id, Comment.created_at > comment.created_at
    )
    if comment.deleted or comment.edited_at or db.session.scalar(select(later.exists())):
        raise Conflict("The comment has been changed or answered since. Delete it on its page.")
    log(actor, "comment.deleted", comment)
    return store.remove(comment)


def _payload(actor: Actor, entry: Entry) -> dict[str, Any] | None:
    comment = stored_comments([entry.subject_id]).get(entry.subject_id)
    if not (
        comment and (link := subject_links(actor, [comment.subject_id]).get(comment.subject_id))
    ):
        return None
    (info,) = comment_infos(link, [comment])
    named = [people[0].id for people in mentions_in(comment.text).values() if len(people) == 1]
    return {
        "comment": {"replyTo": None, "agent": None} | info.model_dump(mode="json"),
        "subject": subject_info(comment.subject_id, link).model_dump(),
        "model": (link.path or "").split("/")[2] if comment.model_id else None,
        "mentions": list(dict.fromkeys(named)),
    }


_PAYLOAD = {
    "comment": "The comment: id, text, author, authorId, agent, replyTo and url.",
    "subject": "The record or page that it is on: id, title and url.",
    "model": "The key of the record's model. Null for a page.",
    "mentions": "The ids of the people whom it mentions.",
}

comments.subject_types.append(SubjectType(COMMENT, _describe, undo=_undo, secret_from=_secret_from))
comments.events.append(Event("comment.created", "A comment is added", _PAYLOAD, _payload))
