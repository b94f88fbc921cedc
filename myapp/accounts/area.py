from myapp.accounts.permissions import PERMISSIONS
from myapp.core.area import Area
from myapp.core.guards import signed_in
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
            "Your name, time zone and password.",
            signed_in,
            section="account",
            order=10,
        ),
    ],
)
