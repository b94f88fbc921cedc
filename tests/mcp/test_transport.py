"""Credentials, origins and malformed messages at the endpoint."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.conformance_plugin import fixtures
from tests.support.mcp import ERAS, HANDSHAKE, MODERN, Mcp, message

pytestmark = pytest.mark.one_database

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def failure(response):
    assert response.json["jsonrpc"] == "2.0"
    return response.status_code, response.json["error"]["code"]


@pytest.fixture
def member(ws):
    return ws.with_token(ws.member)


@pytest.fixture
def cookie(ws):
    browser = ws.web(ws.member)
    browser.csrf_token = None
    return browser


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_a_visitor_is_challenged(ws, method):
    response = ws.app.test_client().open("/mcp", method=method)
    assert response.status_code == 401
    assert "error=" not in response.headers["WWW-Authenticate"]


@pytest.mark.parametrize(
    "header", ["Bearer mrk_wrong", "Bearer mra_wrong", "Bearer", "Basic eDp5", ""]
)
def test_a_bad_token_is_401_even_beside_a_good_cookie(cookie, header):
    ours = {"Origin": "http://localhost"}
    assert cookie.post("/mcp", json=LIST, headers=ours).status_code == 200
    refused = cookie.post("/mcp", json=LIST, headers=ours | {"Authorization": header})
    assert refused.status_code == 401
    assert 'error="invalid_token"' in refused.headers["WWW-Authenticate"]


@pytest.mark.parametrize(
    "origin", ["https://other.example", "http://localhost:81", "null", "http://["]
)
def test_a_foreign_origin_is_403_with_any_credential(member, cookie, origin):
    for client in (member, cookie):
        assert failure(client.post("/mcp", json=LIST, headers={"Origin": origin})) == (403, -32600)


def test_a_cookie_needs_proof_that_our_own_page_sent_it(ws, cookie):
    assert cookie.post("/mcp", json=LIST).status_code == 401
    assert ws.web(ws.member).post("/mcp", json=LIST).status_code == 200


def test_a_rebound_host_name_is_not_our_origin(member):
    rebound = {"Host": "other.example", "Origin": "http://other.example"}
    assert member.post("/mcp", json=LIST, headers=rebound).status_code == 400


def test_a_trailing_slash_is_the_same_endpoint(member):
    assert member.post("/mcp/", json=LIST).json == member.post("/mcp", json=LIST).json
    assert member.post("/mcp/", json=LIST).status_code == 200


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [(each, each) for each in ("2024-11-05", "2025-03-26", "2025-06-18")]
    + [("2099-01-01", HANDSHAKE)],
)
def test_the_handshake_agrees_on_a_version_and_opens_no_session(member, asked, agreed):
    params = {
        "protocolVersion": asked,
        "capabilities": {},
        "clientInfo": {"name": "a", "version": "1"},
    }
    response = member.post("/mcp", json=LIST | {"method": "initialize", "params": params})
    assert response.json["result"]["protocolVersion"] == agreed
    assert "Mcp-Session-Id" not in response.headers
    done = member.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (done.status_code, done.data) == (202, b"")


def test_the_host_can_replace_the_instructions(ws, member, monkeypatch):
    standing = Mcp(member).request("server/discover")["instructions"]
    for phrase in ("signed-in user", "*:pii", "admin pages", "major units"):
        assert phrase in standing
    monkeypatch.setattr(ws.settings, "mcp_instructions", "Be brief.")
    assert Mcp(member).request("server/discover")["instructions"] == "Be brief."


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", (400, -32700)),
        (b"{", (400, -32700)),
        (b'"\xff"', (400, -32700)),
        (b"[" * 33 + b"]" * 33, (400, -32700)),
        (b"[" * 100_000, (400, -32700)),
        (b" " * (4 * 2**20 + 1), (413, -32600)),
        (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', (400, -32600)),
        (b'{"jsonrpc":"1.0","id":1,"method":"ping"}', (400, -32600)),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', (400, -32600)),
        (b'{"jsonrpc":"2.0","id":true,"method":"ping"}', (400, -32600)),
        (b'{"jsonrpc":"2.0","id":1.0,"method":"ping"}', (400, -32600)),
        (b'{"jsonrpc":"2.0","id":1,"result":{}}', (400, -32600)),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":[1]}', (400, -32600)),
        (b'{"jsonrpc":"2.0","id":1,"method":"tools/call"}', (200, -32602)),
        (b'{"jsonrpc":"2.0","id":1,"method":"nothing"}', (200, -32601)),
    ],
    ids=lambda value: repr(value[:48]),
)
def test_a_malformed_message_gets_its_json_rpc_error(member, body, expected):
    assert failure(member.post("/mcp", data=body, content_type="application/json")) == expected


def test_text_that_cannot_be_stored_is_refused_by_name_under_the_requests_id(member):
    params = {"name": "monark_list_models", "arguments": {"search": "a\0b"}}
    answer = Mcp(member).post("tools/call", params).json
    assert answer["id"] == 1
    assert "search: Text may not hold NUL" in str(answer)


def test_only_json_posts_are_taken(member):
    assert failure(member.post("/mcp", data={"a": "b"})) == (415, -32600)
    for response in (member.get("/mcp"), member.delete("/mcp")):
        assert (response.status_code, response.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "changes",
    [
        {"MCP-Protocol-Version": None},
        {"MCP-Protocol-Version": HANDSHAKE},
        {"Mcp-Method": None},
        {"Mcp-Method": "tools/list"},
        {"Mcp-Name": None},
        {"Mcp-Name": "monark_list_models"},
    ],
    ids=str,
)
def test_headers_must_agree_with_a_2026_body(member, changes):
    body, headers = message("tools/call", {"name": "monark_whoami"})
    sent = {name: value for name, value in (headers | changes).items() if value}
    assert failure(member.post("/mcp", json=body, headers=sent)) == (400, -32020)


def test_versions_and_methods_that_we_lack(member):
    unknown = member.post("/mcp", json=LIST, headers={"MCP-Protocol-Version": "2099-01-01"})
    assert failure(unknown) == (400, -32022)
    assert MODERN in unknown.json["error"]["data"]["supported"]
    no_envelope = member.post("/mcp", json=LIST, headers={"MCP-Protocol-Version": MODERN})
    assert failure(no_envelope) == (400, -32602)
    assert failure(Mcp(member).post("subscriptions/nothing")) == (404, -32601)


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
    | st.sampled_from(["monark_whoami", "summarize_model", "monark://records/%00"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)
METHODS = ["initialize", "tools/call", "resources/list", "resources/read", "prompts/get"]
KEYS = ["name", "arguments", "uri", "cursor", "_meta"]


@given(
    version=st.sampled_from(ERAS),
    method=st.sampled_from(METHODS),
    request_id=st.integers() | st.text(max_size=3),
    params=st.dictionaries(st.sampled_from(KEYS), json_values),
)
def test_any_params_get_an_answer_that_is_not_an_internal_error(
    member, version, method, request_id, params
):
    body, headers = message(method, version=version)
    body |= {"id": request_id, "params": body["params"] | params}
    named = str(params.get("name") or params.get("uri"))
    headers["Mcp-Name"] = named if named.isprintable() and named.isascii() else ""
    response = member.post("/mcp", json=body, headers=headers)
    assert response.status_code in (200, 400, 404)
    assert response.json.get("error", {}).get("code") != -32603


def test_an_argument_that_a_header_mirrors_must_agree_with_it(new_workspace):
    ws = new_workspace(plugins=[fixtures])
    client = Mcp(ws.with_token(ws.member))
    params = {"name": "test_custom_headers", "arguments": {"region": "west"}}
    assert client.post("tools/call", params, **{"Mcp-Param-Region": " west "}).status_code == 200
    assert failure(client.post("tools/call", params, **{"Mcp-Param-Region": "east"})) == (
        400,
        -32020,
    )
    assert failure(client.post("tools/call", params)) == (400, -32020)
