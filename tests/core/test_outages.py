"""A database that is away or full, and a Redis that hangs. `benchmarks.faults` does it for real."""

import errno
import io
import os
import socket
import sqlite3
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import event, select, text

from myapp.automations.models import Run
from myapp.core.db import db, sqlite
from myapp.core.db.outages import outage_behind
from myapp.core.db.transactions import transaction
from myapp.core.errors import DatabaseAway
from myapp.core.jobs.queue import JobKind
from myapp.core.registry import registry
from myapp.core.web import ratelimit
from tests.support.chat import Chat, parse_events
from tests.support.deals import add_record, make_model, titles
from tests.support.graphs import create, on, save
from tests.support.mcp import Mcp, Refused
from tests.support.models import Calls, Pauses, stand_in_model
from tests.support.workspace import Workspace

# Too much for the pages that SQLite has to spare.
NOTES = "word " * 19_000
CREATE = {"key": "deals", "data": {"name": "Acme", "notes": NOTES}}


@contextmanager
def database_away(ws):
    url = ws.engine.url
    server = url.set(drivername="postgresql", database="postgres").render_as_string()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
            [url.database],
        )
        try:
            yield
        finally:
            admin.execute(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")


@contextmanager
def disk_full(ws):
    def stop_growth(connection, *_checkout):
        connection.execute("PRAGMA max_page_count=1")  # It goes no lower than the present size.

    with ws.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
    event.listen(ws.engine, "checkout", stop_growth)
    try:
        yield
    finally:
        event.remove(ws.engine, "checkout", stop_growth)
        ws.engine.dispose()


@pytest.fixture
def outage(ws, database):
    """`with outage():` has SQLite's disk full, or PostgreSQL away."""
    make_model(ws)
    return lambda: disk_full(ws) if database == "sqlite" else database_away(ws)


@pytest.fixture(scope="module")
def on_postgres(new_settings):
    workspace = Workspace(new_settings("postgresql"))
    workspace.add_cast()
    yield workspace
    workspace.engine.dispose()


def test_each_door_says_to_come_back_and_then_works_at_once(ws, outage, caplog):
    client, browser = ws.with_token(ws.member), ws.web(ws.member)
    with outage():
        refused = client.post("/api/v1/models/deals/records", json={"data": CREATE["data"]})
        page = browser.post("/wiki/new", data={"title": "Plan", "content": NOTES * 2})
        with pytest.raises(Refused, match=r"disk is full|not answering"):
            Mcp(client).call("monark_create_record", CREATE)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
    assert refused.json["error"]["code"] == "unavailable"
    assert page.status_code == 503
    assert "disk is full" in page.text or "not answering" in page.text
    assert 'id="main"' in page.text  # Every page's script looks for it.
    assert "Traceback" not in caplog.text
    Mcp(client).call("monark_create_record", CREATE)
    assert titles(ws, ws.member) == ["Acme"]


def test_no_request_meets_a_connection_that_a_restart_closed(on_postgres):
    client = on_postgres.with_token(on_postgres.member)
    with on_postgres.engine.connect(), on_postgres.engine.connect():
        pass
    with database_away(on_postgres):
        pass
    assert client.get("/api/v1/me").status_code == 200


def test_a_connection_lost_just_before_a_write_leaves_nothing_to_fail_later(on_postgres):
    with on_postgres.context():
        db.session.execute(select(1))
        with database_away(on_postgres), pytest.raises(DatabaseAway), transaction():
            pass


def test_a_refusal_that_cannot_be_drawn_becomes_a_503(on_postgres, monkeypatch):
    monkeypatch.setattr(on_postgres.app, "testing", False)
    browser = on_postgres.web(on_postgres.member)
    with database_away(on_postgres):
        assert browser.get("/nothing/here").status_code == 503


def test_a_faulty_statement_is_no_outage(ws):
    with ws.context(), pytest.raises(Exception, match="nowhere") as caught, transaction():
        db.session.execute(text("SELECT * FROM nowhere"))
    assert outage_behind(caught.value) is None


def test_a_confirmed_write_that_meets_an_outage_can_be_confirmed_again(ws, outage, monkeypatch):
    chat = Chat(ws, ws.member)
    with stand_in_model(ws, monkeypatch) as model:
        model.will(Calls(("monark_create_record", CREATE)))
        (call,) = chat.say().calls
        with outage():
            assert chat.decide("confirm", call).status_code == 503
        assert chat.confirm(call).statuses == ["succeeded"]
    assert titles(ws, ws.member) == ["Acme"]


def test_an_answer_outlasts_a_restart_of_the_database(on_postgres, monkeypatch):
    with stand_in_model(on_postgres, monkeypatch) as model:
        model.will(pause := Pauses("First, ", "and last."))
        monkeypatch.setattr("myapp.assistant.views.sse.KEEP_ALIVE_SECONDS", 0)
        chat = Chat(on_postgres, on_postgres.member)
        frames = chat.send().iter_encoded()
        next(frame for frame in frames if b"First" in frame)
        with database_away(on_postgres):
            for _ in range(2):  # The turn has looked at its lease in between.
                next(frames)
        pause.resume.set()
        assert "event: error" not in b"".join(frames).decode()
    assert "First, and last." in chat.page()


def test_an_answer_that_cannot_be_saved_says_why_and_can_be_retried(
    on_postgres, monkeypatch, advance_clock
):
    with stand_in_model(on_postgres, monkeypatch) as model:
        model.will(pause := Pauses("First, ", "and last."), "Again.")
        chat = Chat(on_postgres, on_postgres.member)
        frames = chat.send().iter_encoded()
        next(frame for frame in frames if b"First" in frame)
        with database_away(on_postgres):
            pause.resume.set()
            *_, (_, error), (last, _) = parse_events(b"".join(frames).decode())
        assert (error["message"], last) == (DatabaseAway.usual, "done")
        advance_clock(seconds=21)
        assert chat.retry().text == "Again."


def test_runs_that_meet_an_outage_happen_afterwards_once(ws, outage, advance_clock):
    make_model(ws, "tasks", [{"key": "title"}, {"key": "notes", "type": "long_text"}])
    copy = create("copy", title="{{ trigger.record.title }}", notes=NOTES)
    save(ws, on("record.created", model="deals"), copy, enabled=True)
    for name in "ABC":
        add_record(ws, name=name)
    with outage():
        for _ in range(3):  # More often than such a job may fail by its own fault.
            advance_clock(hours=1)
            try:
                ws.run_jobs()
            except Exception as error:
                assert outage_behind(error)
    advance_clock(hours=1)
    ws.run_jobs()
    assert sorted(titles(ws, ws.admin, "tasks")) == ["A", "B", "C"]
    with ws.context():
        assert set(db.session.scalars(select(Run.status))) == {"succeeded"}


def test_an_outage_does_not_use_up_a_jobs_only_attempt(on_postgres, monkeypatch, advance_clock):
    ws, attempts = on_postgres, []

    def work(job):
        attempts.append(job.attempt)
        if job.attempt == 1:
            db.session.execute(text("SELECT pg_terminate_backend(pg_backend_pid())"))

    kind = JobKind("test.once", work, attempts=1)
    with ws.context(), transaction():
        monkeypatch.setitem(registry().jobs, kind.name, kind)
        kind.enqueue({})
    ws.run_jobs()
    advance_clock(seconds=3)
    ws.run_jobs()
    assert attempts == [1, 2]


@pytest.mark.one_database
def test_a_commit_stands_though_the_log_cannot_be_copied_back(ws, monkeypatch):
    def no_room(*_arguments):
        raise sqlite3.OperationalError("database or disk is full")

    make_model(ws)
    monkeypatch.setattr(sqlite, "_LOG_BYTES", 0)
    monkeypatch.setattr(sqlite, "_restart_log", no_room)
    add_record(ws, name="Acme")
    assert titles(ws, ws.admin) == ["Acme"]


@pytest.mark.one_database
def test_an_upload_to_a_full_disk_is_refused_and_leaves_nothing(ws, monkeypatch):
    def no_room(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    browser = ws.web(ws.admin)
    monkeypatch.setattr(os, "fsync", no_room)
    page = browser.post("/data/-/import", data={"file": (io.BytesIO(b"a\n1\n"), "a.csv")})
    assert (page.status_code, "disk is full" in page.text) == (503, True)
    assert not list((ws.settings.data_dir / "files").iterdir())


@pytest.mark.one_database
def test_only_one_request_waits_for_a_redis_that_hangs(ws, monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent, ws.context():
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setattr(ws.settings, "redis_url", url)
        for _ in range(5):
            ratelimit.throttle("key", limit=10, seconds=1, message="Slow down.")
    assert caplog.text.count("Redis is not answering") == 1
