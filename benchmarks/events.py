"""What a page of attendees costs as an event grows, and how fast a rush of people is served.

Method: two events get 10,000 and 100,000 confirmed tickets, each with a user of its own, inserted
in bulk with the counts that registering would have left. The larger is measured after the smaller,
so the database has grown too. Each figure is the median of 30 calls in this process, `total`
included. The middle page starts from a cursor halfway down. In the rush, 200 threads register at
once, through the operation that the page calls, for 50 seats.
"""

import argparse
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import insert, text

from benchmarks.harness import Bench, median_ms, print_table, workspace
from myapp.accounts.actors import actor_for, host_actor
from myapp.accounts.models import User
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewUser
from myapp.core import clock
from myapp.core.cache import configuration_changed
from myapp.core.db import db, on_sqlite
from myapp.core.errors import Conflict
from myapp.core.ids import new_id
from myapp.core.paging import encode_cursor
from myapp.core.transactions import transaction
from myapp.events.models import Ticket, TicketType
from myapp.events.operations.attendees import list_attendees
from myapp.events.operations.managing import create_event
from myapp.events.operations.registering import register
from myapp.events.permissions import PII
from myapp.events.schemas import EventDefinition, Register

RACERS, SEATS = 200, 50


def new_event(name: str, capacity: int | None = None) -> EventDefinition:
    details = {"name": name, "startsAt": "2099-01-01", "status": "published"}
    kinds = [{"name": "Entry", "capacity": capacity}]
    return create_event(host_actor(), {**details, "ticketTypes": kinds})


def fill(size: int) -> tuple[EventDefinition, str]:
    """An event with that many attendees, and the cursor of its middle page."""
    event = new_event(f"Event of {size}")
    kind_id = event.ticket_types[0].id
    users = [
        {"id": new_id("usr"), "name": f"Sample {n}", "email": f"{size}-{n}@example.com"}
        for n in range(size)
    ]
    same = {"event_id": event.id, "ticket_type_id": kind_id, "key": "", "quantity": 1, "amount": 0}
    now = clock.now()
    seated = {"status": "confirmed", "is_seated": True, "created_at": now}
    tickets = [{"id": new_id("tkt"), "user_id": user["id"], **same, **seated} for user in users]
    with transaction():
        db.session.execute(insert(User), users)
        db.session.execute(insert(Ticket), tickets)
        kind = db.session.get_one(TicketType, kind_id)
        kind.taken, kind.counts = size, {"confirmed": size}
        configuration_changed()
    if not on_sqlite():
        db.session.execute(text("ANALYZE"))
    return event, encode_cursor([now, tickets[size // 2]["id"]])


def measure(bench: Bench, size: int) -> dict[str, float]:
    with bench.app.app_context():
        event, middle = fill(size)

    def tool(*opt_ins: str, **arguments: str) -> Callable[[], None]:
        def call() -> None:
            with bench.app.app_context():
                agent = actor_for(bench.admin_id, "mcp", opt_ins=opt_ins)
                page = list_attendees(agent, {"eventId": event.id, **arguments})
                assert page.total == (0 if "status" in arguments else size)

        return call

    browser = bench.signed_in("admin")

    def staff_page() -> None:
        assert browser.get(f"/events/manage/{event.id}/attendees").status_code == 200

    actions = {
        "list-attendees": tool(),
        "list-attendees, middle page": tool(cursor=middle),
        "list-attendees, a status that nobody has": tool(status="checked_in"),
        "list-attendees with names, logged": tool(PII),
        "The staff page, 50 rows": staff_page,
    }
    return {name: median_ms(action) for name, action in actions.items()}


def rush(bench: Bench) -> tuple[int, float]:
    """How many got a seat, and the milliseconds until everyone had an answer."""
    with bench.app.app_context(), transaction():
        event = new_event("Rush", SEATS)
        racers = [
            add_user(host_actor(), NewUser(email=f"racer{n}@example.com")).id for n in range(RACERS)
        ]
    gate = threading.Barrier(RACERS + 1)

    def race(user_id: str) -> bool:
        wanted = Register.parse({"ticketTypeId": event.ticket_types[0].id})
        gate.wait()
        with bench.app.app_context():
            try:
                register(actor_for(user_id, "web"), event.slug, wanted)
            except Conflict:
                return False
        return True

    with ThreadPoolExecutor(RACERS) as pool:
        outcomes = pool.map(race, racers)
        gate.wait()
        started = time.perf_counter()
        return sum(outcomes), (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attendees", type=int, default=100_000, help="of the larger event")
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    options = parser.parse_args()
    sizes = options.attendees // 10, options.attendees
    with workspace(options.database_url) as bench:
        seated, took = rush(bench)
        small, large = (measure(bench, size) for size in sizes)
    print_table(
        ["A page of attendees", *(f"ms at {size:,}" for size in sizes), "Ratio"],
        [[name, small[name], large[name], large[name] / small[name]] for name in small],
    )
    print()
    print_table(
        ["People", "Seats", "Got one", "ms until all knew"], [[RACERS, SEATS, seated, took]]
    )


if __name__ == "__main__":
    main()
