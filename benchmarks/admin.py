"""The activity page, backup and restore in a workspace with a long history.

Method: a workspace gets ENTRIES activity rows, spread over a year: copies of a real record update
through the REST API, after a few old entries of each rarer kind, which are the hardest to find.
Pages are timed in this process (the median of 10). Backup, restore and check run as the real
commands; the time includes start-up, and memory is the process's peak resident size.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

from flask.testing import FlaskClient
from sqlalchemy import insert, select, text

from benchmarks.harness import Bench, median_ms, print_table, workspace
from myapp.core import clock
from myapp.core.activity import DENIED, Activity
from myapp.core.db import db, on_sqlite
from myapp.core.paging import encode_cursor
from myapp.core.transactions import transaction

BATCH = 10_000
# A small process in between, since a child's peak starts from the size of its parent.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def fill(bench: Bench, entries: int) -> None:
    client = bench.app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {bench.admin_token}"
    client.post("/api/v1/models", json={"key": "deals", "fields": [{"key": "name"}]})
    made = client.post("/api/v1/models/deals/records", json={"data": {"name": "First name"}})
    client.patch(f"/api/v1/records/{made.get_json()['id']}", json={"data": {"name": "Second name"}})
    with bench.app.app_context(), transaction():
        run = db.session.connection().execute
        update = run(select(Activity).order_by(Activity.id.desc()).limit(1)).one()._asdict()
        del update["id"]
        rare = {"user_id": bench.member_id, "channel": "mcp", "client": "Rare", "action": DENIED}
        start, step = clock.now() - timedelta(days=365), timedelta(days=365) / entries
        for first in range(0, entries, BATCH):
            rows = [
                update | (rare if number < 10 else {}) | {"at": start + step * number}
                for number in range(first, min(first + BATCH, entries))
            ]
            run(insert(Activity), rows)
        if not on_sqlite():
            db.session.execute(text("ANALYZE"))  # As autovacuum would have, over the year.


def time_pages(bench: Bench, entries: int) -> None:
    browser, today = bench.signed_in("admin"), clock.now().date()
    old_day = today - timedelta(days=300)
    filters = {
        "The latest": "",
        "Halfway back": f"cursor={encode_cursor([entries // 2])}",
        "A rare user": f"user={bench.member_id}",
        "A rare client": "client=Rare",
        "A rare channel": "channel=mcp",
        "A rare kind": "kind=denials",
        "A kind of several actions": "kind=permissions",
        "One old day": f"since={old_day}&until={old_day}",
        "Ten months": f"since={old_day}",
        "A busy channel and a rare user": f"channel=api&user={bench.member_id}",
        "A busy user and a rare kind": f"kind=denials&user={bench.admin_id}",
    }
    rows = [(name, median_ms(partial(load, browser, query), 10)) for name, query in filters.items()]
    print_table([f"Activity page, {entries:,} entries", "ms"], rows)


def load(browser: FlaskClient, query: str) -> None:
    assert browser.get(f"/admin/activity?{query}").status_code == 200


def time_command(environment: dict[str, str], *arguments: str) -> tuple[str, float, int]:
    started = time.perf_counter()
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "myapp", *arguments]
    peak = int(subprocess.check_output(command, env=environment).split()[-1])
    megabytes = peak // (2**20 if sys.platform == "darwin" else 2**10)
    return arguments[0], time.perf_counter() - started, megabytes


def time_commands(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive, source = str(Path(folder, "backup.zip")), bench.environment()
        target = source | {"MONARK_DATA_DIR": f"{folder}/restored", "MONARK_DATABASE_URL": ""}
        rows = [
            time_command(source, "backup", archive),
            time_command(target, "restore", archive),
            time_command(source, "check"),
        ]
    print_table(["Command", "Seconds", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--database-url", default="", help="An empty PostgreSQL database.")
    parser.add_argument("--pages-only", action="store_true")
    options = parser.parse_args()
    with workspace(options.database_url) as bench:
        fill(bench, options.entries)
        time_pages(bench, options.entries)
        if not options.pages_only:
            print()
            time_commands(bench)


if __name__ == "__main__":
    main()
