from myapp.accounts.permissions import MANAGE_ORGANIZATION
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.wiki.permissions import PERMISSIONS, READ

SEARCH_SETTINGS_PATH = "/wiki/search/settings"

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
        ),
        Destination(
            "Wiki search",
            SEARCH_SETTINGS_PATH,
            "search",
            "The wiki's language, and search by meaning.",
            requires(MANAGE_ORGANIZATION),
            section="admin",
            order=55,
        ),
    ],
    url_prefix="/wiki",
)
# Pages go with everything under them, and their entry lists it all.
wiki.erasures["page.erased"] = lambda entry: (entry.before or {})["ids"]
