"""Writes that wait for SQLite together share one commit, and are otherwise as if each were alone."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event

from myapp.core.db import group_commit, writers
from tests.support.deals import add_record, make_model, read_record, titles
from tests.support.graphs import create, on, save

pytestmark = pytest.mark.one_database

RECORDS = "/api/v1/models/deals/records"
FIELDS = [
    {"key": "name", "unique": True},
    {"key": "qty", "type": "integer"},
    {"key": "notes", "type": "long_text"},
]


@pytest.fixture
def together(ws, monkeypatch):
    """Makes the calls while another program has the write lock. Gives answers and commits."""
    make_model(ws, fields=FIELDS)
    monkeypatch.setattr(group_commit, "JOINABLE_SECONDS", 60)
    waiting, counted = threading.Semaphore(0), {threading.get_ident()}

    def note_waiting():
        if threading.get_ident() not in counted:
            counted.add(threading.get_ident())
            waiting.release()

    for module in ("group_commit", "transactions"):
        monkeypatch.setattr(f"myapp.core.db.{module}.release_request_lock", note_waiting)

    def make(*calls, before_release=lambda: None):
        commits, answers = [], []
        event.listen(ws.engine, "commit", count := lambda _connection: commits.append(1))
        other = sqlite3.connect(ws.engine.url.database, isolation_level=None)
        with ThreadPoolExecutor(len(calls)) as pool, closing(other):
            other.execute("BEGIN IMMEDIATE")
            for call in calls:
                answers.append(pool.submit(call))
                assert waiting.acquire(timeout=30)
            before_release()
        event.remove(ws.engine, "commit", count)
        return [answer.result() for answer in answers], len(commits)

    return make


def creating(ws, user, headers=None, **data):
    client = ws.with_token(user)
    client.get("/api/v1/me")  # A token's first use is itself a write.
    return lambda: client.post(RECORDS, json={"data": data}, headers=headers)


def changing(ws, record, **body):
    client = ws.with_token(ws.member)
    client.get("/api/v1/me")
    return lambda: client.patch(f"/api/v1/records/{record['id']}", json=body)


def statuses(answers):
    return [answer.status_code for answer in answers]


def test_each_write_keeps_its_own_author_and_change(ws, together):
    answers, commits = together(
        creating(ws, ws.member, name="A"),
        creating(ws, ws.teammate, name="B"),
        creating(ws, ws.admin, name="C"),
    )
    assert (statuses(answers), commits) == ([201] * 3, 1)
    assert [(one.user_id, one.change_id) for one in ws.activity("record.created")] == [
        (user.id, answer.json["changeId"])
        for user, answer in zip((ws.member, ws.teammate, ws.admin), answers, strict=True)
    ]
    assert titles(ws, ws.admin) == ["C", "B", "A"]
    assert titles(ws, ws.admin, search="B") == ["B"]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_refused_write_leaves_nothing_and_takes_no_other_with_it(ws, together, place):
    make_model(ws, "tasks", [{"key": "title"}])
    add_record(ws, name="Taken")
    copy = create("copy", title="{{ trigger.record.title }}")
    save(ws, on("record.created", model="deals"), copy, enabled=True)
    calls = [creating(ws, ws.member, name="A"), creating(ws, ws.member, name="B")]
    calls.insert(place, creating(ws, ws.member, name="Taken"))
    answers, commits = together(*calls)
    assert answers.pop(place).status_code == 409
    assert (statuses(answers), commits) == ([201, 201], 1)
    ws.run_jobs()
    assert sorted(titles(ws, ws.admin)) == ["A", "B", "Taken"]
    assert sorted(titles(ws, ws.admin, "tasks")) == ["A", "B"]


def test_a_write_sees_those_before_it(ws, together):
    record = add_record(ws, name="Stock", qty=10)
    answers, commits = together(
        changing(ws, record, set={"qty": "qty - 1"}),
        changing(ws, record, data={"qty": 0}, version=record["version"]),
        changing(ws, record, set={"qty": "qty - 2"}),
    )
    assert (statuses(answers), commits) == ([200, 409, 200], 1)
    assert read_record(ws, record)["data"]["qty"] == 7


def test_twins_under_one_idempotency_key_write_once(ws, together):
    twin = creating(ws, ws.member, {"Idempotency-Key": "k"}, qty=1, name="Once")
    (first, second), _ = together(twin, twin)
    assert (first.json, second.headers["Idempotent-Replayed"]) == (second.json, "true")
    assert titles(ws, ws.admin) == ["Once"]


def test_nobody_hears_of_success_when_the_commit_fails(ws, together):
    calls = [creating(ws, ws.member, name=name) for name in "ABC"]

    def fail(_connection):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_FSYNC"
        raise error

    event.listen(ws.engine, "commit", fail)
    try:
        answers, _ = together(*calls)
    finally:
        event.remove(ws.engine, "commit", fail)
    assert statuses(answers) == [503] * 3
    assert titles(ws, ws.admin) == []
    assert calls[1]().status_code == 201


def test_answers_are_true_when_the_disk_fills_in_the_middle(ws, together):
    calls = [
        creating(ws, ws.member, name="A"),
        creating(ws, ws.member, name="Large", notes="word " * 19_000),
        creating(ws, ws.member, name="B"),
    ]

    def stop_growth(connection, *_checkout):
        ((pages,),) = connection.execute("PRAGMA page_count").fetchall()
        connection.execute(f"PRAGMA max_page_count={pages + 5}")

    with ws.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
    event.listen(ws.engine, "checkout", stop_growth)
    try:
        answers, _ = together(*calls)
    finally:
        event.remove(ws.engine, "checkout", stop_growth)
        ws.engine.dispose()
    assert answers[1].status_code == 503
    saved = [answer.json["title"] for answer in answers if answer.status_code != 503]
    assert sorted(titles(ws, ws.admin)) == saved


def test_a_group_that_never_gets_the_lock_is_refused_whole(ws, together, monkeypatch):
    calls = [creating(ws, ws.member, name=name) for name in "AB"]
    refused = threading.Event()
    monkeypatch.setattr(writers, "REQUEST_TIMEOUT", 1)

    def first():
        try:
            return calls[0]()
        finally:
            refused.set()

    answers, commits = together(first, calls[1], before_release=lambda: refused.wait(30))
    assert (statuses(answers), commits) == ([503, 503], 0)
    assert titles(ws, ws.admin) == []
