from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.oauth.permissions import MANAGE_APPS, PERMISSIONS

oauth = Area(
    "oauth",
    __name__,
    title="OAuth",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Connected apps",
            "/account/apps",
            "plug",
            "The apps that you let act as you, with their last use.",
            requires(MANAGE_OWN_TOKENS),
            section="account",
            order=30,
        ),
        Destination(
            "OAuth apps",
            "/admin/oauth",
            "plug",
            "The applications that people can connect, and who has connected them.",
            requires(MANAGE_APPS),
            section="admin",
            order=21,
        ),
    ],
)
