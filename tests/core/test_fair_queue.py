"""No backlog, slow step, dry run or command holds up the other jobs."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select
from werkzeug.wrappers import Response

from myapp.automations.engine import jobs
from myapp.automations.models import Run
from myapp.cli import own_jobs
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs import leases
from myapp.core.jobs.queue import JobKind
from myapp.core.net.errors import ServiceError
from myapp.core.registry import registry
from myapp.monitoring.presence import note_process
from tests.support.deals import add_record, make_model, titles
from tests.support.graphs import MANUAL, create, get_run, node, on, save
from tests.support.programs import wait_for
from tests.support.servers import monark_process
from tests.support.website import website

PATIENCE = 120


@pytest.fixture
def declare(ws, monkeypatch):
    def add(name, handler, **options):
        with ws.context():
            monkeypatch.setitem(registry().jobs, name, JobKind(name, handler, 3, **options))
            return registry().jobs[name]

    return add


def runs_by_status(ws):
    with ws.context():
        return dict(db.session.execute(select(Run.status, func.count()).group_by(Run.status)).all())


def add_deals(ws, count):
    deals = [{"name": f"Deal {number}"} for number in range(count)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": deals})


@pytest.mark.parametrize("transactional", [False, True])
def test_a_backlog_takes_turns_with_other_kinds_and_owners(ws, declare, transactional):
    order = []
    flood = declare(
        "flood", lambda job: order.append(job.payload["n"]), transactional=transactional
    )
    mail = declare("mail", lambda _job: order.append("mail"), transactional=transactional)
    with ws.context(), transaction():
        for number in range(80):
            flood.enqueue({"n": number}, owner="busy")
        flood.enqueue({"n": "quiet"}, owner="quiet")
        mail.enqueue({})
    assert ws.run_jobs() == 82
    assert {"quiet", "mail"} <= set(order[: 34 if transactional else 3])
    assert [one for one in order if isinstance(one, int)] == list(range(80))


@pytest.mark.parametrize(("retryable", "tries"), [(True, 3), (False, 1)])
def test_another_server_s_refusal_is_retried_only_if_it_may_pass(
    ws, declare, advance_clock, retryable, tries
):
    def refuse(job):
        attempts.append(job.attempt)
        raise ServiceError("No.", retryable=retryable)

    attempts, causes, kind = [], [], declare("send", refuse)
    kind.when_failed(lambda _job, cause: causes.append(cause))
    with ws.context(), transaction():
        kind.enqueue({})
    for _ in range(4):
        ws.run_jobs()
        advance_clock(minutes=1)
    assert (len(attempts), causes) == (tries, ["No."])


def test_a_lease_that_nobody_could_renew_is_not_taken_over(ws, declare, advance_clock, monkeypatch):
    def meet_a_stall(job):
        attempts.append(job.attempt)
        advance_clock(seconds=60)
        monkeypatch.setattr(leases, "_renewed_at", -1000)
        assert ws.run_jobs() == 0

    attempts, kind = [], declare("send", meet_a_stall)
    with ws.context(), transaction():
        kind.enqueue({})
    assert (ws.run_jobs(), attempts) == (1, [1])


@pytest.mark.one_database
def test_a_worker_waits_on_many_requests_at_once_and_still_runs_other_automations(ws):
    make_model(ws)
    make_model(ws, "tasks", [{"key": "title"}])
    resume = threading.Event()
    with website(ws.settings) as site:
        site.answers.extend([lambda _request: resume.wait(PATIENCE) and Response("{}")] * 70)
        call = node("call", "http", url=site.url)
        save(ws, on("record.created", model="deals"), call, enabled=True)
        other = save(ws, MANUAL, node("find", "monark_list_records", key="tasks"))
        add_deals(ws, 70)
        with monark_process(ws.environment(), "worker"):
            wait_for(lambda: len(site.requests) == 64, PATIENCE)
            run_id = ws.call(ws.admin, "automation_test", {"id": other})["runId"]
            wait_for(lambda: get_run(ws, run_id)["status"] == "succeeded", PATIENCE)
            assert len(site.requests) == 64
            resume.set()
            wait_for(lambda: runs_by_status(ws) == {"succeeded": 71}, PATIENCE)


@pytest.fixture
def backlog(ws):
    """Three runs wait, and each new deal starts another."""
    make_model(ws)
    make_model(ws, "tasks", [{"key": "title"}])
    look = node("look", "monark_list_records", key="tasks")
    task = create("make", title="{{ trigger.record.title }}")
    save(ws, on("record.created", model="deals"), look, task, enabled=True)
    add_deals(ws, 3)
    deal = '{"key": "deals", "data": {"name": "Mine"}}'
    return lambda: ws.command("call", ws.admin.email, "monark_create_record", deal)


def test_a_command_finishes_its_own_jobs_and_no_others(ws, backlog):
    assert backlog().exit_code == 0
    assert runs_by_status(ws) == {"pending": 3, "succeeded": 1}
    assert titles(ws, ws.admin, key="tasks") == ["Mine"]


def test_a_command_leaves_its_jobs_to_a_live_worker_and_says_if_they_are_not_done(
    ws, backlog, monkeypatch
):
    monkeypatch.setattr(own_jobs, "WORKER_WAIT_SECONDS", 0.1)
    with ws.context():
        note_process("prc_1", "worker")
    result = backlog()
    assert (result.exit_code, "The worker is still on" in result.stderr) == (0, True)
    assert runs_by_status(ws) == {"pending": 4}


def test_a_long_dry_run_sees_its_own_writes_and_lets_others_write(ws, monkeypatch):
    make_model(ws)
    make_model(ws, "tasks", [{"key": "title"}])
    steps = [create(f"make{number}", title="Tried") for number in range(3)]
    automation = save(ws, MANUAL, *steps, node("count", "monark_list_records", key="tasks"))
    monkeypatch.setattr(jobs, "_IN_PLACE_SECONDS", 0)
    attempt = jobs.Execution.attempt

    def write_meanwhile(execution, position):
        if position == 3:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(add_record, ws, name="Meanwhile").result(PATIENCE)
        return attempt(execution, position)

    monkeypatch.setattr(jobs.Execution, "attempt", write_meanwhile)
    run_id = ws.call(ws.admin, "automation_test", {"id": automation, "dryRun": True})["runId"]
    ws.run_jobs()
    run = get_run(ws, run_id)
    assert (run["status"], run["steps"][-1]["output"]["total"]) == ("succeeded", 3)
    assert (titles(ws, ws.admin, key="tasks"), titles(ws, ws.admin)) == ([], ["Meanwhile"])
