"""Following a record or a page, and hearing of what others change in it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import delete, or_, select

from myapp.core.actor import Actor
from myapp.core.audit import activity, previews
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Link
from myapp.core.db import db, paging
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import in_rehearsal, lock, transaction
from myapp.core.errors import NotFound
from myapp.core.guards import in_session
from myapp.core.preferences import Preference
from myapp.core.schemas import PageArguments
from myapp.core.util import clock
from myapp.core.util.ids import family_of
from myapp.inbox.delivering import deliver_about, others_than
from myapp.inbox.items import KINDS, Item, first_few, reader
from myapp.inbox.models import Follow, Notification

CHANGE = "change"

_SUBJECT_TYPES = ("record", "page")
_CHANGES = frozenset(("record.updated", "page.updated"))
_MAX_IN_AN_ITEM = 100
# Where anything has ever been followed. A write elsewhere costs no query.
_FAMILIES = Preference[list[str]]("inbox.followed_families", [])


@in_session
@transaction()
def set_following(actor: Actor, subject_id: str, *, is_on: bool) -> None:
    if not is_on:
        db.session.execute(delete(Follow).filter_by(subject_id=subject_id, user_id=actor.me))
    elif subject_id in _links(actor, [subject_id]):
        add_follower(subject_id, actor.me)
    else:
        raise NotFound("There is no such record or page.")


@in_session
def is_following(actor: Actor, subject_id: str) -> bool:
    mine = select(Follow.user_id).filter_by(subject_id=subject_id, user_id=actor.me)
    return db.session.scalar(mine) is not None


@in_session
def followed(actor: Actor, page: PageArguments) -> tuple[dict[str, Link], str | None]:
    """By id, the latest first, and the cursor of the next page."""
    mine = select(Follow).filter_by(user_id=actor.me)
    found = paging.paginate(mine, page, Follow.created_at, Follow.subject_id)
    return _links(actor, [row.subject_id for row in found.rows]), found.next_cursor


def add_follower(subject_id: str, user_id: str) -> None:
    insert_if_absent(Follow, subject_id=subject_id, user_id=user_id, created_at=clock.now())
    if (family := family_of(subject_id)) not in _FAMILIES.get():
        lock("followed families")
        _FAMILIES.set(sorted({*_FAMILIES.get(), family}))


def followers_of(subject_ids: Collection[str]) -> dict[str, list[str]]:
    """By user id, those of the subjects that they follow, whether or not they still see them."""
    found: dict[str, list[str]] = defaultdict(list)
    pairs = select(Follow.user_id, Follow.subject_id).where(among(Follow.subject_id, subject_ids))
    for user_id, subject_id in db.session.execute(pairs):
        found[user_id].append(subject_id)
    return found


def forget_follows(traces: Sequence[str]) -> None:
    """A trace is an id, or what the ids of an erased model's records start with."""
    starts = [one for one in traces if one.endswith("_")]
    of_models = (Follow.subject_id.startswith(one, autoescape=True) for one in starts)
    db.session.execute(delete(Follow).where(or_(Follow.subject_id.in_(traces), *of_models)))


@activity.recorded.connect
def tell_followers(actor: Actor, entries: Sequence[Entry]) -> None:
    if in_rehearsal() or not (changes := [one for one in entries if one.action in _CHANGES]):
        return
    families = _FAMILIES.get()
    by_id = {one.subject_id: one for one in changes if family_of(one.subject_id) in families}
    followers = followers_of(by_id) if by_id else {}
    for user_id in others_than(actor, followers):
        if not (person := reader(user_id)):
            continue
        theirs = [by_id[one] for one in followers[user_id]]
        # A change with nothing to show was only to fields that they cannot see.
        described = zip(theirs, previews.describe(person, theirs), strict=True)
        if seen := [entry.subject_id for entry, change in described if change and change.fields]:
            topic = f"{CHANGE}:{actor.user_id}:{actor.client}"
            deliver_about(user_id, actor, seen, kind=CHANGE, topic=topic, keep=_MAX_IN_AN_ITEM)


def _change_items(actor: Actor, notes: Sequence[Notification]) -> Iterator[Item]:
    links = _links(actor, [one for note in notes for one in note.about.split()])
    for note in notes:
        ids = note.about.split()
        seen = [links[one] for one in ids if one in links]
        count = note.count - (len(ids) - len(seen))
        if seen and count == 1:
            yield Item(note, f"{note.sender} changed {seen[0].title}", "", seen[0].path, "eye")
        elif seen:
            title = f"{note.sender} changed {count:,} things that you follow"
            yield Item(note, title, first_few(seen, count), "/inbox/following", "eye")


def _links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    return previews.links(actor, ids, kinds=_SUBJECT_TYPES)


KINDS[CHANGE] = _change_items
