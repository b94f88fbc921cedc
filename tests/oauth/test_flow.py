"""From consent to tokens, and every way that they end."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from myapp.accounts.operations.users import deactivate_user
from myapp.core.db import db
from myapp.oauth.models import Token
from tests.support.deals import add_record, make_model
from tests.support.mcp import Refused
from tests.support.oauth import READS, App, query_of, register


@pytest.fixture
def app(ws):
    return App(ws)


def error_of(response):
    assert response.mimetype == "application/json"
    return response.status_code, response.json["error"]


def test_a_grant_acts_as_its_user_within_the_ticked_scopes(ws, app):
    make_model(ws)
    deal = add_record(ws, name="Roof", email="ann@example.com")
    app.choice = {"mode": "direct"}
    answer = query_of(app.decide(ws.member, [*READS, "data-models.record-write"]).location)
    assert (answer["state"], answer["iss"]) == ("a b&c", "http://localhost")

    response = app.exchange(answer["code"])
    tokens = response.json
    assert response.headers["Cache-Control"] == "no-store"
    assert tokens["scope"].split() == [*READS, "data-models.record-write"]
    assert (tokens["token_type"], tokens["expires_in"]) == ("Bearer", 3600)

    agent = app.mcp(tokens)
    changed = agent.call("monark_update_record", {"id": deal["id"], "data": {"stage": "won"}})
    assert "email" not in changed["data"]
    with pytest.raises(Refused, match="record-delete"):
        agent.call("monark_delete_record", {"id": deal["id"]})
    [row] = ws.activity("record.updated")
    assert (row.user_id, row.channel, row.client) == (ws.member.id, "mcp", "Desk")

    ws.set_role("member", *READS)
    assert "monark_update_record" not in agent.tool_names()


def test_no_code_or_token_is_stored_or_logged(ws, app):
    code = app.code(ws.member)
    tokens = app.exchange(code).json
    with ws.context():
        stored = str(db.session.execute(select(Token.__table__)).all())
    stored += str([(row.before, row.after) for row in ws.activity()])
    for secret in (code, tokens["access_token"], tokens["refresh_token"]):
        assert secret[4:] not in stored


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"code_verifier": "x" * 43}, (400, "invalid_grant")),
        ({"code_verifier": None}, (400, "invalid_request")),
        ({"code_verifier": "é" * 43}, (400, "invalid_request")),
        ({"redirect_uri": "http://localhost/other"}, (400, "invalid_grant")),
        ({"resource": "https://other.example/mcp"}, (400, "invalid_target")),
        ({"client_id": "app_unknown"}, (400, "invalid_client")),
        ({"client_id": "a\0b"}, (400, "invalid_request")),
        ({"client_id": None, "auth": ("a%00b", "c")}, (400, "invalid_request")),
        ({"client_id": None}, (401, "invalid_client")),
        ({"grant_type": "password"}, (400, "unsupported_grant_type")),
        ({"grant_type": 'é"'}, (400, "unsupported_grant_type")),
        ({"padding": "x" * 20_000}, (413, "invalid_request")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_exchange_gets_its_error_and_spoils_nothing(ws, app, changes, expected):
    code = app.code(ws.member)
    assert error_of(app.exchange(code, **changes)) == expected
    assert app.works(app.exchange(code).json)


def test_a_code_is_only_for_its_client_and_for_five_minutes(ws, app, advance_clock):
    code = app.code(ws.member)
    assert error_of(app.exchange(code, client_id=App(ws).client_id)) == (400, "invalid_grant")
    advance_clock(minutes=6)
    assert error_of(app.exchange(code)) == (400, "invalid_grant")


def test_a_reused_code_ends_the_grant_but_only_with_the_verifier(ws, app):
    code = app.code(ws.member)
    tokens = app.exchange(code).json
    assert error_of(app.exchange(code, code_verifier="x" * 43)) == (400, "invalid_grant")
    assert app.works(tokens)
    assert error_of(app.exchange(code)) == (400, "invalid_grant")
    assert not app.works(tokens)
    assert error_of(app.refresh(tokens)) == (400, "invalid_grant")


def test_a_code_sent_several_times_at_once_buys_tokens_once(ws, app):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(app.exchange, [app.code(ws.member)] * 4))
    assert sorted(answer.status_code for answer in answers) == [200, 400, 400, 400]


def test_one_kind_of_token_is_never_taken_for_another(ws, app):
    code = app.code(ws.member)
    assert not app.works({"access_token": code})
    tokens = app.exchange(code).json
    assert not app.works({"access_token": tokens["refresh_token"]})
    assert error_of(app.refresh({"refresh_token": tokens["access_token"]})) == (
        400,
        "invalid_grant",
    )
    assert error_of(app.exchange(tokens["refresh_token"])) == (400, "invalid_grant")


def test_a_token_works_only_at_its_audience(ws, app):
    tokens = app.connect(ws.member)
    agent = app.mcp(tokens)
    elsewhere = agent.post("tools/list", Host="127.0.0.1")
    assert elsewhere.status_code == 401
    assert 'error="invalid_token"' in elsewhere.headers["WWW-Authenticate"]
    assert agent.client.get("/api/v1/me").status_code == 401
    assert app.works(tokens)


@pytest.mark.one_database
@pytest.mark.parametrize("resource", [None, "HTTP://LocalHost:80/mcp/"])
def test_the_resource_may_be_left_out_or_spelt_otherwise(ws, resource):
    app = App(ws, resource=resource)
    assert app.works(app.connect(ws.member))


def test_tokens_expire_and_a_refresh_rotates_them(ws, app, advance_clock):
    first = app.connect(ws.member)
    assert app.works(first)
    advance_clock(minutes=61)
    assert not app.works(first)
    second = app.refresh(first).json
    assert second["refresh_token"] != first["refresh_token"]
    assert app.works(second)
    advance_clock(days=31)
    assert error_of(app.refresh(second)) == (400, "invalid_grant")


def test_two_windows_refresh_at_once_and_later_reuse_ends_the_grant(ws, app, advance_clock):
    first = app.connect(ws.member)
    with ThreadPoolExecutor(2) as pool:
        windows = [answer.json for answer in pool.map(app.refresh, [first, first])]
    advance_clock(minutes=29)
    windows.append(app.refresh(first).json)
    advance_clock(minutes=2)
    windows = [app.refresh(tokens).json for tokens in windows]
    assert all(map(app.works, windows))

    assert error_of(app.refresh(first)) == (400, "invalid_grant")
    assert not any(map(app.works, windows))
    [row] = ws.activity("app.disconnected")
    assert (row.user_id, row.client) == (ws.member.id, "Desk")
    assert row.after == {"reason": "A refresh token was used twice"}


def test_a_refresh_can_narrow_but_never_widen_or_change_hands(ws, app):
    tokens = app.connect(ws.member)
    assert error_of(app.refresh(tokens, scope="data-models:pii")) == (400, "invalid_scope")
    assert error_of(app.refresh(tokens, client_id=App(ws).client_id)) == (400, "invalid_grant")
    assert error_of(app.refresh(tokens, resource="https://other.example")) == (
        400,
        "invalid_target",
    )
    narrow = app.refresh(tokens, scope=READS[0]).json
    assert "monark_get_record" not in app.mcp(narrow).tool_names()
    assert "monark_get_record" in app.mcp(app.refresh(narrow).json).tool_names()


@pytest.mark.one_database
def test_a_client_that_refreshes_in_a_loop_is_slowed_down(ws, app, monkeypatch):
    monkeypatch.setattr("myapp.oauth.server.REFRESHES_A_MINUTE", 1)
    tokens = app.refresh(app.connect(ws.member)).json
    refused = app.refresh(tokens)
    assert error_of(refused) == (429, "temporarily_unavailable")
    assert int(refused.headers["Retry-After"]) >= 1
    assert app.works(tokens)


def test_a_client_revokes_its_own_tokens_only(ws, app):
    tokens = app.connect(ws.member)
    assert App(ws).post("/oauth/revoke", token=tokens["refresh_token"]).status_code == 400
    assert app.post("/oauth/revoke", token="unknown").status_code == 200
    assert app.works(tokens)

    assert app.post("/oauth/revoke", token=tokens["access_token"]).status_code == 200
    assert not app.works(tokens)
    tokens = app.refresh(tokens).json
    assert app.works(tokens)

    app.post("/oauth/revoke", token=tokens["refresh_token"], token_type_hint="access_token")
    assert not app.works(tokens)
    assert error_of(app.refresh(tokens)) == (400, "invalid_grant")


def test_deactivation_deletes_the_users_grants(ws, app):
    theirs, others = app.connect(ws.member), app.connect(ws.teammate)
    with ws.acting_as(ws.admin) as actor:
        deactivate_user(actor, ws.member.id)
    assert [row.user_id for row in ws.activity("app.disconnected")] == [ws.admin.id]
    assert not app.works(theirs)
    assert error_of(app.refresh(theirs)) == (400, "invalid_grant")
    assert app.works(others)


@pytest.mark.one_database
def test_a_confidential_client_needs_its_secret_and_pkce(ws):
    registered = register(ws, token_endpoint_auth_method=None).json
    app, secret = App(ws, registered["client_id"]), registered["client_secret"]
    without_pkce = app.ask(ws.member, code_challenge=None, code_challenge_method=None)
    assert query_of(without_pkce.location)["error"] == "invalid_request"
    code = app.code(ws.member)
    assert error_of(app.exchange(code)) == (401, "invalid_client")
    assert error_of(app.exchange(code, client_secret="wrong")) == (401, "invalid_client")
    tokens = app.exchange(code, client_id=None, auth=(app.client_id, secret)).json
    assert app.works(app.refresh(tokens, client_secret=secret).json)


def test_a_call_takes_one_query_while_others_register_and_refresh(ws, app):
    tokens = app.connect(ws.member)
    agent = app.mcp(tokens)
    agent.call("monark_whoami")
    register(ws)
    app.refresh(tokens)
    with ws.queries() as queries:
        agent.call("monark_whoami")
    assert len(queries) == 1
