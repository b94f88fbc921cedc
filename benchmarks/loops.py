"""A run that finds records and changes each: its time, its worker's memory, and what others wait for."""

import argparse
import time
from contextlib import ExitStack

import psutil
from sqlalchemy import select

from benchmarks.backlog import agent, call, seconds_for
from benchmarks.harness import Bench, print_table, served, workspace
from benchmarks.peer.postgres import own_postgres
from myapp.automations.models import Run
from myapp.core.db import db
from tests.support.graphs import MANUAL, graph, node

_COUNT = {"id": "{{ item.id }}", "data": {"count": "{{ item.data.count | plus: 1 }}"}}


def loop_over(bench: Bench, url: str, items: int) -> list[float]:
    key = f"items-{items}"
    fields = [{"key": "name"}, {"key": "count", "type": "integer"}]
    call(bench, "monark_create_model", key=key, fields=fields)
    for first in range(0, items, 200):
        records = [{"name": f"Item {n}", "count": 0} for n in range(first, min(first + 200, items))]
        call(bench, "monark_write_records", key=key, create=records)
    steps = graph(
        MANUAL,
        node("find", "monark_list_records", key=key),
        node("loop", "for_each", items="{{ steps.find.items }}"),
        node("count", "monark_update_record", **_COUNT),
    )
    automation = call(bench, "automation_create", name=key, graph=steps)["id"]
    processes = psutil.Process().children(recursive=True)
    worker = next(one for one in processes if "worker" in one.cmdline())
    cpu_before = sum(worker.cpu_times()[:2])
    run_id = call(bench, "automation_test", id=automation)["runId"]
    waits, megabytes = [], []
    with agent(bench, url) as client, bench.app.app_context():

        def write() -> None:
            note = {"data": {"title": "Meanwhile"}}
            client.post("/api/v1/models/notes/records", json=note).raise_for_status()

        times = select(Run.started_at, Run.finished_at).filter_by(id=run_id)
        while not (run := db.session.execute(times).one()).finished_at:
            waits.append(seconds_for(write) * 1000)
            megabytes.append(worker.memory_info().rss / 1e6)
            time.sleep(0.05)
    totals = call(bench, "monark_aggregate_records", key=key, metrics=["sum:count"])
    assert totals["rows"] == [{"sum_count": items}], totals
    return [
        (run.finished_at - run.started_at).total_seconds(),
        sum(worker.cpu_times()[:2]) - cpu_before,
        sorted(waits)[len(waits) // 2],
        max(waits),
        megabytes[len(megabytes) // 4],
        megabytes[-1],
    ]


def measure(on_postgres: bool, items: int) -> list[list[object]]:
    with ExitStack() as running:
        database_url = running.enter_context(own_postgres())[0] if on_postgres else ""
        bench = running.enter_context(workspace(database_url))
        call(bench, "monark_create_model", key="notes", fields=[{"key": "title"}])
        url = running.enter_context(served(bench))
        loop_over(bench, url, 20)  # So that neither size pays for the worker's start.
        name = "PostgreSQL" if on_postgres else "SQLite"
        return [[name, size, *loop_over(bench, url, size)] for size in (items // 10, items)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    items = parser.parse_args().items
    header = ["", "Items", "Seconds", "Worker's CPU, s", "Another's write, ms", "Worst, ms"]
    header += ["Worker a quarter in, MB", "At the end, MB"]
    print_table(header, [*measure(False, items), *measure(True, items)])


if __name__ == "__main__":
    main()
