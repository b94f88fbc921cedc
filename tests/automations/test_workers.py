"""Real workers, killed with SIGKILL. Set FULL_KILL_TEST=1 for 1,000 runs and five kills."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from sqlalchemy import func, select, update
from werkzeug.wrappers import Response

from myapp.automations.models import Run, Step
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import Job
from myapp.core.util import clock
from myapp.monitoring.models import Heartbeat
from tests.support.deals import make_model, read_record
from tests.support.graphs import MANUAL, STOCK_STEPS, create, get_run, node, on, save, stock_of_100
from tests.support.programs import wait_for
from tests.support.servers import ROOT, monark_process
from tests.support.website import website

FULL = bool(os.environ.get("FULL_KILL_TEST"))
RUNS, KILLS = (1000, 5) if FULL else (400, 1)
PATIENCE = 120


@pytest.fixture(params=["embedded", "redis"])
def own(request, new_workspace):
    """A workspace of the test's own, on each broker."""
    redis_url = request.getfixturevalue("redis_url") if request.param == "redis" else ""
    workspace = new_workspace(redis_url=redis_url)
    make_model(workspace)
    make_model(workspace, "tasks", [{"key": "title"}])
    return workspace


def count(ws, table, *conditions):
    with ws.context():
        return db.session.scalar(select(func.count()).select_from(table).where(*conditions))


def task_counts(ws):
    """How many tasks there are, and how often the commonest title occurs."""
    total = ws.call(ws.admin, "monark_list_records", {"key": "tasks", "limit": 1})["total"]
    most = {"key": "tasks", "groupBy": ["title"], "sort": "-count"}
    return total, ws.call(ws.admin, "monark_aggregate_records", most)["rows"][0]["count"]


def test_every_run_makes_exactly_one_record_though_workers_are_killed(own):
    check = node("check", "condition", left="{{ trigger.record.title }}", op="present")
    task = create("make", title="{{ trigger.record.title }}")
    save(own, on("record.created", model="deals"), check, task, enabled=True)
    for first in range(0, RUNS, 200):
        deals = [{"name": f"Deal {number}"} for number in range(first, first + 200)]
        own.call(own.admin, "monark_write_records", {"key": "deals", "create": deals})

    def finished():
        return count(own, Run, Run.status == "succeeded")

    for _ in range(KILLS):
        before = finished()
        with monark_process(own.environment(), "worker"):  # Leaving the block is the SIGKILL.
            wait_for(lambda before=before: finished() > before, PATIENCE)
        assert finished() < RUNS or not FULL, "The kill came too late to interrupt anything"
    with monark_process(own.environment(), "worker"), celery_worker(own) if FULL else nullcontext():
        wait_for(lambda: finished() == RUNS, PATIENCE)
    assert task_counts(own) == (RUNS, 1)
    assert count(own, Step) == 3 * RUNS


def test_twenty_orders_at_once_take_stock_from_100_to_80(new_workspace):
    ws = new_workspace()
    stock = stock_of_100(ws)
    save(ws, on("record.created", model="orders"), *STOCK_STEPS, enabled=True)
    order = {"key": "orders", "data": {"stock": stock["id"]}}
    with (
        monark_process(ws.environment(), "worker"),
        monark_process(ws.environment(), "worker"),
        ThreadPoolExecutor(20) as pool,
    ):
        wait_for(lambda: count(ws, Heartbeat, Heartbeat.role == "worker") == 2, PATIENCE)
        list(pool.map(lambda _: ws.call(ws.admin, "monark_create_record", order), range(20)))
        wait_for(lambda: count(ws, Run, Run.status == "succeeded") == 20, PATIENCE)
    assert read_record(ws, stock)["data"]["qty"] == 80


@contextmanager
def celery_worker(ws):
    command = [sys.executable, "-m", "celery", "-A", "celery_worker", "worker"]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | ws.environment()) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.one_database
def test_a_run_resumes_where_its_worker_died(own):
    killed = threading.Event()
    with website(own.settings) as site:
        site.answers.append(lambda _request: killed.wait(PATIENCE) and Response("Too late"))
        steps = (
            create("a", title="Before"),
            node("call", "http", url=site.url, timeout=60),
            create("b", title="After"),
        )
        run_id = own.call(own.admin, "automation_test", {"id": save(own, MANUAL, *steps)})["runId"]
        with monark_process(own.environment(), "worker"):
            wait_for(lambda: site.requests, PATIENCE)
        killed.set()
        with own.context(), transaction():
            lease_ends = db.session.scalar(select(Job.due_at).filter_by(status="running"))
            assert (lease_ends - clock.now()).total_seconds() < 20
            if not FULL:
                db.session.execute(
                    update(Job).filter_by(status="running").values(due_at=clock.now())
                )
        with celery_worker(own):
            wait_for(lambda: get_run(own, run_id)["status"] == "succeeded", PATIENCE)
    first, second = (request.headers["Idempotency-Key"] for request in site.requests)
    assert (first, task_counts(own)) == (second, (2, 1))
