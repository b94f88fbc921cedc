"""A client that can open links is asked to open the page of the change that waits."""

import pytest
from mcp_types import ElicitResult

from tests.support.approval import Agent, waits
from tests.support.deals import make_model, titles
from tests.support.mcp import HANDSHAKE, MODERN, message, with_official_client

pytestmark = pytest.mark.one_database

ROOF = {"key": "deals", "data": {"name": "Roof"}}


@pytest.mark.parametrize(
    ("version", "user", "status"),
    [
        (MODERN, "approves", "applied"),
        (MODERN, "takes their time", "pending_approval"),
        (MODERN, "declines", "pending_approval"),
        (HANDSHAKE, "is not asked", "pending_approval"),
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
        return (await client.call_tool("monark_create_record", ROOF)).structured_content

    answer = with_official_client(
        f"{live}/mcp", create, version=version, token=agent.token, elicitation_callback=open_link
    )
    assert answer["status"] == status
    assert opened == ([f"{live}/changes/{answer['changeId']}"] if version == MODERN else [])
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
