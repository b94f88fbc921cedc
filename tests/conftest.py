"""Fixtures for every area. A test that uses `ws` runs once on SQLite and once on PostgreSQL."""

import asyncio
import gc
import math
import os
import shutil
import tempfile
import uuid
from datetime import timedelta

import hypothesis
import psycopg
import pytest

from myapp.core.jobs import leases
from myapp.core.settings import Settings
from myapp.core.util import clock
from myapp.core.web import ratelimit
from tests.support import programs
from tests.support.servers import serving
from tests.support.shortcuts import memory_folder, take_shortcuts
from tests.support.workspace import Snapshot, Workspace

DATABASES = ("sqlite", "postgresql")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# Whatever the shell has set must never point a test at a real workspace or provider.
for name in list(os.environ):
    if name.startswith(("MONARK_", "ANTHROPIC_", "OPENAI_", "STRIPE_")) or name.lower() in (
        "http_proxy",
        "https_proxy",
    ):
        del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--database", choices=DATABASES, help="Run on one database only.")
    parser.addoption(
        "--require-programs", action="store_true", help="Fail where a test would skip."
    )


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("--database")
        # What a browser adds to a test does not depend on the database.
        once = (
            metafunc.definition.get_closest_marker("one_database")
            or "chromium" in metafunc.fixturenames
        )
        metafunc.parametrize(
            "database", [chosen] if chosen else DATABASES[:1] if once else DATABASES
        )


@pytest.fixture(scope="session", autouse=True)
def _shortcuts():
    with pytest.MonkeyPatch.context() as monkeypatch:
        take_shortcuts(monkeypatch)
        yield
    gc.freeze()  # Or pytest goes through the whole heap five times as it exits.


@pytest.fixture(autouse=True)
def _no_earlier_worker(monkeypatch):
    """After a test's worker has stopped renewing leases, this process would never take one over."""
    monkeypatch.setattr(leases, "_renewed_at", None)
    monkeypatch.setattr(leases, "_steady_since", -math.inf)


@pytest.fixture(scope="session")
def postgres_url(pytestconfig):
    bin_folder = programs.need(pytestconfig, "PostgreSQL", programs.find_postgres())
    with (
        tempfile.TemporaryDirectory(prefix="monark-postgres-", dir=memory_folder()) as folder,
        programs.running(programs.Postgres(bin_folder, folder)) as server,
    ):
        yield server.url


@pytest.fixture
def redis_url(pytestconfig):
    with programs.redis_server(
        programs.need(pytestconfig, "Redis", shutil.which("redis-server"))
    ) as url:
        yield url


@pytest.fixture(scope="session")
def new_settings(request, tmp_path_factory):
    """Makes the settings of a new, empty workspace on the given database."""

    def make(database, **overrides):
        url = ""
        if database == "postgresql":
            server, name = request.getfixturevalue("postgres_url"), f"test_{uuid.uuid4().hex}"
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            url = f"{server}/{name}"
        folder = tmp_path_factory.mktemp("workspace")
        return Settings(**{"data_dir": folder, "database_url": url, "rate_limit": 0} | overrides)

    return make


@pytest.fixture(scope="session")
def _snapshots():
    return {}


@pytest.fixture
def ws(database, new_settings, _snapshots):
    """The shared workspace, reset to its cast. Change `ws.settings` with monkeypatch."""
    ratelimit._limiter.cache_clear()
    if database in _snapshots:
        _snapshots[database].restore()
    else:
        workspace = Workspace(new_settings(database))
        workspace.add_cast()
        _snapshots[database] = Snapshot(workspace)
    return _snapshots[database].workspace


@pytest.fixture
def new_workspace(database, new_settings):
    """Makes a workspace of the test's own, for plugins and for settings that are read at start."""
    made = []

    def make(*, plugins=(), cast=True, **settings):
        made.append(Workspace(new_settings(database, **settings), plugins))
        if cast:
            made[-1].add_cast()
        return made[-1]

    yield make
    for workspace in made:
        workspace.engine.dispose()


@pytest.fixture
def advance_clock(monkeypatch):
    """`advance_clock(days=1)` moves `clock.now()` on, in this process."""

    def advance(**amount):
        earlier = clock.now
        monkeypatch.setattr(clock, "now", lambda: earlier() + timedelta(**amount))

    return advance


@pytest.fixture
def live(ws):
    """The address of `ws`, served on a real port."""
    with serving(ws.app) as url:
        yield url


@pytest.fixture(scope="session")
def _browser_and_loop(pytestconfig):
    from playwright.sync_api import expect, sync_playwright

    program = programs.need(pytestconfig, "Chromium", programs.find_chromium())
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        loop = asyncio.get_running_loop()
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture(scope="module")
def chromium(_browser_and_loop):
    """Playwright leaves its event loop running in the main thread, where other modules run theirs."""
    browser, loop = _browser_and_loop
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture
def open_page(chromium, ws, live):
    """`open_page(user, "/path")` gives a Playwright page. Script errors and CSP reports fail the test."""
    contexts, problems = [], []

    def note_console(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def open_as(user, path="/", **options):
        context = chromium.new_context(
            **{"base_url": live, "viewport": {"width": 1280, "height": 800}} | options
        )
        contexts.append(context)
        if user:
            context.add_cookies(
                [{"name": "monark_session", "value": ws.session_for(user)[0], "url": live}]
            )
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", note_console)
        page.goto(path)
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert not problems
