"""Connected apps, the admin's pages, and the account tools."""

import re

import pytest

from tests.support.mcp import Mcp, expose
from tests.support.oauth import CALLBACK, App, register


def revoke_path(page):
    return re.search(r'action="(/account/apps/[^"]+/revoke)"', page.text)[1]


def test_a_user_sees_and_revokes_only_their_own_apps(ws):
    app, browser = App(ws), ws.web(ws.member)
    assert "No apps are connected" in browser.get("/account/apps").text
    tokens = app.connect(ws.member)
    assert "Never used" in browser.get("/account/apps").text
    assert app.works(tokens)
    page = browser.get("/account/apps")
    assert "Last used" in page.text
    assert "Read records in all models" in page.text

    assert "Desk" not in ws.web(ws.teammate).get("/account/apps").text
    assert ws.web(ws.teammate).post(revoke_path(page)).status_code == 404
    assert app.works(tokens)
    assert browser.post(revoke_path(page)).status_code == 302
    assert not app.works(tokens)
    log = ws.web(ws.admin).get("/admin/activity?kind=permissions").text
    assert log.count("Desk for Member") == 2


def test_an_admin_adds_changes_and_deletes_an_application(ws):
    admin = ws.web(ws.admin)
    form = {
        "name": "Ledger",
        "redirect_uris": f"{CALLBACK}\r\nhttp://desk.example",
        "confidential": "y",
    }
    refused = admin.post("/admin/oauth/new", data=form)
    assert refused.status_code == 400
    assert "must use https" in refused.text
    assert 'value="Ledger"' in refused.text

    page = admin.post(
        "/admin/oauth/new", data=form | {"redirect_uris": CALLBACK}, follow_redirects=True
    ).text
    client_id, secret = re.findall(r'data-copy="([^"]+)"', page)
    app, path = App(ws, client_id), f"/admin/oauth/{client_id}"
    assert secret not in admin.get(path).text
    assert "Added by an admin" in app.ask(ws.member).text
    tokens = app.exchange(app.code(ws.member), client_secret=secret).json

    admin.post(path, data={"name": "Books", "redirect_uris": CALLBACK})
    assert "Books" in ws.web(ws.member).get("/account/apps").text
    new_secret = re.findall(
        r'data-copy="([^"]+)"', admin.post(f"{path}/secret", follow_redirects=True).text
    )[1]
    assert app.refresh(tokens, client_secret=secret).status_code == 401
    assert app.works(app.refresh(tokens, client_secret=new_secret).json)
    assert "1 connection<" in admin.get("/admin/oauth").text

    admin.post(f"{path}/delete")
    assert not app.works(tokens)
    assert admin.get(path).status_code == 404
    log = admin.get("/admin/activity").text
    assert "Books" in log
    assert secret not in log


def test_blocking_ends_every_connection_and_stops_new_ones(ws):
    app, admin = App(ws), ws.web(ws.admin)
    assert "Desk" not in admin.get("/admin/oauth").text
    tokens, path = app.connect(ws.member), f"/admin/oauth/{app.client_id}"
    assert app.works(tokens)
    assert admin.post(path, data={"name": "X", "redirect_uris": CALLBACK}).status_code == 409

    admin.post(f"{path}/block", data={"blocked": "yes"})
    assert not app.works(tokens)
    assert app.decide(ws.member).status_code == 403

    admin.post(f"{path}/block", data={"blocked": "no"})
    assert app.refresh(tokens).status_code == 400
    tokens = app.connect(ws.member)
    admin.post(revoke_path(admin.get(path)))
    assert not app.works(tokens)


@pytest.mark.one_database
def test_an_admin_can_close_the_door_to_new_apps(ws):
    known, waiting, admin = App(ws), App(ws), ws.web(ws.admin)
    tokens = known.connect(ws.member)
    admin.post("/admin/oauth")
    assert register(ws).status_code == 403
    assert waiting.ask(ws.member).status_code == 403
    assert "registration_endpoint" not in admin.get("/.well-known/oauth-authorization-server").json
    assert known.works(known.refresh(tokens).json)
    admin.post("/admin/oauth", data={"open": "on"})
    assert waiting.ask(ws.member).status_code == 200


@pytest.mark.one_database
def test_administration_is_for_admins_in_a_browser(ws):
    path = f"/admin/oauth/{App(ws).client_id}"
    member = ws.web(ws.member)
    for target in ("/admin/oauth", "/admin/oauth/new", "/admin/mcp", path):
        assert member.get(target).status_code == member.post(target).status_code == 403
        assert ws.with_token(ws.admin).get(target).status_code == 302
    for action in ("secret", "block", "delete"):
        assert member.post(f"{path}/{action}").status_code == 403


def test_the_account_tools_tell_only_of_their_caller(ws):
    member = Mcp(ws.with_token(ws.member))
    assert "get-my-profile" not in member.tool_names()
    expose(ws, "account")
    app = App(ws)
    app.connect(ws.member, ["profile:read"])
    app.connect(ws.teammate)

    profile = member.call("get-my-profile")
    assert (profile["email"], profile["roles"]) == (ws.member.email, ["member"])
    page = member.call("my-oauth-applications")
    assert [(each["name"], each["scopes"]) for each in page["items"]] == [
        ("Desk", ["profile:read"])
    ]
    assert page["total"] == 1
    assert "my-oauth-applications" not in Mcp(ws.with_token(ws.member, "profile:read")).tool_names()
