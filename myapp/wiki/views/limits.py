"""The page that says who may read and edit a page."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.models import ADMIN
from myapp.core.actor import Actor
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import requires
from myapp.core.web.baseline import is_stale
from myapp.wiki import limits
from myapp.wiki.access import find_page
from myapp.wiki.area import wiki
from myapp.wiki.limits import EVERYONE, Level, Limit
from myapp.wiki.models import WikiPage
from myapp.wiki.operations.limits import limit_page
from myapp.wiki.permissions import READ, UPDATE
from myapp.wiki.subjects import page_links

_LEVELS = {level.name.lower(): level for level in Level}


@wiki.get("/<page_id>/access")
@requires(READ)
def show_access(actor: Actor, page_id: str) -> ResponseReturnValue:
    page = find_page(actor, page_id)
    return _access_page(actor, page, page.access or {EVERYONE: Level.EDIT, actor.me: Level.EDIT})


@wiki.post("/<page_id>/access")
@requires(READ, UPDATE)
def change_access(actor: Actor, page_id: str) -> ResponseReturnValue:
    page, wanted = find_page(actor, page_id), _chosen()
    try:
        if is_stale(_stored(page)):
            now = limits.limit_text(page.access)
            raise Conflict(f"Someone changed this meanwhile ({now}). Saving again replaces that.")
        flash(" ".join(["Saved.", *limit_page(actor, page.id, wanted)]))
    except (Invalid, Conflict) as error:
        return _access_page(actor, page, wanted, error.for_people()), error.status
    return redirect(url_for(".show_access", page_id=page.id))


def _chosen() -> Limit:
    form = request.form
    pairs = {name.removeprefix("level."): form[name] for name in form if name.startswith("level.")}
    if added := form.get("added"):
        pairs[added] = form.get("added_level", "")
    if EVERYONE not in pairs or not set(pairs.values()) <= _LEVELS.keys():
        raise Invalid("Choose what everyone may do.")
    return {holder: _LEVELS[level] for holder, level in pairs.items()}


def _stored(page: WikiPage) -> dict[str, list[str]]:
    return {"access": [f"{holder} {level}" for holder, level in (page.access or {}).items()]}


def _access_page(actor: Actor, page: WikiPage, limit: Limit, problem: str | None = None) -> str:
    above = limits.limits_from(page.limited_by)
    above.pop(page.id, None)
    links, people = page_links(actor, list(above)), directory.people().values()
    return render_template(
        "wiki/access.html",
        page=page,
        limit=limit,
        limit_text=limits.limit_text(page.access),
        stored=_stored(page),
        problem=problem,
        inherited=[(links[one], limits.limit_text(above[one])) for one in above if one in links],
        roles=[role for role in directory.roles().values() if role.key != ADMIN],
        named=[person for person in people if person.id in limit],
        others=[person for person in people if person.active and person.id not in limit],
    )
