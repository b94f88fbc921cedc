"""Limits on who may read and edit pages.

A limit holds for its page and all under it. Where several hold, a person gets the least that any of
them gives. Limits only take away from what permissions and scopes allow, and never bind an admin.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import aliased

from myapp.accounts import directory
from myapp.accounts.models import ADMIN
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.wiki.models import WikiPage
from myapp.wiki.permissions import READ, UPDATE

EVERYONE = "everyone"
_NAMED_IN_A_SENTENCE = 8


class Level(IntEnum):
    NONE = 0
    READ = 1
    EDIT = 2


# The level of EVERYONE, and those of the roles and people, by id, that get more.
Limit = Mapping[str, int]


class _Stored(NamedTuple):
    limit: Limit
    # The next page above that has a limit.
    above: str | None


@cached
def _stored() -> Mapping[str, _Stored]:
    parent = aliased(WikiPage)
    rows = db.session.execute(
        select(WikiPage.id, WikiPage.access, parent.limited_by)
        .outerjoin(parent, parent.id == WikiPage.parent_id)
        .where(WikiPage.access.is_not(None))
    )
    return {page_id: _Stored(limit or {}, above) for page_id, limit, above in rows}


def limits_from(limited_by: str | None) -> dict[str, Limit]:
    """All that hold for a page with this `limited_by`, by their page's id, the nearest first."""
    found: dict[str, Limit] = {}
    while limited_by:
        # One that is newer than this request's cache lets nobody in.
        found[limited_by], limited_by = _stored().get(limited_by, _Stored({}, None))
    return found


def level_under(limits: Iterable[Limit], ids: Collection[str]) -> int:
    """For someone with these ids: their own, and their roles'."""
    given = (max(limit.get(one, Level.NONE) for one in (EVERYONE, *ids)) for limit in limits)
    return min(given, default=Level.EDIT)


def private_pages() -> set[str]:
    """Of the pages with a limit of their own, those that not everyone may read."""
    return {one for one in _stored() if level_under(limits_from(one).values(), ()) == Level.NONE}


def ids_of(actor: Actor) -> frozenset[str]:
    return frozenset((actor.user_id or "", *(role.id for role in actor.roles)))


def levels(actor: Actor) -> Mapping[str, int]:
    """What the actor may do under each limit, by its page's id."""
    return _levels(None if actor.is_admin else ids_of(actor))


@cached
def _levels(ids: frozenset[str] | None) -> Mapping[str, int]:
    return {
        page_id: Level.EDIT if ids is None else level_under(limits_from(page_id).values(), ids)
        for page_id in _stored()
    }


def opens_more(actor: Actor, holder_id: str) -> bool:
    """Whether some limit gives this role or person more than the actor has there."""
    mine = levels(actor)
    return any(
        one.limit.get(holder_id, Level.NONE) > mine[page_id] for page_id, one in _stored().items()
    )


def combined(limits: Sequence[Limit]) -> dict[str, int]:
    """One limit that gives each of today's people what all of these do together."""
    result = {EVERYONE: level_under(limits, ())}
    named = sorted({one for limit in limits for one in limit} - {EVERYONE})
    result |= {
        one: level for one in named if (level := level_under(limits, [one])) > result[EVERYONE]
    }
    for person, roles in _roles_by_person().items():
        ids = (person, *(role.id for role in roles))
        if (level := level_under(limits, ids)) > level_under([result], ids):
            result[person] = level
    return result


def differences(before: Collection[Limit], after: Collection[Limit]) -> list[str]:
    """Who gains and who loses, in sentences."""
    names: dict[str, list[str]] = defaultdict(list)
    for person, roles in _roles_by_person().items():
        was, now = (_level_of_person(limits, person, roles) for limits in (before, after))
        if was != now:
            names[_outcome(was, now)].append(directory.name_of(person))
    return [f"{outcome}: {_listed(names[outcome])}." for outcome in sorted(names)]


def limit_text(limit: Limit | None) -> str:
    if limit is None:
        return "No limit of its own"
    known = {one.id: one.name for one in directory.people().values()}
    known |= {role.id: f"the role {role.name}" for role in directory.roles().values()}
    parts = []
    for level, verb in ((Level.EDIT, "Edit"), (Level.READ, "Read")):
        names = [known[one] for one in known if limit.get(one) == level]
        if names := ["everyone"] if limit[EVERYONE] == level else names:
            parts.append(f"{verb}: {', '.join(names)}")
    return ". ".join(parts) or "Only admins"


def _roles_by_person() -> dict[str, list[directory.RoleInfo]]:
    """Of the active people, in order of name."""
    held: dict[str, list[directory.RoleInfo]] = {
        person.id: [] for person in directory.people().values() if person.active
    }
    for role_id, holders in directory.holders().items():
        for person in holders & held.keys():
            held[person].append(directory.roles()[role_id])
    return held


def _level_of_person(
    limits: Iterable[Limit], person: str, roles: Sequence[directory.RoleInfo]
) -> int:
    if any(role.key == ADMIN for role in roles):
        return Level.EDIT
    reads, edits = (any(key in role.permissions for role in roles) for key in (READ, UPDATE))
    most = (Level.EDIT if edits else Level.READ) if reads else Level.NONE
    return min(most, level_under(limits, (person, *(role.id for role in roles))))


def _outcome(was: int, now: int) -> str:
    if now == Level.NONE:
        return "Loses access"
    if was == Level.NONE:
        return "Gains access to read" if now == Level.READ else "Gains access to read and edit"
    return "Gains the right to edit" if now > was else "Loses the right to edit"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_IN_A_SENTENCE
    return ", ".join(names[:_NAMED_IN_A_SENTENCE]) + (f" and {more:,} more" if more > 0 else "")
