from myapp.accounts.permissions import MANAGE_OWN_TOKENS, PERMISSIONS
from myapp.core.area import Area
from myapp.core.guards import admins_only, requires, signed_in
from myapp.core.navigation import Destination

account = Area(
    "account",
    __name__,
    title="Account",
    mcp="optional",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Profile",
            "/account",
            "person",
            "Your name, time zone, password and second factor.",
            signed_in,
            section="account",
            order=10,
        ),
        Destination(
            "API tokens",
            "/account/tokens",
            "key",
            "Tokens with which scripts and agents act as you.",
            requires(MANAGE_OWN_TOKENS),
            section="account",
            order=20,
        ),
        Destination(
            "Sign-in",
            "/admin/sign-in",
            "box-arrow-in-right",
            "Single sign-on, and who needs a second factor.",
            admins_only,
            section="admin",
            order=4,
        ),
    ],
)
