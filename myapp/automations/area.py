from myapp.automations.permissions import PERMISSIONS, VIEW
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination

automations = Area(
    "automations",
    __name__,
    title="Automations",
    mcp="optional",
    url_prefix="/automation",
    permissions=PERMISSIONS,
    destinations=[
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
automations.slots["record"] = "automations/record_buttons.html"
