"""Notifications as their user may see them now. The Inbox, its count, Home and mail all ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from myapp.accounts import directory
from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.inbox.models import APPROVAL, Notification

_NAMED = 3


@dataclass(frozen=True)
class Item:
    note: Notification
    title: str
    message: str
    # A path inside the app, or a web address.
    link: str | None
    # A Bootstrap Icons name.
    icon: str


Wording = Callable[[Actor, Sequence[Notification]], Iterable[Item]]
# Kinds that store only ids. Each words its own, and leaves out those that the actor may not see.
KINDS: dict[str, Wording] = {}


def items_of(actor: Actor, notes: Sequence[Notification]) -> list[Item]:
    """In the same order, at a fixed number of queries for each kind."""
    by_kind: dict[str, list[Notification]] = defaultdict(list)
    for note in notes:
        by_kind[note.kind].append(note)
    items = {
        item.note.id: item
        for kind, some in by_kind.items()
        for item in KINDS.get(kind, _as_stored)(actor, some)
    }
    return [items[note.id] for note in notes if note.id in items]


def reader(user_id: str) -> Actor | None:
    """The person in their browser, for checking what they may see. None once they are deactivated."""
    person = directory.people().get(user_id)
    return actor_for(user_id, "web") if person and person.active else None


def first_few(links: Sequence[Link], count: int) -> str:
    titles = ", ".join(link.title for link in links[:_NAMED])
    rest = count - len(links[:_NAMED])
    return f"{titles} and {rest:,} more" if rest > 0 else titles


def _as_stored(_actor: Actor, notes: Sequence[Notification]) -> Iterator[Item]:
    for note in notes:
        icon = "question-circle" if note.answer_path or note.kind == APPROVAL else "bell"
        yield Item(note, note.title or note.sender, note.message, note.link, icon)
