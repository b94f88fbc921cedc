"""`monark serve` as a real process."""

import os
import re
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager

import httpx2
import pytest

from tests.support.accounts import link_in
from tests.support.html_forms import csrf_token_in
from tests.support.programs import free_port, is_listening, wait_for
from tests.support.servers import monark_process


@contextmanager
def started(folder, *options, **more):
    """Yields the process, its port, and what it has printed to a pipe by the time it is up."""
    port, lines = free_port(), []
    environment = {"MONARK_DATA_DIR": str(folder), "PYTHONUNBUFFERED": ""} | more
    command = ("serve", "--port", port, "--workers", 1, *options)
    with monark_process(environment, *command, output=subprocess.PIPE) as process:
        threading.Thread(target=lambda: lines.extend(map(bytes.decode, process.stdout))).start()
        wait_for(lambda: "Monark is at" in "".join(lines), 120, "the greeting")
        yield process, port, "".join(lines)


def browser_at(port):
    return httpx2.Client(
        base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False, timeout=60
    )


def group_has_ended(process):
    try:
        os.killpg(process.pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_an_empty_workspace_prints_a_set_up_link_only_until_it_has_an_admin(tmp_path):
    with started(tmp_path, "--no-worker") as (_, port, greeting), browser_at(port) as browser:
        page = browser.get(link_in(greeting))
        form = {
            "csrf_token": csrf_token_in(page),
            "name": "Ana",
            "email": "ana@example.com",
            "password": "a long password",
            "timezone": "UTC",
        }
        browser.post(link_in(greeting), data=form)
        assert "ana@example.com" in browser.get("/admin").text
    with started(tmp_path, "--no-worker") as (_, port, greeting):
        assert greeting == f"Monark is at http://127.0.0.1:{port}\n"


def test_the_demo_prints_a_sign_in_link_and_keeps_to_its_own_folder(tmp_path):
    real = {"monark_database_url": f"sqlite:///{tmp_path}/real.db"}
    with started(tmp_path, "--demo", "--no-worker", **real) as (_, port, greeting):
        with browser_at(port) as browser:
            assert "Sample Coffee Co." in browser.get(link_in(greeting)).text
            assert "Demo Sales" in browser.get("/admin/users").text
            assert browser.get("/admin/activity/export").text.count("user.created") >= 4
        with browser_at(port) as other:
            assert other.get(link_in(greeting)).status_code == 404
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_cleanly_with_its_worker(tmp_path, stop):
    with started(tmp_path) as (process, port, _):
        process.send_signal(stop)
        assert process.wait(60) == 0
        assert not is_listening(port)
        wait_for(lambda: group_has_ended(process), what="the worker to end")
        assert process.stderr.read() == b""


def test_a_port_in_use_is_refused_in_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port, environment = taken.getsockname()[1], {"MONARK_DATA_DIR": str(tmp_path)}
        with monark_process(
            environment, "serve", "--port", port, output=subprocess.PIPE
        ) as process:
            _, complaint = process.communicate(timeout=120)
    assert process.returncode == 1
    assert re.fullmatch(
        rf"Error: Cannot listen on 127.0.0.1:{port}: .*in use.*\n", complaint.decode()
    )
