"""How fast a rush is served: 200 threads register at once for 50 seats, as the event's page does."""

import argparse
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import Bench, print_table, workspace
from myapp.accounts.actors import actor_for, host_actor
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewUser
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict
from myapp.events.operations.managing import create_event
from myapp.events.operations.registering import register
from myapp.events.schemas import Register

RACERS, SEATS = 200, 50


def rush(bench: Bench) -> tuple[int, float]:
    """How many got a seat, and the milliseconds until everyone had an answer."""
    with bench.app.app_context(), transaction():
        details = {"name": "Rush", "startsAt": "2099-01-01", "status": "published"}
        kinds = [{"name": "Entry", "capacity": SEATS}]
        event = create_event(host_actor(), {**details, "ticketTypes": kinds})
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
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    with workspace(parser.parse_args().database_url) as bench:
        row = [RACERS, SEATS, *rush(bench)]
    print_table(["People", "Seats", "Got one", "ms until all knew"], [row])


if __name__ == "__main__":
    main()
