"""What others wait for behind a backlog of slow runs and a long dry run, and memory after varied load."""

import argparse
import json
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

import httpx2
import psutil
from werkzeug.wrappers import Response

from benchmarks.deals import deal, seed_deals
from benchmarks.harness import Bench, print_table, served, signed_in, workspace
from benchmarks.peer.postgres import own_postgres
from myapp.accounts.actors import actor_for
from myapp.core.registry import registry
from tests.support.graphs import MANUAL, create, graph, node, on
from tests.support.html_forms import csrf_token_in
from tests.support.mcp import message
from tests.support.programs import wait_for
from tests.support.smtp import mail_server
from tests.support.website import website

STEP_SECONDS = 2
LOOP_ITEMS = 1000
FILTERS = 6000


def call(bench: Bench, tool: str, **arguments: object) -> dict[str, Any]:
    with bench.app.app_context():
        actor = actor_for(bench.admin_id, "cli")
        result: dict[str, Any] = registry().tool(tool)(actor, arguments).model_dump()
    return result


def agent(bench: Bench, url: str) -> httpx2.Client:
    headers = {"Authorization": f"Bearer {bench.member_token}"}
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60)


def seconds_for(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def mail_behind_backlog(bench: Bench, runs: int) -> list[float]:
    """Seconds until a reset mail arrives, and how many slow steps end each second."""

    def answer_slowly(_request: object) -> Response:
        time.sleep(STEP_SECONDS)
        return Response("{}")

    with website(bench.settings) as site, mail_server(bench.settings) as mailbox:
        site.answers.extend([answer_slowly] * runs)
        steps = graph(on("record.created", model="leads"), node("call", "http", url=site.url))
        call(bench, "monark_create_model", key="leads", fields=[{"key": "name"}])
        automation = call(bench, "automation_create", name="Slow", graph=steps)["id"]
        call(bench, "automation_enable", id=automation, enabled=True)
        for _ in range(runs // 200):
            call(bench, "monark_write_records", key="leads", create=[{"name": "Lead"}] * 200)
        with served(bench) as url, httpx2.Client(base_url=url, trust_env=False) as visitor:
            wait_for(lambda: len(site.requests) > 100, 120, "the backlog to move")
            before = len(site.requests)
            time.sleep(10)
            rate = (len(site.requests) - before) / 10
            token = csrf_token_in(visitor.get("/forgot-password"))

            def reset() -> None:
                form = {"email": "member@example.com", "csrf_token": token}
                visitor.post("/forgot-password", data=form)
                wait_for(lambda: mailbox.messages, 600, "the mail")

            return [seconds_for(reset), rate]


def write_during_dry_run(bench: Bench, url: str) -> float:
    """The slowest of another model's writes, in milliseconds."""
    for key in ("tasks", "notes"):
        call(bench, "monark_create_model", key=key, fields=[{"key": "title"}])
    loop = node("loop", "for_each", items="{{ trigger.items }}")
    steps = graph(MANUAL, loop, create("make", title="Task {{ item }}"))
    automation = call(bench, "automation_create", name="Loop", graph=steps)["id"]
    payload = {"items": list(range(LOOP_ITEMS))}
    run = call(bench, "automation_test", id=automation, payload=payload, dryRun=True)["runId"]
    waits = []
    with agent(bench, url) as client:

        def write() -> None:
            note = {"data": {"title": "Meanwhile"}}
            client.post("/api/v1/models/notes/records", json=note).raise_for_status()

        write()
        while (status := call(bench, "automation_get_run", runId=run)["status"]) == "pending":
            waits.append(seconds_for(write))
            time.sleep(0.02)
    assert status == "succeeded", status
    return max(waits) * 1000


def megabytes_after_varied_load(bench: Bench, url: str) -> float:
    """PSS of all of the server's processes, after pages, writes, and filters of ever new shapes."""
    keys = list(deal(1))

    def ask(seed: int) -> None:
        chance = random.Random(seed)
        fields = chance.choices(keys, k=chance.randint(1, 12))
        tests = [
            {"field": key, "op": chance.choice(["eq", "ne"]), "value": deal(seed)[key]}
            for key in fields
        ]
        asked = {"filter": json.dumps(tests), "sort": ",".join(chance.sample(keys, 2))}
        if seed % 2:
            client.get("/api/v1/models/deals/records", params=asked).raise_for_status()
        else:
            listing = {"name": "monark_list_records", "arguments": asked | {"key": "deals"}}
            body, headers = message("tools/call", listing)
            assert not client.post("/mcp", json=body, headers=headers).json()["result"]["isError"]

    with agent(bench, url) as client, ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(FILTERS)))
        with closing(signed_in(url, "admin", timeout=60)) as browser:
            list(pool.map(browser.get, ["/", "/data/deals", "/wiki", "/admin/activity"] * 20))
    processes = psutil.Process().children(recursive=True)
    ours = [one for one in processes if "python" in one.name()]
    return sum(process.memory_full_info().pss for process in ours) / 1e6


def measure(on_postgres: bool, options: argparse.Namespace) -> list[object]:
    with ExitStack() as running:
        database_url = running.enter_context(own_postgres())[0] if on_postgres else ""
        bench = running.enter_context(workspace(database_url))
        with bench.app.app_context():
            seed_deals(options.rows)
        with served(bench) as url:
            figures = [write_during_dry_run(bench, url), megabytes_after_varied_load(bench, url)]
        figures += mail_behind_backlog(bench, options.runs)
    return ["PostgreSQL" if on_postgres else "SQLite", *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--rows", type=int, default=4000)
    options = parser.parse_args()
    header = ["", "Worst write in a dry run, ms", "PSS, MB", "Reset mail, s", "Slow steps a second"]
    print_table(header, [measure(on_postgres, options) for on_postgres in (False, True)])


if __name__ == "__main__":
    main()
