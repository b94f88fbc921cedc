"""A client that can open links is asked to open the page of the change that waits."""

import pytest
from mcp_types import ElicitResult

from tests.support.approval import Agent, waits
from tests.support.deals import make_model, titles
from tests.support.mcp import HANDSHAKE, MODERN, Mcp, message, with_official_client

pytestmark = pytest.mark.one_database

ROOF = {"key": "deals", "data": {"name": "Roof"}}


@pytest.mark.parametrize(
    ("version", "user", "status"),
    [
        (MODERN, "approves", "applied"),
        (MODERN, "takes their time", "pending_approval"),
        (MODERN, "declines", "pending_approval"),
        (HANDSHAKE, "takes their time", "pending_approval"),
        (HANDSHAKE, "declines", "pending_approval"),
    ],
)
def test_the_official_client_opens_the_page(ws, live, version, user, status):
    make_model(ws)
    agent, opened = Agent(ws), []

    async def open_link(_context, params):
        opened.append(params.url)
        if user == "approves":
            agent.approve({"changeId": params.url.rpartition("/")[2]})
        return ElicitResult(action="decline" if user == "declines" else "accept")

    async def create(client):
        result = await client.call_tool("monark_create_record", ROOF)
        await client.list_tools()  # The connection goes on.
        return result.structured_content

    answer = with_official_client(
        f"{live}/mcp", create, version=version, token=agent.token, elicitation_callback=open_link
    )
    assert answer["status"] == status
    assert opened == [f"{live}/changes/{answer['changeId']}"]
    assert titles(ws, ws.admin) == (["Roof"] if status == "applied" else [])


def test_only_url_mode_and_a_whole_change_are_elicited_and_state_is_no_credential(ws):
    make_model(ws)
    agent = Agent(ws)

    def call(caller, modes, arguments=ROOF, **more):
        params = {"name": "monark_create_record", "arguments": arguments, **more}
        body, headers = message("tools/call", params)
        body["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["elicitation"] = modes
        return caller.rest.post("/mcp", json=body, headers=headers).json["result"]

    assert waits(call(agent, {})["structuredContent"])
    assert waits(call(agent, {"url": {}}, ROOF | {"changeId": "new"})["structuredContent"])
    state = call(agent, {"url": {}})["requestState"]
    accepted = {"requestState": state, "inputResponses": {"approval": {"action": "accept"}}}
    assert waits(call(agent, {"url": {}}, **accepted)["structuredContent"])
    assert call(Agent(ws, ws.teammate), {"url": {}}, **accepted)["isError"]
    assert titles(ws, ws.admin) == []


@pytest.mark.parametrize(("modes", "is_asked"), [({"url": {}}, True), ({"form": {}}, False)])
def test_a_2025_client_is_asked_only_if_its_handshake_said_so(ws, modes, is_asked):
    make_model(ws)
    agent, client = Agent(ws), {"name": "a", "version": "1"}
    hello = {"protocolVersion": HANDSHAKE, "capabilities": {"elicitation": modes}}
    mcp = Mcp(agent.rest, HANDSHAKE)
    session = mcp.post("initialize", hello | {"clientInfo": client}).headers.get("Mcp-Session-Id")
    assert bool(session) == is_asked
    headers = {"Mcp-Session-Id": session or "", "Accept": "application/json, text/event-stream"}
    call = {"name": "monark_create_record", "arguments": ROOF}
    answer = mcp.post("tools/call", call, **headers)
    assert (answer.mimetype == "text/event-stream") == is_asked
    assert "pending_approval" in answer.text
    reply = {"jsonrpc": "2.0", "id": "ask_1", "result": {"action": "accept"}}
    replied = agent.rest.post("/mcp", json=reply, headers=headers)
    assert replied.status_code == (202 if is_asked else 400)
    assert titles(ws, ws.admin) == []
