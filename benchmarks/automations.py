"""How soon a run starts, and how many runs a second finish, beside Directus if one is named.

The automation is "deal created, amount over 1,000, create a task", with every step recorded.
`monark serve` runs with its defaults, less the rate limit, so the broker is the embedded one.

Start: single deals are created on an idle server, and each run's own timestamps give the time from
inside the deal's transaction to its first step.

Throughput: wrk creates deals over 8 connections. The clock runs from the first request until the
last task exists, so runs that were left queued when the load ended count against the rate.

Directus needs the `deals` collection of `benchmarks.api`. This adds the same Flow, with its default
logging, and a `tasks` collection, and removes both afterwards. The deals stay.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx2
from sqlalchemy import func, select

from benchmarks.deals import NEW_DEAL, seed_deals
from benchmarks.harness import Bench, print_table, served, workspace
from benchmarks.load import Load, requests_per_second
from myapp.accounts.actors import actor_for
from myapp.automations.models import Run, Step
from myapp.automations.operations.automations import create_automation, enable_automation
from myapp.core.db import db
from myapp.data.operations.models import create_model

DEALS = "/api/v1/models/deals/records"
GRAPH = {
    "nodes": [
        {
            "id": "start",
            "type": "trigger.event",
            "config": {"event": "record.created", "model": "deals"},
        },
        {
            "id": "large",
            "type": "condition",
            "config": {"left": "{{ trigger.record.data.amount }}", "op": "gt", "right": 1000},
        },
        {
            "id": "task",
            "type": "monark_create_record",
            "config": {"key": "tasks", "data": {"title": "Follow up {{ trigger.record.id }}"}},
        },
    ],
    "edges": [
        {"source": "start", "target": "large"},
        {"source": "large", "target": "task", "handle": "true"},
    ],
}

# How many deals and tasks there are.
Counts = Callable[[], tuple[int, int]]


def set_up(bench: Bench, rows: int) -> None:
    with bench.app.app_context():
        seed_deals(rows)
        create_model(
            actor_for(bench.admin_id, "web"), {"key": "tasks", "fields": [{"key": "title"}]}
        )
        admin = actor_for(bench.admin_id, "web")
        automation = create_automation(admin, {"name": "Follow up", "graph": GRAPH})
        enable_automation(admin, {"id": automation.id})


def _client(url: str, token: str) -> httpx2.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60)


def _settled(counts: Counts, head_start: int) -> int:
    """Wait until all but the deals that were there beforehand have a task, and count the tasks."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        deals, tasks = counts()
        if deals - tasks == head_start:
            return tasks
        time.sleep(0.05)
    raise RuntimeError("Some deals got no task, or more than one.")


def runs_per_second(
    url: str, token: str, load: Load, counts: Counts, head_start: int, seconds: int
) -> float:
    before, started = _settled(counts, head_start), time.monotonic()
    requests_per_second(url, token, load, seconds)
    return (_settled(counts, head_start) - before) / (time.monotonic() - started)


def measure_monark(bench: Bench, seconds: int, singles: int) -> tuple[list[float], float]:
    with served(bench) as url, _client(url, bench.member_token) as client:

        def counts() -> tuple[int, int]:
            deals, tasks = (
                client.get(f"/api/v1/models/{key}/records?limit=1").json()["total"]
                for key in ("deals", "tasks")
            )
            return deals, tasks

        head_start, _ = counts()
        warm_up = 4  # The worker is still starting, and each web process connects on first use.
        for number in range(warm_up + singles):
            with _client(url, bench.member_token) as single:
                single.post(DEALS, json={"data": NEW_DEAL}).raise_for_status()
            time.sleep(0.15 + number % 7 / 100)  # Out of step with the broker's polling.
            _settled(counts, head_start)
        with bench.app.app_context():
            runs = db.session.execute(select(Run.created_at, Run.started_at).order_by(Run.id))
            delays = [
                (started - created).total_seconds() * 1000 for created, started in runs if started
            ]
        load = Load("POST", [(DEALS, json.dumps({"data": NEW_DEAL}))], "Benchmark")
        rate = runs_per_second(url, bench.member_token, load, counts, head_start, seconds)
    with bench.app.app_context():
        total = db.session.scalar(select(func.count()).where(Run.status == "succeeded"))
        steps = db.session.scalar(select(func.count()).select_from(Step))
    if steps != 3 * (total or 0):
        raise RuntimeError(f"{total} runs recorded {steps} steps.")
    return delays[warm_up:], rate


