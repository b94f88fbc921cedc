"""A tool server that needs OAuth. Monark's own /mcp is one, so it plays the part."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from sqlalchemy import select

from myapp.assistant import catalog
from myapp.assistant.custom.definitions import offered_name
from myapp.assistant.models import ServerSignIn
from myapp.core.db import db
from tests.support.chat import Chat, words_of
from tests.support.models import Calls
from tests.support.oauth import READS, query_of
from tests.support.servers import serving

WHO = (offered_name("other", "monark_whoami"), {})


@pytest.fixture
def page(ws, monkeypatch):
    """The path of the server's page, once it is added."""
    with serving(ws.app) as url:
        monkeypatch.setattr(ws.settings, "base_url", url)
        monkeypatch.setattr(ws.settings, "outbound_allow", urlsplit(url).netloc)
        typed = {"name": "other", "url": f"{url}/mcp", "grants": "default"}
        yield ws.web(ws.admin).post("/admin/tool-servers/new", data=typed).location


def consent(ws, page, decision="allow"):
    """The query that the browser comes back with."""
    asked = urlsplit(ws.web(ws.admin).post(f"{page}/sign-in").location)
    form = {"scopes": READS, "decision": decision}
    return query_of(ws.web(ws.viewer).post(f"{asked.path}?{asked.query}", data=form).location)


def come_back(ws, query, user=None):
    web = ws.web(user or ws.admin)
    return web.get("/admin/tool-servers/callback", query_string=query, follow_redirects=True)


def checked(ws, page):
    return words_of(ws.web(ws.admin).post(f"{page}/test", follow_redirects=True).text)


def test_an_admin_signs_in_and_the_token_is_renewed_once(ws, page, model, advance_clock):
    assert "An admin must sign in" in checked(ws, page)
    assert "Signed in." in come_back(ws, consent(ws, page)).text
    with ws.context():
        assert "mra_" not in db.session.scalars(select(ServerSignIn.tokens)).one()

    advance_clock(hours=2)
    with ThreadPoolExecutor(3) as pool:
        assert all("The server answered" in one for one in pool.map(checked, [ws] * 3, [page] * 3))
    model.will(Calls(WHO))
    chat = Chat(ws, ws.member)
    assert chat.confirm(*chat.say().calls).statuses == ["succeeded"]
    assert ws.viewer.id in model.requests[-1].results[0]

    advance_clock(days=31)
    assert "An admin must sign in" in checked(ws, page)
    assert "Sign in to other" in ws.web(ws.admin).get(page).text


@pytest.mark.one_database
def test_only_the_answer_to_this_admins_own_request_counts(ws, page):
    query = consent(ws, page)
    assert come_back(ws, query, ws.member).status_code == 403
    assert "not started here" in come_back(ws, query | {"state": query["state"] + "x"}).text
    assert (
        "another authorization server" in come_back(ws, query | {"iss": "https://a.example"}).text
    )
    assert "not started here" in come_back(ws, query).text
    assert "access_denied" in come_back(ws, consent(ws, page, "deny")).text
    with ws.context():
        assert not any(server.tools for server in catalog.servers().values())

    come_back(ws, consent(ws, page))
    ws.web(ws.admin).post(f"{page}/sign-out")
    assert "An admin must sign in" in checked(ws, page)
    assert ws.web(ws.admin).post(f"{page}/remove").status_code == 302
