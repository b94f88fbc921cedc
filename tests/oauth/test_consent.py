from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.registry import exposable_areas
from myapp.oauth.addresses import LOOPBACK_HOSTS, checked_redirect_uri, redirect_matches
from tests.support.deals import make_model
from tests.support.mcp import Mcp, expose
from tests.support.oauth import CALLBACK, READS, App, boxes, query_of, register

pytestmark = pytest.mark.one_database

WEB = "https://desk.example/callback"


def test_reads_start_ticked_and_only_what_is_held_and_exposed_is_offered(ws):
    app = App(ws, redirect_uri=WEB)
    page = app.ask(ws.member)
    assert boxes(page) == {
        **dict.fromkeys(READS, True),
        "data-models.record-write": False,
        "data-models.record-delete": False,
        "data-models:pii": False,
        "comments.write": False,
    }
    assert "Connect “Desk”?" in page.text
    assert "<strong>desk.example</strong>" in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert boxes(app.ask(ws.viewer)) == dict.fromkeys(READS, True)
    assert "users.manage" not in boxes(app.ask(ws.admin))
    expose(ws, "account")
    assert set(boxes(app.ask(ws.viewer))) == {*READS, "profile:read", "oauth:read"}


def test_the_default_ticks_allow_no_write_in_any_area(ws):
    with ws.context():
        areas = [area.name for area in exposable_areas()]
    expose(ws, *areas)
    app = App(ws)
    offered = boxes(app.ask(ws.admin))
    ticked = [scope for scope in offered if offered[scope]]
    tools = app.mcp(app.connect(ws.admin, ticked)).request("tools/list")["tools"]
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools)
    assert not any(scope.endswith(":pii") for scope in ticked)
    everything = app.mcp(app.connect(ws.admin, list(offered)))
    assert set(everything.tool_names()) >= set(Mcp(ws.with_token(ws.admin)).tool_names())


def test_what_the_app_asks_for_narrows_the_offer(ws):
    make_model(ws)
    app, one_model = App(ws), "data-models.deals-record-read"
    asked = app.ask(ws.member, scope=f"{one_model} data-models:pii users.manage offline_access")
    assert boxes(asked) == {one_model: True, "data-models:pii": False}
    assert boxes(app.ask(ws.member, scope="openid")) == boxes(app.ask(ws.member))
    ws.set_role("viewer", "tokens.manage-own", one_model)
    assert boxes(app.ask(ws.viewer, scope=" ".join(READS))) == {one_model: True}


def test_a_form_cannot_grant_what_was_not_offered(ws):
    app = App(ws)
    forged = [*READS, "data-models.record-write", "users.manage"]
    assert app.connect(ws.viewer, forged)["scope"].split() == READS
    assert "Tick at least one" in app.decide(ws.member, []).text


def test_a_grant_of_nothing_does_not_follow_the_roles(ws):
    app = App(ws)
    expose(ws, "data", exposed=False)
    tokens = app.connect(ws.admin, [])
    expose(ws, "data")
    assert app.mcp(tokens).call("monark_whoami")
    assert "monark_list_models" not in app.mcp(tokens).tool_names()


def test_consent_needs_a_signed_in_user_who_may_connect_apps(ws):
    app = App(ws)
    assert query_of(app.ask(None).location)["next"].startswith("/oauth/authorize?")
    assert app.ask(ws.outsider).status_code == 403
    browser = ws.web(ws.member)
    browser.csrf_token = None
    assert (
        browser.post(app.address(), data={"scopes": READS, "decision": "allow"}).status_code == 400
    )
    assert not ws.activity("app.connected")


