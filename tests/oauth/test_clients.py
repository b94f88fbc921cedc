"""Discovery, registration, client documents and pruning."""

import json
from types import SimpleNamespace

import pytest
from sqlalchemy import select
from werkzeug import Request, Response

from myapp.core.db import db
from myapp.core.net import outbound
from myapp.oauth import clients, tasks
from myapp.oauth.models import Application, Grant, Token
from tests.support.deals import make_model
from tests.support.oauth import CALLBACK, READS, App, register, serving_tls

one_database = pytest.mark.one_database


@one_database
def test_the_challenge_leads_to_both_documents(ws):
    make_model(ws)
    visitor = ws.app.test_client()
    challenge = visitor.post("/mcp", json={}).headers["WWW-Authenticate"]
    address = "http://localhost/.well-known/oauth-protected-resource/mcp"
    assert challenge == f'Bearer resource_metadata="{address}"'

    resource = visitor.get(address).json
    assert resource == visitor.get("/.well-known/oauth-protected-resource").json
    assert resource["resource"] == "http://localhost/mcp"
    assert set(READS) <= set(resource["scopes_supported"])
    assert "deals" not in str(resource)

    response = visitor.get("/.well-known/oauth-authorization-server")
    assert [response.json["issuer"]] == resource["authorization_servers"]
    assert response.json["code_challenge_methods_supported"] == ["S256"]
    assert response.headers["Access-Control-Allow-Origin"] == "*"
    assert "Access-Control-Allow-Origin" not in ws.web(ws.member).get("/account/apps").headers


@one_database
@pytest.mark.parametrize(
    "path",
    [
        "other",
        "openid-configuration",
        "oauth-protected-resource/api",
        "oauth-authorization-server/x",
    ],
)
def test_an_unknown_well_known_path_is_a_json_404(ws, path):
    response = ws.app.test_client().get(f"/.well-known/{path}")
    assert (response.status_code, response.mimetype) == (404, "application/json")


@one_database
def test_behind_a_prefix_every_address_is_the_public_one(new_workspace):
    base = "https://work.example/monark"
    ws = new_workspace(base_url=base, mcp_route="/agents/v1")
    make_model(ws)
    visitor, address = ws.app.test_client(), "/.well-known/oauth-protected-resource"
    for path in ("/agents/v1", "/monark/agents/v1"):
        challenge = visitor.post(path, json={}).headers["WWW-Authenticate"]
        assert f'"{base}{address}/agents/v1"' in challenge
    assert visitor.post("/mcp", json={}).status_code == 404
    for path in (f"/monark{address}/agents/v1", f"{address}/monark/agents/v1", address):
        assert visitor.get(path).json["resource"] == f"{base}/agents/v1"
    for path in (
        "/.well-known/oauth-authorization-server/monark",
        "/monark/.well-known/openid-configuration",
    ):
        server = visitor.get(path).json
        assert server["issuer"] == base
        assert all(
            value.startswith(f"{base}/oauth/")
            for key, value in server.items()
            if key.endswith("_endpoint")
        )

    app = App(ws, resource=f"{base}/agents/v1")
    [model] = app.mcp(app.connect(ws.member)).call("monark_list_models")["items"]
    assert model["url"].startswith(f"{base}/data/")


@one_database
def test_plain_http_off_loopback_says_what_to_do(new_workspace):
    ws = new_workspace(base_url="http://work.example")
    app = App(ws, resource=None)
    assert "needs an https address" in app.ask(ws.member).text
    assert app.exchange("code").json["error"] == "insecure_transport"
    assert "needs https" in ws.web(ws.member).get("/account/connect").text


@one_database
@pytest.mark.parametrize(
    "uri",
    [
        "javascript:alert(1)",
        "JavaScript://x/%0Aalert(1)",
        "data:text/html,hello",
        "file:///tmp/x",
        "x-safari-https://desk.example",
        "http://desk.example/callback",
        "https://desk.example/#part",
        "https://user@desk.example/",
        "https://desk.example:port/",
        "https://[desk/",
        "https:callback",
        "/callback",
        5,
    ],
)
def test_an_unsafe_redirect_uri_cannot_be_registered(ws, uri):
    response = register(ws, redirect_uris=[CALLBACK, uri])
    assert (response.status_code, response.json["error"]) == (400, "invalid_redirect_uri")


@one_database
def test_registration_takes_real_metadata_and_explains_the_rest(ws):
    extras = {"logo_uri": None, "application_type": "native", "scope": "x", "client_id": "mine"}
    response = register(ws, grant_types=["authorization_code", "device_code"], **extras)
    assert response.status_code == 201
    assert response.json["grant_types"] == ["authorization_code", "refresh_token"]
    assert response.json["client_id"] != "mine"
    assert "client_secret" not in response.json
    for bad in ({"grant_types": ["implicit"]}, {"token_endpoint_auth_method": "private_key_jwt"}):
        assert register(ws, **bad).json["error"] == "invalid_client_metadata"
    for body in ("{", "[]"):
        broken = ws.app.test_client().post("/oauth/register", data=body)
        assert (broken.status_code, broken.json["error"]) == (400, "invalid_client_metadata")


@one_database
def test_registration_is_rate_limited(ws, monkeypatch):
    monkeypatch.setattr(clients, "REGISTRATIONS_A_MINUTE", 2)
    *allowed, refused = (register(ws) for _ in range(3))
    assert [response.status_code for response in allowed] == [201, 201]
    assert refused.status_code == 429
    assert int(refused.headers["Retry-After"]) >= 1


