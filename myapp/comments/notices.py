"""Telling people of a comment: those it mentions, those in its thread, and those who follow."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import select

from myapp.comments.access import stored_comments, subject_links
from myapp.comments.mentions import Mentions, plain_text
from myapp.comments.models import Comment
from myapp.comments.presenting import comment_path
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import TooLarge, quoted
from myapp.inbox.delivering import deliver, others_than, sender_name
from myapp.inbox.following import followers_of
from myapp.inbox.items import KINDS, Item, reader
from myapp.inbox.models import Notification

MAX_MENTIONS = 50

_WORDS = {
    "mention": ("mentioned you on", "at"),
    "reply": ("replied on", "reply"),
    "comment": ("commented on", "chat-left-text"),
}
_QUOTED = 300


def reached_by(mentions: Mentions, subject_id: str) -> tuple[list[str], list[str]]:
    """The ids of those who will hear of it, and a sentence for the writer on each who will not."""
    if len(mentions) > MAX_MENTIONS:
        raise TooLarge.at("text", f"A comment may mention at most {MAX_MENTIONS} people.")
    reached, missed = [], []
    for typed, people in mentions.items():
        if not people:
            missed.append(f"Nobody is called {quoted(typed)}, so that is no mention.")
        elif len(people) > 1:
            ways = ", ".join(f"@{one.id} ({one.name})" for one in people)
            missed.append(f"{quoted(typed)} could be several people, so none is told. Use {ways}.")
        elif not people[0].active:
            missed.append(f"{people[0].name} has been deactivated, and is not told.")
        elif _sees(people[0].id, subject_id):
            reached.append(people[0].id)
        else:
            missed.append(f"{people[0].name} cannot see this, and is not told.")
    return reached, missed


def tell_mentioned(actor: Actor, comment: Comment, user_ids: Collection[str]) -> None:
    for user_id in others_than(actor, user_ids):
        _deliver(actor, comment, user_id, "mention")


def tell_everyone(actor: Actor, comment: Comment, mentioned: Collection[str]) -> None:
    """Each person once, for the closest reason."""
    tell_mentioned(actor, comment, mentioned)
    earlier = select(Comment.user_id).where(
        Comment.thread_id == comment.thread_id, Comment.id != comment.id, ~Comment.deleted
    )
    kinds = dict.fromkeys(followers_of([comment.subject_id]), "comment")
    kinds |= dict.fromkeys(filter(None, db.session.scalars(earlier)), "reply")
    for user_id in others_than(actor, kinds):
        if user_id not in mentioned and _sees(user_id, comment.subject_id):
            _deliver(actor, comment, user_id, kinds[user_id])


def _sees(user_id: str, subject_id: str) -> bool:
    person = reader(user_id)
    return bool(person and subject_links(person, [subject_id]))


def _deliver(actor: Actor, comment: Comment, user_id: str, kind: str) -> None:
    sender = sender_name(actor)
    deliver(user_id, sender=sender, source_id=comment.id, about=[comment.subject_id], kind=kind)


def _items(actor: Actor, notes: Sequence[Notification]) -> Iterator[Item]:
    comments = stored_comments([note.source_id for note in notes])
    links = subject_links(actor, {comment.subject_id for comment in comments.values()})
    for note in notes:
        if (comment := comments.get(note.source_id)) and (link := links.get(comment.subject_id)):
            verb, icon = _WORDS[note.kind]
            text = plain_text(comment.text[: _QUOTED * 5])
            quote = text[:_QUOTED] + "…" * (len(text) > _QUOTED)
            title = f"{note.sender} {verb} {link.title}"
            yield Item(note, title, quote, comment_path(link, comment), icon)


KINDS.update(dict.fromkeys(_WORDS, _items))
