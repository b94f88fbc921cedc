from myapp.core.area import Area
from myapp.core.guards import SomeOf, requires
from myapp.core.navigation import Destination
from myapp.events.permissions import MANAGE, PERMISSIONS, READ

member_or_staff = requires(SomeOf(READ, MANAGE))

events = Area(
    "events",
    __name__,
    title="Events",
    mcp="optional",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Events",
            "/events",
            "ticket-perforated",
            "Events to register for and your tickets; for staff, attendees and check-in.",
            member_or_staff,
            order=60,
        ),
    ],
)
