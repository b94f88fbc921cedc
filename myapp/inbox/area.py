from myapp.core.area import Area
from myapp.core.guards import signed_in
from myapp.core.navigation import Destination

inbox = Area(
    "inbox",
    __name__,
    title="Inbox",
    destinations=[
        Destination(
            "Inbox",
            "/inbox",
            "inbox",
            "Mentions, assignments, approvals and what you follow.",
            signed_in,
            order=5,
        )
    ],
)
inbox.slots["overlay"] = "inbox/everywhere.html"
