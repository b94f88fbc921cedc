from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.wiki.permissions import PERMISSIONS, READ

wiki = Area(
    "wiki",
    __name__,
    title="Wiki",
    mcp="optional",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Wiki",
            "/wiki",
            "journal-text",
            "The team's pages: handbooks, how-tos and notes.",
            requires(READ),
            order=20,
        )
    ],
    url_prefix="/wiki",
)
# Pages go with everything under them, and their entry lists it all.
wiki.erasures["page.erased"] = lambda entry: (entry.before or {})["ids"]
