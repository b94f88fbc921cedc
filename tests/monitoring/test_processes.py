"""The real processes of `monark serve`: what they load, and how they end."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
import psutil
import pytest
from werkzeug.wrappers import Response

from myapp.cli import COMMANDS
from tests.support.chat import parse_events
from tests.support.deals import make_model
from tests.support.graphs import MANUAL, create, get_run, node, save
from tests.support.metrics import TOKEN, scrape
from tests.support.models import Pauses, stand_in_model
from tests.support.programs import free_port, is_listening, wait_for
from tests.support.servers import ROOT, monark_process
from tests.support.website import website

PATIENCE = 120
LARGE = {
    *("alembic", "anthropic", "authlib", "celery", "chardet", "cryptography", "markdown_it"),
    *("mcp.client", "mcp_types", "nh3", "openai", "psycopg", "python_calamine", "redis", "stripe"),
}

pytestmark = pytest.mark.one_database


@contextmanager
def served(ws, log, *options, **environment):
    """Yields the supervisor, its port, and a browser of the member's."""
    port, (cookie, csrf_token) = free_port(), ws.session_for(ws.member)
    headers = {"X-CSRFToken": csrf_token, "Cookie": f"monark_session={cookie}"}
    command = ("serve", "--port", port, *options)
    with (
        log.open("a") as output,
        monark_process(ws.environment() | environment, *command, output=output) as process,
        httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=PATIENCE
        ) as browser,
    ):
        wait_for(lambda: "Monark is at" in log.read_text(), PATIENCE, "the greeting")
        yield process, port, browser


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def imported_by(code):
    program = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    output = subprocess.run(program, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    return set(output.splitlines()[-1].split())


def test_help_and_the_supervisor_do_not_load_the_app():
    helps = (f"monark([{name!r}, '--help'], standalone_mode=False)" for name in COMMANDS)
    loaded = imported_by("\n".join(["from myapp.cli import monark", *helps]))
    assert loaded & {"flask", "sqlalchemy", "pydantic", "granian", "rich"} == set()


def test_the_app_loads_large_libraries_only_on_first_use(ws):
    start = f"import os, myapp.factory; os.environ.update({ws.environment()})"
    loaded = imported_by(f"{start}; myapp.factory.create_app()")
    assert loaded & LARGE == set()


def test_a_worker_without_views_lacks_nothing_but_routes():
    imported_by("""
from myapp.core import tools
from myapp.core.audit import activity
from myapp.core.db import Base
from myapp.factory import built_in_areas

def declared(areas):
    kinds = "tools resources prompts subject_types events jobs routines gates forecasts".split()
    listeners = len(activity.recorded.receivers), len(tools.tool_called.receivers)
    sizes = {(area.name, kind): len(getattr(area, kind)) for area in areas for kind in kinds}
    return sizes, listeners, set(Base.metadata.tables)

assert declared(built_in_areas(views=False)) == declared(built_in_areas())
""")


def test_ctrl_c_lets_a_chat_and_a_job_finish_and_all_processes_count(ws, monkeypatch, tmp_path):
    make_model(ws)
    log, resume = tmp_path / "log", threading.Event()
    with stand_in_model(ws, monkeypatch) as model, website(ws.settings) as site:
        site.answers.append(lambda _request: resume.wait(PATIENCE) and Response("{}"))
        call = node("call", "http", url=site.url)
        automation = save(ws, MANUAL, create("make", "deals", name="Acme"), call)
        run_id = ws.call(ws.admin, "automation_test", {"id": automation})["runId"]
        model.will(pause := Pauses("Half", " and half."))
        options = ("--workers", 1, "--drain", PATIENCE)
        with served(ws, log, *options, MONARK_METRICS_TOKEN=TOKEN) as (process, port, browser):
            children = psutil.Process(process.pid).children(recursive=True)
            with browser.stream("POST", "/chat/stream", json={"content": "Hello"}) as stream:
                wait_for(lambda: model.requests and site.requests, PATIENCE)
                wait_for(lambda: scrape(ws)["monark_processes worker"] == 1)
                os.killpg(process.pid, signal.SIGINT)
                wait_for(lambda: not is_listening(port), what="the port to close")
                resume.set()
                pause.resume.set()
                events = parse_events(stream.read().decode())
            assert process.wait(PATIENCE) == 0
            assert have_ended(children)
    assert "Half and half." in events[-1][1]["html"]
    assert (get_run(ws, run_id)["steps"][-1]["status"], len(site.requests)) == ("succeeded", 1)
    lines = [json.loads(line) for line in log.read_text().splitlines()[1:]]
    assert [line for line in lines if line["level"] != "info"] == []
    assert stream.headers["X-Request-ID"] in [line.get("request_id") for line in lines]
    found = scrape(ws)
    assert found["monark_requests_total POST /chat/stream 200"] == 1
    assert found["monark_tool_calls_total automation ok monark_create_record"] == 1
    assert found["monark_processes web"] == found["monark_processes worker"] == 0


def test_a_child_is_restarted_and_none_outlives_a_killed_supervisor(ws, tmp_path):
    log = tmp_path / "log"
    with served(ws, log, "--workers", 1, "--no-worker", "--drain", 1) as (process, port, browser):
        (first,) = psutil.Process(process.pid).children()
        orphans = first.children()
        first.kill()
        wait_for(lambda: f"Process {first.pid} ended" in log.read_text())
        wait_for(lambda: have_ended(orphans), what="its web process to end")
        wait_for(lambda: is_listening(port), PATIENCE)
        assert browser.get("/readyz").json()["status"] == "ok"
        children = psutil.Process(process.pid).children(recursive=True)
        with socket.create_connection(("127.0.0.1", port)) as stalled:
            head = "POST /login HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 9\r\n"
            form = "Content-Type: application/x-www-form-urlencoded\r\nExpect: 100-continue\r\n\r\n"
            stalled.sendall(f"{head}{form}".encode())
            assert b"100 Continue" in stalled.recv(100)
            process.kill()
            wait_for(lambda: have_ended(children), what="the orphan to end")
    assert "Stopping with work in progress" in log.read_text()
