import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from myapp.core.db import db
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import Invalid
from myapp.core.jobs import leases, runner
from myapp.core.jobs.broker import WAKE_TASK, Waker, make_celery
from myapp.core.jobs.folder import MAX_UNREAD
from myapp.core.jobs.queue import Job, JobKind
from myapp.core.preferences import Preference
from myapp.core.registry import registry
from myapp.core.settings import Settings
from tests.support.programs import wait_for

WRITTEN = Preference("test.written", [])
either_kind = pytest.mark.parametrize("transactional", [False, True])


@pytest.fixture
def queue(ws, monkeypatch):
    """`queue(handler, 1, 2)` queues a job for each number, and returns their kind."""

    def add(handler, *numbers, attempts=1, transactional=False, at=None):
        kind = JobKind(f"test.{transactional}", handler, attempts, transactional, concurrency=8)
        with ws.context(), transaction():
            monkeypatch.setitem(registry().jobs, kind.name, kind)
            for number in numbers:
                kind.enqueue({"number": number}, at=at)
        return kind

    return add


def write(job):
    with transaction():
        WRITTEN.set([*WRITTEN.get(), job.payload["number"]])


def written(ws):
    with ws.context():
        return WRITTEN.get()


def outcomes(ws):
    with ws.context():
        return [tuple(row) for row in db.session.execute(select(Job.status, Job.error))]


@either_kind
def test_jobs_run_once_and_in_order(ws, queue, transactional):
    queue(write, 1, 2, 3, transactional=transactional)
    assert [ws.run_jobs(), ws.run_jobs()] == [3, 0]
    assert written(ws) == [1, 2, 3]
    assert outcomes(ws) == ([] if transactional else [("succeeded", None)] * 3)


def test_a_job_exists_only_if_its_transaction_commits(ws, queue):
    kind = queue(write)
    with ws.context(), rehearsal():
        kind.enqueue({"number": 1})
    assert ws.run_jobs() == 0


@either_kind
def test_failures_back_off_and_then_are_final(ws, queue, advance_clock, transactional):
    def refuse(_job):
        raise Invalid("Not today.")

    heard = []
    queue(refuse, 1, attempts=3, transactional=transactional).when_failed(
        lambda _job, why: heard.append(why)
    )
    for wait in (2, 8):
        assert [ws.run_jobs(), ws.run_jobs(), heard] == [1, 0, []]
        advance_clock(seconds=wait)
    assert ws.run_jobs() == 1
    assert (outcomes(ws), heard) == ([("failed", "Not today.")], ["Not today."])


def test_a_transactional_job_that_raises_is_undone_and_spares_the_others(ws, queue):
    def write_but_two(job):
        write(job)
        assert job.payload["number"] != 2, "a private detail"

    queue(write_but_two, 1, 2, 3, transactional=True)
    ws.run_jobs()
    assert written(ws) == [1, 3]
    assert outcomes(ws) == [
        ("failed", "Something went wrong on the server. Its log has the details.")
    ]


def test_a_worker_whose_lease_ran_out_writes_nothing(ws, queue, advance_clock):
    def stall_once(job):
        if job.attempt == 1:
            advance_clock(seconds=leases.LEASE.total_seconds() + 1)
            assert ws.run_jobs() == 1
        with transaction():
            write(job)
            job.finish()

    queue(stall_once, 1)
    ws.run_jobs()
    assert (written(ws), outcomes(ws)) == ([1], [("succeeded", None)])


def test_a_renewed_lease_keeps_others_off(ws, queue, advance_clock):
    taken = []

    def work_long(_job):
        for _ in range(3):
            advance_clock(seconds=leases.LEASE.total_seconds() / 2)
            leases.renew_leases()
            taken.append(ws.run_jobs())

    queue(work_long, 1)
    ws.run_jobs()
    assert taken == [0, 0, 0]


@either_kind
def test_competing_workers_share_the_jobs(ws, queue, transactional):
    seen = []
    queue(lambda job: seen.append(job.payload["number"]), *range(40), transactional=transactional)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: ws.run_jobs(), range(4))) == 40
    assert sorted(seen) == list(range(40))


def test_a_worker_that_is_stopping_takes_no_more(ws, queue):
    stopping = threading.Event()
    queue(lambda _job: stopping.set(), 1, 2)
    with ws.context():
        assert runner.run_due_jobs(stopping) == 1


def test_only_finished_jobs_are_pruned(ws, queue, advance_clock):
    queue(write, 1)
    ws.run_jobs()
    queue(write, 2)
    advance_clock(days=8)
    with ws.context():
        runner.prune_finished_jobs()
    assert outcomes(ws) == [("pending", None)]


def test_the_embedded_broker_hands_over_whole_messages_and_does_not_fill_up(tmp_path):
    celery = make_celery(Settings(data_dir=tmp_path))
    for _ in range(MAX_UNREAD + 5):
        celery.send_task(WAKE_TASK)
    (tmp_path / "broker" / "left-by-a-power-cut.monark").touch()
    with celery.connection_for_read() as connection:
        messages = list(
            iter(lambda: connection.default_channel.basic_get("monark", no_ack=True), None)
        )
    assert [message.headers["task"] for message in messages] == [WAKE_TASK] * MAX_UNREAD


def test_a_web_process_leaves_a_message_that_celery_reads(tmp_path):
    settings = Settings(data_dir=tmp_path)
    Waker(settings)()
    with make_celery(settings).connection_for_read() as connection:
        message = wait_for(lambda: connection.default_channel.basic_get("monark"))
        assert (message.headers["task"], message.decode()[:2]) == (WAKE_TASK, [[], {}])
        message.ack()
