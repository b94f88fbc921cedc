"""One piece of work that is stuck or slow leaves the server answering."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from itertools import islice

import pytest
from sqlalchemy import text

from myapp.core.area import Area
from myapp.core.db import db, deadlines, sqlite, writers
from myapp.core.db.transactions import transaction
from myapp.core.guards import signed_in
from myapp.core.schemas import NoArguments, Ok
from myapp.data.access import access_record
from tests.support.deals import add_record, make_model
from tests.support.mcp import Mcp, Refused

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@contextmanager
def record_held(ws, record):
    holding, finished = threading.Event(), threading.Event()

    def hold():
        with ws.acting_as(ws.admin) as actor, transaction():
            access_record(actor, record, "write")
            holding.set()
            finished.wait(60)

    holder = threading.Thread(target=hold)
    holder.start()
    holding.wait(60)
    try:
        yield
    finally:
        finished.set()
        holder.join()


def test_stalled_writers_leave_threads_and_connections_to_readers(ws, monkeypatch):
    monkeypatch.setattr(writers, "_STALLED_AFTER_SECONDS", 0.1)
    make_model(ws)
    record = add_record(ws, name="Acme")["id"]
    path, headers = f"/api/v1/records/{record}", {"Authorization": f"Bearer {ws.token(ws.admin)}"}
    # PostgreSQL lets eleven begin beside the holder, and they wait there.
    may_wait = writers.MAX_STALLED_REQUESTS + (0 if ws.engine.dialect.name == "sqlite" else 11)

    def edit(number):
        return ws.app.test_client().patch(path, json={"data": {"amount": number}}, headers=headers)

    # A token's first use is noted, which would take a place among the writers for a moment.
    assert ws.app.test_client().get(path, headers=headers).status_code == 200
    with ThreadPoolExecutor(45) as pool:
        with record_held(ws, record):
            edits = [pool.submit(edit, number) for number in range(45)]
            refused = [one.result() for one in islice(as_completed(edits), 45 - may_wait)]
            assert {(one.status_code, one.headers["Retry-After"]) for one in refused} == {
                (503, "5")
            }
            assert ws.engine.pool.checkedout() <= 12
            assert ws.app.test_client().get(path, headers=headers).json["version"] == 1
        assert sum(one.result().status_code == 200 for one in edits) == may_wait


def test_a_request_stops_waiting_for_a_lock_and_saves_nothing(ws, monkeypatch):
    for module in ("writers", "transactions"):
        monkeypatch.setattr(f"myapp.core.db.{module}.REQUEST_TIMEOUT", 0.1)
    make_model(ws)
    record, api = add_record(ws, name="Acme")["id"], ws.with_token(ws.admin)
    with record_held(ws, record):
        answer = api.patch(f"/api/v1/records/{record}", json={"data": {"name": "Other"}})
    assert (answer.status_code, "Nothing was saved" in answer.text) == (503, True)
    assert api.get(f"/api/v1/records/{record}").json["title"] == "Acme"


def test_a_read_is_stopped_at_its_deadline(new_workspace, monkeypatch):
    slow = Area("slow", __name__, title="Slow", mcp="default")

    @slow.tool("count_for_ever", label="Count")
    @signed_in
    def count_for_ever(actor, args: NoArguments) -> Ok:
        """Never ends."""
        db.session.execute(text(ENDLESS))

    @slow.get("/slow")
    @signed_in
    def page(actor):
        db.session.execute(text(ENDLESS))

    ws = new_workspace(plugins=[slow])
    agent, browser = Mcp(ws.with_token(ws.admin)), ws.web(ws.admin)
    monkeypatch.setattr(deadlines, "READ_SECONDS", 0.2)
    assert "stopped at the limit of 0.2 seconds" in browser.get("/slow").text
    with pytest.raises(Refused, match="stopped at the limit"):
        agent.call("count_for_ever")
    monkeypatch.undo()
    assert browser.get("/").status_code == 200


@pytest.mark.one_database
def test_another_program_s_long_read_does_not_make_every_commit_try_a_checkpoint(ws, monkeypatch):
    if ws.engine.dialect.name != "sqlite":
        pytest.skip("PostgreSQL checkpoints by itself")
    make_model(ws)
    tries, restart = [], sqlite._restart_log
    monkeypatch.setattr(sqlite, "_restart_log", lambda engine: tries.append(restart(engine)))
    monkeypatch.setattr(sqlite, "_LOG_BYTES", 0)
    monkeypatch.setattr(sqlite, "_CHECKPOINT_PAUSE_SECONDS", 600)
    monkeypatch.setattr(sqlite, "_no_checkpoint_before", 0)
    with closing(sqlite3.connect(ws.engine.url.database, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM users").fetchall()
        for number in range(5):
            add_record(ws, name=f"Deal {number}")
    assert tries == [False]
