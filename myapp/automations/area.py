from myapp.automations.permissions import PERMISSIONS, VIEW
from myapp.core.area import Area
from myapp.core.guards import requires, signed_in
from myapp.core.navigation import Destination

automations = Area(
    "automations",
    __name__,
    title="Automations",
    url_prefix="/automation",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Inbox",
            "/automation/inbox",
            "inbox",
            "Notifications that automations have sent you.",
            signed_in,
            order=5,
        ),
        Destination(
            "Automations",
            "/automation",
            "lightning-charge",
            "Steps that run by themselves on an event, a schedule or a webhook, and their runs.",
            requires(VIEW),
            order=60,
        ),
    ],
)
automations.slots["overlay"] = "automations/everywhere.html"
