import re

import pytest

from tests.support.mcp import Mcp
from tests.support.oauth import App

pytestmark = pytest.mark.one_database


def test_the_connect_page_shows_exactly_what_each_credential_gets(ws):
    app, browser = App(ws), ws.web(ws.member)
    clients = [
        Mcp(ws.with_token(ws.member, "data-models.read-schema")),
        app.mcp(app.connect(ws.member)),
    ]
    plain, *credentials = re.findall(
        r'<option value="([^"]+)"', browser.get("/account/connect").text
    )
    clients.insert(0, Mcp(ws.with_token(ws.member)))
    for credential, client in zip([plain, *credentials], clients, strict=True):
        page = browser.get("/account/connect", query_string={"credential": credential}).text
        assert re.findall(r'<code class="muted small">([^<]+)', page) == client.tool_names()
    others = ws.web(ws.admin).get("/account/connect", query_string={"credential": credentials[0]})
    assert others.status_code == 404


def test_every_client_has_a_snippet_with_the_address(ws):
    browser = ws.web(ws.viewer)
    links = re.findall(
        r'href="(/account/connect\?client=[^"]+)"', browser.get("/account/connect").text
    )
    snippets = [re.findall(r'data-copy="([^"]+)"', browser.get(link).text)[1] for link in links]
    assert len(snippets) == 8
    assert all("http://localhost/mcp" in snippet for snippet in snippets)


def test_an_admin_chooses_the_exposed_areas(ws):
    admin, member = ws.web(ws.admin), Mcp(ws.with_token(ws.member))
    offered = re.findall(r'name="areas" value="([^"]+)"', admin.get("/admin/mcp").text)
    assert {"data", "account", "automations"} <= set(offered)
    assert not {"workspace", "admin"} & set(offered)
    admin.post("/admin/mcp", data={"areas": ["account", "workspace"]})
    assert member.tool_names() == ["get-my-profile", "my-oauth-applications"]
    assert "Exposed areas" in admin.get("/admin/activity").text
