"""`/healthz`, `/readyz` and `/metrics`."""

import sqlite3

import pytest
from sqlalchemy import event, text

from myapp.accounts.actors import host_actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import DatabaseBusy
from myapp.core.tools import report
from myapp.monitoring import counting
from tests.support.graphs import MANUAL, save
from tests.support.metrics import TOKEN, scrape


def readiness(ws):
    assert ws.app.test_client().get("/healthz").json == {"status": "ok"}
    response = ws.app.test_client().get("/readyz")
    failing = [name for name, state in response.json["checks"].items() if state != "ok"]
    return response.status_code, response.json["status"], failing


def test_another_schema_takes_a_server_out_of_rotation(ws):
    def change_revision(to):
        with ws.context(), transaction():
            db.session.execute(text(f"UPDATE alembic_version SET version_num = {to}"))

    assert readiness(ws) == (200, "ok", [])
    change_revision("'9' || version_num")
    try:
        assert readiness(ws) == (503, "unavailable", ["migrations"])
    finally:
        change_revision("substr(version_num, 2)")


@pytest.mark.one_database
def test_so_does_a_database_that_cannot_be_opened(ws, tmp_path):
    def connect(*_arguments):
        return sqlite3.connect(tmp_path / "gone" / "x.db")

    ws.engine.dispose()
    event.listen(ws.engine, "do_connect", connect)
    try:
        assert readiness(ws) == (503, "unavailable", ["database"])
    finally:
        event.remove(ws.engine, "do_connect", connect)


@pytest.mark.one_database
def test_what_all_servers_share_only_degrades(ws, monkeypatch, tmp_path, redis_url, closed_port):
    monkeypatch.setattr(ws.settings, "redis_url", redis_url)
    assert readiness(ws) == (200, "ok", [])
    monkeypatch.setattr(ws.settings, "redis_url", f"redis://127.0.0.1:{closed_port}")
    monkeypatch.setattr(ws.settings, "data_dir", tmp_path / "gone")
    assert readiness(ws) == (200, "degraded", ["folder", "redis"])


@pytest.mark.one_database
def test_metrics_are_off_without_a_token_and_open_only_to_it(ws, monkeypatch):
    def status(authorization):
        headers = {"Authorization": authorization}
        return ws.app.test_client().get("/metrics", headers=headers).status_code

    assert [status(""), status("Bearer ")] == [404, 404]
    monkeypatch.setattr(ws.settings, "metrics_token", TOKEN)
    wrong = ("", "Bearer é", f"Basic {TOKEN}", f"Bearer {ws.token(ws.admin)}")
    assert {status(authorization) for authorization in wrong} == {401}
    assert ws.web(ws.admin).get("/metrics").status_code == 401
    assert status(f"Bearer {TOKEN}") == 200


def test_counts_add_up_under_bounded_labels_and_outlast_a_busy_database(ws, log, monkeypatch):
    def busy(_amounts):
        raise DatabaseBusy

    client = ws.with_token(ws.member)
    for number in range(3):
        client.get("/api/v1/me")
        client.get(f"/nowhere/{number}")
        with ws.context():
            report(host_actor(), f"their_tool_{number}", "ok", None, 0.5)
        log.writer.flush()
        with monkeypatch.context() as patch:
            if number == 1:
                patch.setattr(counting, "_add_to_totals", busy)
            found = scrape(ws)
    assert found["monark_requests_total GET /api/v1/me 200"] == 3
    assert found["monark_requests_total GET unknown 404"] == 3
    assert found["monark_request_seconds_bucket +Inf /api/v1/me"] == 3
    assert 0 < found["monark_request_seconds_sum /api/v1/me"] < 30
    assert found["monark_tool_calls_total api ok monark_whoami"] == 3
    assert found["monark_tool_seconds_total other"] == 1.5


def test_jobs_and_runs_are_seen_waiting_and_done(ws, advance_clock):
    ws.call(ws.admin, "automation_test", {"id": save(ws, MANUAL)})
    advance_clock(seconds=90)
    waiting = scrape(ws)
    assert waiting["monark_jobs automation.advance pending"] == waiting["monark_runs pending"] == 1
    assert waiting["monark_job_wait_seconds"] >= 90
    assert waiting["monark_processes worker"] == 0
    ws.run_jobs()
    done = scrape(ws)
    assert (done["monark_runs succeeded"], done["monark_job_wait_seconds"]) == (1, 0)
