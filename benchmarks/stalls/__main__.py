import argparse
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

import httpx2

from benchmarks import stalls
from benchmarks.harness import print_row, print_table, served, signed_in, workspace
from benchmarks.peer.postgres import own_postgres
from benchmarks.stalls import changes
from benchmarks.stalls.actions import ACTIONS, Action, write_files
from benchmarks.stalls.kills import PATIENCE, kill_and_resume
from benchmarks.stalls.load import Stream, under_load
from benchmarks.stalls.site import Site
from myapp.accounts.actors import host_actor
from myapp.data.operations.models import create_model
from tests.support.programs import wait_for

READ_MS, WRITE_MS = 100, 500
# A kill comes within this long of the start, for each row, which is about what an action takes.
_SECONDS_A_ROW = 30e-6
_TIMES = [
    "Action",
    "Took, s",
    "Worst read, ms",
    "Worst write, ms",
    "Refused",
    "Its own writes: worst, ms",
    "Busy",
]


def do(site: Site, action: Action) -> None:
    if action.command:
        site.import_file(*action.command)
    page = None if action.command else site.send(action)
    while not site.is_idle():
        time.sleep(0.2)
    site.check_ended_well(page)


def measure(name: str, work: Callable[[], None], member: httpx2.Client) -> bool:
    others, new = "/api/v1/models/notes/records", {"data": {"name": "Meanwhile"}}
    reads, writes = Stream("GET", others, 20), Stream("POST", others, 10, new)
    own = Stream("POST", "/api/v1/models/orders/records", 1, new)
    began = time.perf_counter()
    with under_load(member, reads, writes, own):
        work()
    took, refused = time.perf_counter() - began, reads.refused + writes.refused
    print_row(
        [
            name,
            took,
            reads.worst_ms,
            writes.worst_ms,
            refused,
            own.worst_ms,
            own.statuses[503],
        ]
    )
    return (
        not refused and reads.worst_ms < READ_MS and max(writes.worst_ms, own.worst_ms) < WRITE_MS
    )


def run(database: str, rows: int, chosen: list[str], kills: int) -> bool:
    with ExitStack() as stack:
        url = stack.enter_context(own_postgres())[0] if database == "postgresql" else ""
        bench = stack.enter_context(workspace(url))
        address = stack.enter_context(served(bench, *["--no-worker"] * bool(kills)))
        site = Site(
            bench, stack.enter_context(closing(signed_in(address, "admin", timeout=PATIENCE)))
        )
        headers = {"Authorization": f"Bearer {bench.member_token}"}
        member = stack.enter_context(
            httpx2.Client(base_url=address, headers=headers, trust_env=False, timeout=60)
        )
        write_files(bench.settings.data_dir, rows)
        with bench.app.app_context():
            create_model(host_actor(), {"key": "notes"})
        for file in ("customers.csv", "products.csv"):
            site.import_file(file)
        # A process's first requests also load its code.
        warming = Stream("GET", "/api/v1/models/notes/records", 50)
        with under_load(member, warming):
            wait_for(lambda: warming.statuses.total() > 50, PATIENCE)

        print(f"\n{database}, {rows:,} records\n")
        print_table(["Action", "Kills", "Faults"] if kills else _TIMES, [])
        passed = True
        for action in ACTIONS:
            if action.name not in chosen:
                if action is ACTIONS[0]:
                    site.import_file(*action.command)
            elif kills:
                killed, faults = kill_and_resume(site, action, kills, rows * _SECONDS_A_ROW)
                print_row([action.name, killed, "; ".join(faults) or "none"])
                passed &= not faults
            else:
                site.prepare(action)
                passed &= measure(action.name, partial(do, site, action), member)
            # Each of these is one transaction, so a kill has nothing to leave half done.
            if action is ACTIONS[0] and changes.NAME in chosen and not kills:
                for name, step in changes.steps(site.admin):
                    passed &= measure(name, step, member)
        return passed


def main() -> None:
    names, databases = (
        [*(action.name for action in ACTIONS), changes.NAME],
        ["sqlite", "postgresql"],
    )
    parser = argparse.ArgumentParser(
        description=stalls.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--database", choices=databases, default="sqlite")
    parser.add_argument(
        "--actions",
        nargs="+",
        choices=names,
        default=names,
        metavar="ACTION",
        help=", ".join(names),
    )
    parser.add_argument("--kills", type=int, default=0, help="How often to kill each action.")
    options = parser.parse_args()
    if "restore" in options.actions and "archive" not in options.actions:
        parser.error("restore needs archive")
    if not run(options.database, options.rows, options.actions, options.kills):
        sys.exit("A target was missed.")


main()
