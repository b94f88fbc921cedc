"""What must hold for the app as a whole."""

import io
import os
import re
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from myapp.core.db import Base, db
from myapp.core.db.migrate import is_declared
from myapp.core.guards import access_of
from myapp.core.registry import permission_catalog, registry
from myapp.factory import built_in_areas
from tests.support.servers import ROOT
from tests.support.workspace import Workspace


@pytest.mark.one_database
def test_every_route_is_guarded_or_declared_public(ws):
    undeclared = [
        endpoint
        for endpoint, view in ws.app.view_functions.items()
        if not (
            access_of(view)
            or getattr(view, "checks_own_credentials", False)
            or endpoint.endswith("static")
        )
    ]
    assert undeclared == []
    assert [rule for area in built_in_areas() for rule in area.dropped_routes] == []


@pytest.mark.one_database
def test_every_guard_names_a_permission_that_exists(ws):
    with ws.context():
        guards = [access_of(view) for view in ws.app.view_functions.values()]
        guards += [tool.access for tool in registry().tools.values()]
        named = {
            getattr(need, "permission", need) for guard in guards if guard for need in guard.needs
        }
        assert named - set(permission_catalog()) == set()


@pytest.mark.one_database
def test_a_guarded_page_sends_a_visitor_to_sign_in_and_a_post_needs_its_token(ws):
    visitor, admin = ws.app.test_client(), ws.web(ws.admin)
    admin.csrf_token = None
    for rule in ws.app.url_map.iter_rules():
        access = access_of(ws.app.view_functions[rule.endpoint])
        if access and "any(" not in rule.rule:
            address = re.sub(r"<[^>]+>", "1", rule.rule)
            if "GET" in rule.methods and not access.public:
                assert visitor.get(address).location.startswith("/login"), rule
            if "POST" in rule.methods:
                assert admin.post(address).status_code == 400, rule


def test_the_migrations_make_exactly_the_declared_tables(ws):
    with ws.context():
        context = MigrationContext.configure(
            db.session.connection(), opts={"include_name": is_declared}
        )
        assert compare_metadata(context, Base.metadata) == []


@pytest.mark.one_database
def test_pages_carry_a_strict_policy_and_are_not_cached(ws):
    page = ws.web(ws.member).get("/")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert page.headers["Cache-Control"] == "no-store"
    assert not re.search(r"<script(?![^>]*\bsrc=)|https?://[^\"]+\.(js|css)", page.text)
    assert ws.app.test_client().get("/healthz").json == {"status": "ok"}


@pytest.mark.one_database
def test_behind_a_prefix_every_link_keeps_it(new_workspace):
    proxied = new_workspace(base_url="https://example.com/team")
    browser = proxied.app.test_client()
    browser.set_cookie("monark_session", proxied.session_for(proxied.admin)[0])
    with proxied.acting_as(proxied.admin) as actor:
        paths = [place.path for place in registry().destinations_for(actor)]
    for path in paths:
        page = browser.get(f"/team{path}")
        addresses = re.findall(r'(?:href|src|action)="(/[^"]*)"', page.text)
        assert addresses
        assert [address for address in addresses if not address.startswith("/team/")] == [], path


def test_starting_the_app_loads_none_of_the_slow_libraries(new_settings):
    script = "import sys; from myapp.factory import create_app; create_app(); print(*sys.modules)"
    environment = os.environ | {"MONARK_DATA_DIR": str(new_settings("sqlite").data_dir)}
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, env=environment, text=True
    )
    # `mcp` itself is there as an empty package. Nothing of it loads without `mcp_types`.
    assert {"anthropic", "authlib", "celery", "mcp_types", "openai", "stripe"} & set(
        loaded.split()
    ) == set()


@pytest.mark.one_database
def test_a_stranger_s_upload_is_refused_before_it_is_read(ws):
    body = io.BytesIO(b"--x\r\n" + bytes(10 * 2**20))
    answer = ws.app.test_client().post(
        "/data/-/import", input_stream=body, content_type="multipart/form-data; boundary=x"
    )
    assert (answer.status_code, body.tell()) == (302, 0)


@pytest.mark.one_database
def test_an_old_sqlite_is_refused_in_a_line(ws, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    refused = ws.command("token", "create", ws.member.email)
    assert refused.exit_code == 1
    assert "needs 3.36 or later" in refused.stderr


def test_a_database_behind_pgbouncer_gets_no_prepared_statements(new_settings):
    chosen = new_settings("postgresql")
    chosen.database_url += "?pgbouncer=true"
    engine = Workspace(chosen).engine
    with engine.connect() as connection:
        for _ in range(10):
            prepared = connection.exec_driver_sql("SELECT name FROM pg_prepared_statements").all()
    engine.dispose()
    assert prepared == []
