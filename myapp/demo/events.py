"""A tasting with free and paid tickets, and a workshop that is still a draft."""

from datetime import timedelta

from myapp.billing.schemas import Receipt
from myapp.core.util import clock
from myapp.demo.company import Team
from myapp.events.operations import desk, managing, registering
from myapp.events.schemas import Register

_ABOUT = """\
Taste six new lots before they go on the shelf, and help choose the next house blend.

- **18:00** Doors and filter coffee
- **18:30** Guided cupping
- **19:30** Roastery tour, for those with the tour ticket
"""


def seed(team: Team) -> None:
    admin = team.as_person(team.admin)
    day = clock.today(admin.timezone) + timedelta(days=21)
    tour = {"name": "Cupping and tour", "price": 18.5, "currency": "USD", "capacity": 12}
    tasting = managing.create_event(
        admin,
        {
            "name": "New harvest tasting",
            "status": "published",
            "startsAt": f"{day} 18:00",
            "endsAt": f"{day} 20:30",
            "location": "The roastery",
            "description": _ABOUT,
            "ticketTypes": [{"name": "Cupping", "capacity": 40}, {**tour, "limitPerPerson": 4}],
        },
    )
    free, paid = (kind.id for kind in tasting.ticket_types)
    for user_id, kind_id, quantity in ((team.roaster, free, 1), (team.sales, paid, 2)):
        wanted = Register.parse({"ticketTypeId": kind_id, "quantity": quantity})
        ticket = registering.register(team.as_person(user_id), tasting.slug, wanted)
        if ticket.is_unpaid:
            desk.record_ticket_paid(admin, ticket.id, Receipt.parse({"method": "cash"}))
    workshop = {
        "name": "Latte art workshop",
        "startsAt": f"{day + timedelta(days=14)} 10:00",
        "location": "The training bar",
        "ticketTypes": [
            {"name": "Place at a machine", "price": 45, "currency": "USD", "capacity": 8}
        ],
    }
    managing.create_event(admin, workshop)