def prune(ws):
    with ws.context():
        tasks.prune()
        return set(db.session.scalars(select(Application.client_id)))


def test_what_is_unused_is_pruned(ws, advance_clock):
    unused, used = App(ws), App(ws)
    tokens = used.connect(ws.member)
    assert prune(ws) == {unused.client_id, used.client_id}
    advance_clock(days=2)
    assert prune(ws) == {used.client_id}
    assert used.works(used.refresh(tokens).json)
    advance_clock(days=31)
    assert prune(ws) == {used.client_id}
    with ws.context():
        assert db.session.scalar(select(Grant)) is db.session.scalar(select(Token)) is None
    advance_clock(days=180)
    assert prune(ws) == set()


def test_only_the_newest_unused_registrations_are_kept(ws, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_NEVER_CONNECTED", 1)
    used, _older, newest = App(ws), App(ws), App(ws)
    used.connect(ws.member)
    assert prune(ws) == {used.client_id, newest.client_id}


@pytest.fixture
def site(ws, tmp_path, monkeypatch):
    """Serves `site.document` at `site.url`."""
    site = SimpleNamespace(hits=0, status=200, headers={})

    @Request.application
    def serve(request):
        site.hits += 1
        body = site.document if isinstance(site.document, str) else json.dumps(site.document)
        return Response(body, site.status, site.headers, mimetype="application/json")

    with serving_tls(serve, tmp_path) as (origin, trust):
        monkeypatch.setattr(outbound, "_tls", lambda: trust)
        monkeypatch.setattr(ws.settings, "outbound_allow", origin.removeprefix("https://"))
        site.url = f"{origin}/client.json"
        site.document = {"client_id": site.url, "client_name": "Notes", "redirect_uris": [CALLBACK]}
        yield site


def test_a_client_connects_by_its_document_alone(ws, site, advance_clock):
    site.headers = {"Cache-Control": "max-age=600"}
    app = App(ws, site.url, "http://localhost:57470/callback")
    app.ask(None)
    app.exchange("code")
    assert site.hits == 0

    page = app.ask(ws.member).text
    assert "Connect “Notes”?" in page
    assert "Described by <strong>127.0.0.1" in page
    assert app.works(app.refresh(app.connect(ws.member)).json)
    assert app.ask(ws.member, redirect_uri="https://desk.example/cb").status_code == 400
    assert site.hits == 1

    advance_clock(minutes=11)
    site.document["redirect_uris"] = ["https://desk.example/cb"]
    assert app.ask(ws.member).status_code == 400


@one_database
@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"client_id": "https://desk.example/client.json"}, "not its own address"),
        ({"client_name": None}, "Client name"),
        ({"redirect_uris": ["javascript:alert(1)"]}, "must use https"),
        ({"token_endpoint_auth_method": "client_secret_basic"}, "not supported"),
        ({"padding": "x" * 20_000}, "larger than 16 kB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_document_is_refused_with_the_cause(ws, site, change, problem):
    site.document |= change
    page = App(ws, site.url).ask(ws.member)
    assert page.status_code == 400
    assert problem in page.text


@one_database
def test_a_stored_document_serves_while_its_site_turns_us_away(ws, site, advance_clock):
    app, site.status = App(ws, site.url), 403
    assert "an admin can stop offering" in app.ask(ws.member).text
    site.status = 200
    app.connect(ws.member)
    advance_clock(days=2)
    for site.status, status in ((403, 200), (503, 200), (404, 400)):
        assert app.ask(ws.member).status_code == status
    site.status = 403
    assert app.works(app.connect(ws.member))
    advance_clock(days=29)
    assert app.ask(ws.member).status_code == 400


@one_database
def test_an_admin_can_stop_offering_documents(ws):
    def is_offered():
        metadata = ws.app.test_client().get("/.well-known/oauth-authorization-server").json
        return metadata["client_id_metadata_document_supported"]

    assert ws.web(ws.member).post("/admin/oauth/documents").status_code == 403
    assert is_offered()
    ws.web(ws.admin).post("/admin/oauth/documents")
    assert not is_offered()
    ws.web(ws.admin).post("/admin/oauth/documents", data={"documents": "on"})
    assert is_offered()


@one_database
def test_a_document_may_prefer_a_key_if_it_also_allows_none(ws, site):
    app = App(ws, site.url)
    site.document["token_endpoint_auth_method"] = "private_key_jwt"
    assert app.ask(ws.member).status_code == 400
    site.document["token_endpoint_auth_methods_supported"] = ["none", "private_key_jwt"]
    assert app.works(app.connect(ws.member))


@one_database
def test_a_document_must_be_json_at_that_very_https_address(ws, site):
    app = App(ws, site.url)
    assert App(ws, site.url.replace("https:", "http:")).ask(ws.member).status_code == 400
    assert site.hits == 0
    site.document = "<html>"
    assert "not valid JSON" in app.ask(ws.member).text
    site.status, site.headers = 302, {"Location": site.url}
    assert "status 302" in app.ask(ws.member).text
    assert site.hits == 2


@one_database
def test_a_private_address_is_not_fetched_unless_allowed(ws, site, monkeypatch):
    monkeypatch.setattr(ws.settings, "outbound_allow", "")
    assert "private address" in App(ws, site.url).ask(ws.member).text
    assert site.hits == 0
