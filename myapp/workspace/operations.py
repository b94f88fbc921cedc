from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.registry import registry
from myapp.core.schemas import Items, NoArguments
from myapp.core.web.urls import absolute_url
from myapp.workspace.area import workspace
from myapp.workspace.navigation import is_navigable
from myapp.workspace.schemas import Hit, Navigate, Place, Search, Section
from myapp.workspace.search import closest_pages, find


@workspace.tool("workspace_search", label="Search the workspace", area="data")
@signed_in
def search_workspace(actor: Actor, args: Search) -> Items[Hit]:
    """Find records in every model, wiki pages and sections at once, best first."""
    exact = find(actor, args.query)
    hits = [
        Hit(
            type=found.kind,
            id=found.id,
            model=found.model_key,
            title=found.title,
            snippet=found.snippet,
            url=absolute_url(found.path),
        )
        for found in exact or closest_pages(actor, args.query)
    ]
    notice = "Nothing has every word. These are the closest wiki pages."
    return Items[Hit](items=hits, notice=notice if hits and not exact else None)


@workspace.tool("list_destinations", label="List the app's sections")
@signed_in
def list_destinations(actor: Actor, args: NoArguments) -> Items[Section]:
    """List the sections of the app that the user can open, and what each holds."""
    # It is the person who goes there, and they hold permissions that no agent does.
    person = actor_for(actor.user_id, "web") if actor.user_id else actor
    sections = [
        Section(
            label=place.label,
            url=place.path,
            description=place.description,
            navigable=is_navigable(place.path),
            children=[
                Place(label=child.title, url=child.path)
                for child in (place.children(actor) if place.children else ())
                if child.path
            ],
        )
        for place in registry().destinations_for(person)
    ]
    return Items[Section](items=sections)


@workspace.tool("navigate", label="Offer a link")
@signed_in
def navigate(actor: Actor, args: Navigate) -> Place:
    """Show the user a button that leads to a page of the app. Nothing happens until they click."""
    return Place(url=args.url, label=args.label)
