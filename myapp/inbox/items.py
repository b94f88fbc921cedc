"""Notifications as their user may see them now. The Inbox, its count, Home and mail all ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from myapp.accounts import directory
from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.registry import registry
from myapp.inbox.models import APPROVAL, ONLY_FOR_ERASURE, QUOTE, Notification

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
    # How often it has come, where its own words do not say so.
    times: int = 1


Wording = Callable[[Actor, Sequence[Notification]], Iterable[Item]]
# Kinds that depend on access. Each words its own, and leaves out those that the actor may not see.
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


def seen_among(actor: Actor, ids: Sequence[str]) -> set[str]:
    """The records and pages that the actor may read, also in the trash."""
    kinds = registry().subject_types.values() if ids else ()
    return {
        one for kind in kinds if kind.links_with_trash for one in kind.links_with_trash(actor, ids)
    }


def kind_for_holders(permission: str) -> str:
    """Declare a kind of note that shows only while its user holds a permission."""
    kind = f"needs {permission}"
    KINDS[kind] = lambda actor, notes: _as_stored(actor, notes if actor.can(permission) else ())
    return kind


def _while_seen(actor: Actor, notes: Sequence[Notification]) -> Iterator[Item]:
    quoted = {note: note.about.partition(ONLY_FOR_ERASURE)[0].split() for note in notes}
    seen = seen_among(actor, list({one for ids in quoted.values() for one in ids}))
    return _as_stored(actor, [note for note in notes if seen.issuperset(quoted[note])])


def _as_stored(_actor: Actor, notes: Sequence[Notification]) -> Iterator[Item]:
    for note in notes:
        icon = "question-circle" if note.answer_path or note.kind == APPROVAL else "bell"
        yield Item(note, note.title or note.sender, note.message, note.link, icon, note.count)


KINDS[QUOTE] = _while_seen