def test_deny_tells_the_client(ws):
    answer = query_of(App(ws).decide(ws.member, decision="deny").location)
    assert (answer["error"], answer["state"]) == ("access_denied", "a b&c")
    assert answer["iss"] == "http://localhost"
    assert not ws.activity("app.connected")


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": ["http://localhost/mcp", "http://localhost/api/v1"]}, "invalid_target"),
    ],
)
def test_a_bad_request_goes_back_to_the_client_with_its_error(ws, changes, error):
    app = App(ws)
    for response in (app.ask(ws.member, **changes), app.decide(ws.member, **changes)):
        answer = query_of(response.location)
        assert (answer["error"], answer["state"]) == (error, "a b&c")
        assert answer["iss"] == "http://localhost"
        assert "code" not in answer


def test_an_error_never_bounces_a_user_to_a_site_that_nobody_has_allowed(ws):
    app = App(ws, redirect_uri=WEB)
    page = app.ask(ws.member, response_type="token")
    assert (page.status_code, page.location) == (400, None)
    assert "unsupported_response_type" in page.text
    app.connect(ws.member)
    assert app.ask(ws.member, response_type="token").location.startswith(WEB)


@pytest.mark.parametrize(
    ("registered", "requested", "accepted"),
    [
        (CALLBACK, "http://localhost:57470/callback", True),
        ("http://127.0.0.1:3000/cb", "http://127.0.0.1:57470/cb", True),
        ("http://[::1]/cb", "http://[::1]:57470/cb", True),
        ("cursor://anysphere.cursor-mcp/oauth/callback",) * 2 + (True,),
        ("com.example.app:/callback",) * 2 + (True,),
        (f"{WEB}?tenant=1",) * 2 + (True,),
        (CALLBACK, "http://localhost:57470/other", False),
        (CALLBACK, "http://localhost.desk.example/callback", False),
        (CALLBACK, "http://localhost:80@desk.example/callback", False),
        (CALLBACK, "http://desk.example\\@localhost/callback", False),
        (WEB, "https://desk.example:8443/callback", False),
        (WEB, f"{WEB}/more", False),
    ],
)
def test_redirects_match_exactly_but_for_a_loopback_port(ws, registered, requested, accepted):
    app = App(ws, register(ws, redirect_uris=[registered]).json["client_id"], requested)
    response = app.decide(ws.member)
    if accepted:
        assert response.location.startswith(requested)
        assert app.works(app.exchange(query_of(response.location)["code"]).json)
    else:
        assert (response.status_code, response.location) == (400, None)


def test_the_only_redirect_uri_need_not_be_repeated(ws):
    app = App(ws, register(ws).json["client_id"], redirect_uri=None)
    assert app.works(app.connect(ws.member))


def test_an_unknown_client_is_explained(ws):
    page = App(ws, "app_forgotten").ask(ws.member)
    assert (page.status_code, page.location) == (400, None)
    assert "not registered here" in page.text


def test_a_name_stays_plain_text(ws):
    client_id = register(ws, client_name="<b>Desk</b>\n\u202e" + "x" * 200).json["client_id"]
    page = App(ws, client_id).ask(ws.member).text
    assert "&lt;b&gt;Desk&lt;/b&gt; xxx" in page
    assert "<b>" not in page
    assert "x" * 81 not in page


PIECES = [
    "http://",
    "https://",
    "localhost",
    "127.0.0.1",
    "desk.example",
    ":80",
    "/callback",
    "app:",
]
addresses = st.lists(st.sampled_from([*PIECES, *"@\\#?[]%. \t:/"]), max_size=7).map("".join)


@given(addresses.map("http://localhost".__add__) | addresses)
def test_nothing_but_loopback_ever_matches_a_loopback_uri(requested):
    if redirect_matches(CALLBACK, requested):
        assert requested.removeprefix("http://localhost").lstrip(":80") in (
            "/callback",
            "/callback?",
        )


@given(addresses)
def test_plain_http_is_accepted_only_on_loopback(uri):
    try:
        parts = urlsplit(checked_redirect_uri(uri))
    except ValueError:
        return
    assert parts.scheme != "http" or parts.hostname in LOOPBACK_HOSTS
    assert not set(uri) & set("\\# \t")