@contextmanager
def directus_flow(admin: httpx2.Client) -> Iterator[None]:
    def send(method: str, path: str, body: object) -> Any:
        return admin.request(method, path, json=body).raise_for_status().json()["data"]

    key = {"is_primary_key": True, "has_auto_increment": True}
    fields = [
        {"field": "id", "type": "integer", "meta": {}, "schema": key},
        {"field": "title", "type": "string", "meta": {}, "schema": {}},
    ]
    trigger = {"type": "action", "scope": ["items.create"], "collections": ["deals"]}
    task = {
        "collection": "tasks",
        "permissions": "$full",
        "emitEvents": False,
        "payload": {"title": "Follow up {{$trigger.key}}"},
    }
    condition = {"filter": {"$trigger": {"payload": {"amount": {"_gt": 1000}}}}}
    with ExitStack() as afterwards:
        send(
            "POST",
            "/collections",
            {"collection": "tasks", "meta": {}, "schema": {}, "fields": fields},
        )
        afterwards.callback(admin.delete, "/collections/tasks")
        new_flow = {
            "name": "Follow up",
            "trigger": "event",
            "accountability": "all",
            "options": trigger,
        }
        flow = send("POST", "/flows", new_flow)["id"]
        afterwards.callback(admin.delete, f"/flows/{flow}")
        following = None
        for name, kind, options, x in (
            ("task", "item-create", task, 37),
            ("large", "condition", condition, 19),
        ):
            place = {"flow": flow, "position_x": x, "position_y": 1, "resolve": following}
            following = send(
                "POST", "/operations", {"key": name, "type": kind, "options": options} | place
            )["id"]
        send("PATCH", f"/flows/{flow}", {"operation": following, "status": "active"})
        time.sleep(1)  # Directus answers before it has reloaded its Flows.
        yield


def measure_directus(url: str, admin_token: str, token: str, seconds: int) -> float:
    with _client(url, admin_token) as admin, directus_flow(admin):

        def counts() -> tuple[int, int]:
            deals, tasks = (
                int(admin.get(f"/items/{name}?aggregate[count]=*").json()["data"][0]["count"])
                for name in ("deals", "tasks")
            )
            return deals, tasks

        load = Load("POST", [("/items/deals", json.dumps(NEW_DEAL))], "Benchmark")
        head_start, _ = counts()
        # Once beforehand, so that Node has compiled the Flow's code.
        runs_per_second(url, token, load, counts, head_start, 1)
        return runs_per_second(url, token, load, counts, head_start, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directus", metavar="URL")
    parser.add_argument("--directus-admin-token", default="")
    parser.add_argument("--directus-token", default="")
    parser.add_argument("--database-url", default="", help="An empty PostgreSQL database.")
    parser.add_argument("--seconds", type=int, default=8)
    parser.add_argument("--rows", type=int, default=100_000, help="Deals that exist beforehand.")
    parser.add_argument("--singles", type=int, default=40, help="Runs whose start is timed.")
    options = parser.parse_args()
    with workspace(options.database_url) as bench:
        set_up(bench, options.rows)
        delays, rate = measure_monark(bench, options.seconds, options.singles)
    rows: list[list[object]] = [
        ["Trigger to first step, median ms", statistics.median(delays)],
        ["Trigger to first step, slowest ms", max(delays)],
        ["Runs a second", rate],
    ]
    if options.directus:
        peer = measure_directus(
            options.directus, options.directus_admin_token, options.directus_token, options.seconds
        )
        rows += [["Runs a second, Directus", peer], ["Ratio", f"{rate / peer:.1f}x"]]
    print_table(["Automations", "Result"], rows)


if __name__ == "__main__":
    main()
