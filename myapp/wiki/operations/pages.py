from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.wiki import store
from myapp.wiki.access import locked_page, saved_page
from myapp.wiki.area import wiki
from myapp.wiki.permissions import CREATE, UPDATE
from myapp.wiki.schemas import CreatePage, Draft, SavedPage, UpdatePage


@wiki.tool("wiki_create_page", label="Create a wiki page", writes=True, creates=True)
@requires(CREATE)
def create_page(actor: Actor, args: CreatePage) -> SavedPage:
    """Create an empty page. Writing its text needs the scope wiki:author."""
    draft = Draft(title=args.title, icon=args.icon)
    return saved_page(actor, store.add_page(actor, args.parent_id, draft))


@wiki.tool("wiki_update_page", label="Rename a wiki page", writes=True, idempotent=True)
@requires(UPDATE)
def update_page(actor: Actor, args: UpdatePage) -> SavedPage:
    """Change a page's title or icon, and not its text."""
    changes: dict[str, str | None] = {"title": args.title} if args.title else {}
    if args.sent("icon"):
        changes["icon"] = args.icon
    if not changes:
        raise Invalid("Give a title, an icon, or both.")
    page = locked_page(actor, args.id)
    store.revise(actor, page, **changes)
    return saved_page(actor, page)
