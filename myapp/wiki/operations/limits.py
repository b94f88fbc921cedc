"""Choosing who may read and edit a page. Like roles, this has no tool."""

from collections.abc import Iterator

from myapp.accounts import access as accounts
from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.wiki import limits, tree
from myapp.wiki.access import locked_page
from myapp.wiki.limits import EVERYONE, Level, Limit
from myapp.wiki.permissions import READ, UPDATE
from myapp.wiki.store import PAGE

ACCESS_CHANGED = "page.access_changed"


@requires(READ, UPDATE, session_only=True)
@transaction()
def limit_page(actor: Actor, page_id: str, wanted: Limit) -> list[str]:
    """Returns who gained or lost access. Letting everyone edit lifts the page's own limit."""
    page = locked_page(actor, page_id)
    if not wanted.keys() <= {EVERYONE, *directory.roles(), *directory.people()}:
        raise Invalid("One of these roles or people does not exist any more.")
    everyone = wanted[EVERYONE]
    limit = {
        one: int(level) for one, level in wanted.items() if level > everyone or one == EVERYONE
    }
    if not actor.is_admin and limits.level_under([limit], limits.ids_of(actor)) < Level.EDIT:
        raise Invalid("Let yourself or one of your roles edit, or you could not change this again.")
    old, new = page.access, None if everyone == Level.EDIT else limit
    if new == old:
        return []
    before = limits.limits_from(page.limited_by).values()
    with tree.changing_limits(actor, page):
        page.access = new
    was, now = ({"access": limits.limit_text(one)} for one in (old, new))
    activity.record(actor, Entry(ACCESS_CHANGED, PAGE, page.id, was, now, page.version))
    return limits.differences(before, limits.limits_from(page.limited_by).values())


def _pages_beyond(actor: Actor, role: directory.RoleInfo) -> Iterator[str]:
    if limits.opens_more(actor, role.id):
        yield "access to some wiki pages"


# Or someone who manages users could take a role, or a sign-in link, that opens a private page.
accounts.finer_limits.append(_pages_beyond)
accounts.personal_grants.append(limits.opens_more)
