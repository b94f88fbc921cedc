"""The one vocabulary of roles and scopes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

MEMBER = ("member",)
MEMBER_AND_VIEWER = ("member", "viewer")


@dataclass(frozen=True)
class Permission:
    key: str
    # Plain words that finish "This app may…", such as "Read wiki pages".
    label: str
    writes: bool = False
    # Never implied for an agent: its credential must name it.
    opt_in: bool = False
    # Administration, which has no tools, so it is not offered as a scope.
    browser_only: bool = False
    # The built-in roles that hold it until an admin edits them.
    roles: tuple[str, ...] = ()
    # A broader permission that includes this one.
    within: str | None = None
    # The heading that it is listed under; by default the title of its area.
    group: str = ""
    # Role ids, where only admins and those roles may hold it or know of it.
    limited_to: frozenset[str] | None = None


Catalog = Mapping[str, Permission]


def expand(keys: Iterable[str], catalog: Catalog) -> frozenset[str]:
    """The known permissions among `keys`, with the narrower ones that they include."""
    return expand_each([keys], catalog)[0]


def expand_each(lists: Iterable[Iterable[str]], catalog: Catalog) -> list[frozenset[str]]:
    """As `expand`, with one pass over the catalog, which grows with the models."""
    included = defaultdict[str | None, list[str]](list)
    for key, known in catalog.items():
        included[key].append(key)
        included[known.within].append(key)
    return [frozenset().union(*(included.get(key, ()) for key in keys)) for keys in lists]


def effective(
    held: frozenset[str],
    catalog: Catalog,
    *,
    agent: bool,
    scopes: Iterable[str] | None = None,
    opt_ins: Iterable[str] = (),
) -> frozenset[str]:
    """What a caller may do: their roles' permissions, less what their credential does not allow."""
    named = expand([*(scopes or ()), *opt_ins], catalog)
    allowed = held if scopes is None else held & named
    if not agent:
        return allowed
    return frozenset(
        key
        for key in allowed
        if not catalog[key].browser_only and (key in named or not catalog[key].opt_in)
    )
