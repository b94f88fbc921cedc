"""`monark check` on what an operator gets wrong. Damage is tested with backups."""

import shutil
import socket
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from myapp.cli import monark
from myapp.core.db.transactions import transaction
from myapp.core.llm.choice import CONNECTIONS
from myapp.core.util.crypto import encrypt
from myapp.monitoring.presence import note_process
from tests.support.graphs import MANUAL, save
from tests.support.smtp import mail_server


def check(ws, **settings):
    """The exit code, and each warning and fault by its topic."""
    changed = {f"MONARK_{name.upper()}": value for name, value in settings.items()}
    result = CliRunner().invoke(monark, "check", env=ws.environment() | changed)
    blocks = result.stdout.replace("\n  ", " | ").splitlines()
    problems = dict(block.split(": ", 1) for block in blocks if " | " in block)
    return result.exit_code, problems


def running(ws, monkeypatch, host, *roles):
    with ws.context(), monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: host)
        for role in roles:
            note_process(f"{host} {role}", role)


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    usage = SimpleNamespace(free=2**40)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage)
    return usage


@pytest.mark.one_database
def test_a_sound_installation_has_nothing_to_do(ws, live, redis_url, monkeypatch):
    running(ws, monkeypatch, "one", "web", "worker")
    with mail_server(ws.settings) as mailbox:
        assert check(ws, base_url=live, redis_url=redis_url) == (0, {})
    assert mailbox.messages == []


@pytest.mark.one_database
def test_every_mistake_is_named_at_once_with_what_to_do(ws, closed_port, disk):
    disk.free = 2**20
    code, problems = check(
        ws,
        base_url="http://monark.example.com",
        redis_url=f"redis://:hunter2@127.0.0.1:{closed_port}",
        mail_url=f"smtp://me:hunter2@127.0.0.1:{closed_port}",
        model="gemini",
        secret_key="short",
        bas_url="https://monark.example.com",
    )
    expected = {
        "Settings": "Warning. Did you mean MONARK_BASE_URL?",
        "Disk": "1 MB free | Fault. Make room",
        "Redis": "Fault. Start Redis",
        "Mail": "Fault. Start it, or correct MONARK_MAIL_URL",
        "Secret key": "fewer than 32 characters | Warning.",
        "Address": "unencrypted | Fault.",
        "Model": "Write anthropic:NAME",
    }
    assert (code, list(problems)) == (1, list(expected))
    assert [topic for topic, words in expected.items() if words not in problems[topic]] == []
    assert "hunter2" not in str(problems)


@pytest.mark.one_database
def test_secrets_under_another_key_are_named(ws):
    with ws.context(), transaction():
        CONNECTIONS.set({"openai": {"key": encrypt("a key")}})
    assert check(ws) == (0, {})
    code, problems = check(ws, secret_key="another" * 6)
    assert (code, "another key: model keys | Fault." in problems["Secret key"]) == (1, True)


@pytest.mark.one_database
def test_a_lost_key_is_not_replaced_and_an_open_folder_is_noticed(new_workspace):
    own = new_workspace(cast=False)
    (own.settings.data_dir / "secret_key").unlink()
    own.settings.data_dir.chmod(0o755)
    (own.settings.data_dir / "monark.db").chmod(0o644)
    code, problems = check(own, secret_key="")
    assert (code, list(problems)) == (1, ["Data folder", "Secret key", "Admins"])
    assert "chmod o-rwx" in problems["Data folder"]
    assert not (own.settings.data_dir / "secret_key").exists()


def test_workers_and_machines_are_judged_by_what_is_running(
    ws, database, monkeypatch, advance_clock
):
    ws.call(ws.admin, "automation_test", {"id": save(ws, MANUAL)})
    running(ws, monkeypatch, "one", "web", "worker")
    advance_clock(minutes=2)
    assert check(ws) == (0, {})
    running(ws, monkeypatch, "one", "web")
    code, problems = check(ws)
    assert (code, "none is running" in problems["Workers"]) == (1, True)
    running(ws, monkeypatch, "two", "worker")
    code, problems = check(ws)
    assert "a job has waited" in problems["Workers"]
    if database == "sqlite":
        assert (code, "one, two share one SQLite file" in problems["Machines"]) == (0, True)
    else:
        assert (code, "no Redis on one, two" in problems["Machines"]) == (0, True)


@pytest.mark.one_database
def test_a_database_that_is_away_is_told_in_one_line(ws, closed_port):
    away = {"MONARK_DATABASE_URL": f"postgresql://me:hunter2@127.0.0.1:{closed_port}/monark"}
    result = CliRunner().invoke(monark, "check", env=ws.environment() | away)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "MONARK_DATABASE_URL" in result.stderr
    assert "hunter2" not in result.output
