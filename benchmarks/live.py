"""What idle tabs cost: the server's CPU time for the polls of 200 open tables, against a core."""

import argparse
import re
import time
from collections.abc import Callable
from contextlib import closing

import psutil

from benchmarks.harness import Bench, print_table, served, signed_in, workspace
from myapp.accounts.actors import actor_for
from myapp.data.operations.bulk.batches import write_records
from myapp.data.operations.models import create_model

# As static/js/lib/live.js has it.
POLL_SECONDS = 2.2


def seed(bench: Bench) -> None:
    fields = [{"key": "name"}, {"key": "amount", "type": "integer"}]
    with bench.app.app_context():
        create_model(actor_for(bench.admin_id, "web"), {"key": "deals", "fields": fields})
        records = [{"name": f"Deal {n}", "amount": n} for n in range(200)]
        write_records(actor_for(bench.admin_id, "web"), {"key": "deals", "create": records})


def share_of_a_core(work: Callable[[], None]) -> float:
    """Of all the server's processes."""

    def seconds() -> float:
        return sum(sum(one.cpu_times()[:2]) for one in psutil.Process().children(recursive=True))

    before, started = seconds(), time.monotonic()
    work()
    return (seconds() - before) / (time.monotonic() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    parser.add_argument("--tabs", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    with workspace(options.database_url) as bench:
        seed(bench)
        with served(bench) as url, closing(signed_in(url, "member", timeout=30)) as browser:
            ids = re.findall(r'<tr data-id="(\w+)"', browser.get("/data/deals").text)
            watched = {"unread": {}, "table": {"of": "deals", "ids": ids}}

            def poll(rounds: int) -> None:
                """Each tab has an address, and so an answer, of its own."""
                started = time.monotonic()
                for n in range(rounds * options.tabs):
                    time.sleep(max(started + n * POLL_SECONDS / options.tabs - time.monotonic(), 0))
                    browser.post(f"/live?tab={n % options.tabs}", json=watched).raise_for_status()

            poll(3)
            with_none = share_of_a_core(lambda: time.sleep(options.seconds / 2))
            with_tabs = share_of_a_core(lambda: poll(round(options.seconds / POLL_SECONDS)))
    each = (with_tabs - with_none) * POLL_SECONDS / options.tabs * 1000
    header = ["Tabs", "% of a core with none", "% with them", "ms of CPU a poll"]
    print_table(header, [[options.tabs, with_none * 100, with_tabs * 100, each]])


if __name__ == "__main__":
    main()
