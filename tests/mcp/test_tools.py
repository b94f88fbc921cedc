import json
from decimal import Decimal

import pytest

from myapp.core.util import codec
from tests.support.deals import add_record, make_model, read_record
from tests.support.mcp import ERAS, HANDSHAKE, Mcp, Refused, expose, with_official_client


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Roof", amount=52.2, email="ann@example.com")


@pytest.mark.parametrize("version", ERAS)
def test_the_official_client_reads_a_change_and_makes_one(ws, live, deal, version):
    ws.call(ws.member, "monark_update_record", {"id": deal["id"], "data": {"stage": "won"}})

    async def use(client):
        read = await client.call_tool("monark_get_record", {"id": deal["id"]})
        await client.call_tool("monark_update_record", {"id": deal["id"], "data": {"amount": 7}})
        return read, client.instructions

    token = ws.token(ws.member)
    read, instructions = with_official_client(f"{live}/mcp", use, version=version, token=token)

    assert read.structured_content == json.loads(read.content[0].text)
    assert read.structured_content["data"]["stage"] == "won"
    assert read.structured_content["data"]["amount"] == 52.2
    assert read_record(ws, deal)["data"]["amount"] == 7
    assert "*:pii" in instructions
    last = ws.activity("record.updated")[-1]
    assert (last.user_id, last.channel, last.client) == (ws.member.id, "mcp", "API token")


@pytest.mark.parametrize("version", ERAS)
def test_a_viewer_is_shown_no_write_tool_and_cannot_call_one(ws, deal, version):
    viewer = Mcp(ws.with_token(ws.viewer), version)
    tools = viewer.request("tools/list")["tools"]
    assert "monark_get_record" in [tool["name"] for tool in tools]
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools)

    with pytest.raises(Refused, match="record-delete"):
        viewer.call("monark_delete_record", {"id": deal["id"]})
    assert [row.subject_id for row in ws.activity("access.denied")] == ["monark_delete_record"]
    assert Mcp(ws.with_token(ws.member), version).call("monark_delete_record", {"id": deal["id"]})


def test_scopes_narrow_the_list(ws):
    names = Mcp(ws.with_token(ws.admin, "data-models.read-schema")).tool_names()
    assert "monark_list_models" in names
    assert "monark_list_records" not in names


def test_a_hidden_area_has_no_tools_at_once(ws):
    member = Mcp(ws.with_token(ws.member))
    assert member.call("monark_whoami")["userId"] == ws.member.id
    expose(ws, "data", exposed=False)
    assert member.tool_names() == []
    with pytest.raises(Refused, match="There is no tool named") as refusal:
        member.call("monark_whoami")
    assert refusal.value.error["code"] == -32602


def test_the_commands_expose_and_hide_areas(ws):
    assert ws.command("mcp", "expose", "account").stdout == "Exposed over MCP: account, data\n"
    assert ws.command("mcp", "hide", "account", "data").stdout == "Exposed over MCP: nothing\n"
    refused = ws.command("mcp", "expose", "data", "workspace")
    assert refused.exit_code == 1
    assert "cannot be served over MCP" in refused.stderr
    assert Mcp(ws.with_token(ws.admin)).tool_names() == []
    assert len(ws.activity("exposure.changed")) == 2


@pytest.mark.one_database
def test_the_list_is_small_flat_stable_and_private(ws):
    member = Mcp(ws.with_token(ws.member))
    response = member.post("tools/list")
    result = response.json["result"]
    assert len(response.data) <= 18_000
    assert response.data == member.post("tools/list").data
    assert (result["cacheScope"], result["ttlMs"]) == ("private", 0)
    for keyword in ("$ref", "$defs", "anyOf", "oneOf", "const", "additionalProperties"):
        assert f'"{keyword}"' not in response.text
    tools = {tool["name"]: tool for tool in result["tools"]}
    assert all(tool["title"] and tool["_meta"]["monark/group"] == "data" for tool in tools.values())
    assert tools["monark_delete_record"]["annotations"]["destructiveHint"] is True
    assert tools["monark_create_record"]["annotations"]["destructiveHint"] is False
    assert tools["monark_create_record"]["annotations"]["readOnlyHint"] is False


def test_arguments_are_read_as_models_send_them(ws, deal):
    member = Mcp(ws.with_token(ws.member))
    data = json.dumps({"name": "A", "notes": '{"a":1}'})
    made = member.call("monark_create_record", {"key": "deals", "data": data})
    assert made["data"]["notes"] == '{"a":1}'

    with pytest.raises(Refused, match="append: There is no such argument"):
        member.call(
            "monark_update_record", {"id": made["id"], "data": {"name": "B"}, "append": True}
        )
    assert read_record(ws, made)["title"] == "A"


def test_decimals_stay_exact_numbers_in_both_copies(ws, deal):
    amount = Decimal("1234567890123456.78")
    arguments = {"key": "deals", "data": {"name": "A", "amount": amount}}
    params = {"name": "monark_create_record", "arguments": arguments}
    body = codec.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    response = ws.with_token(ws.member).post("/mcp", data=body, content_type="application/json")
    result = codec.loads(response.data)["result"]
    assert result["structuredContent"]["data"]["amount"] == amount
    assert codec.loads(result["content"][0]["text"])["data"]["amount"] == amount


@pytest.mark.parametrize("notes", ["x" * 20_000, '"\n' * 1_500], ids=["long", "escaped"])
def test_large_results_stay_under_the_limit_and_resume(ws, notes):
    make_model(ws)
    create = [{"name": f"Deal {number}", "notes": notes} for number in range(20)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": create})
    member, seen, cursor = Mcp(ws.with_token(ws.member), HANDSHAKE), [], None
    while True:
        arguments = {"key": "deals", "limit": 100, "cursor": cursor}
        response = member.post(
            "tools/call", {"name": "monark_list_records", "arguments": arguments}
        )
        assert len(response.data) < 60_000
        page = json.loads(response.json["result"]["content"][0]["text"])
        assert all(item["data"]["notes"] == notes for item in page["items"])
        seen += [item["title"] for item in page["items"]]
        if not (cursor := page["nextCursor"]):
            break
        assert "Pass nextCursor" in page["notice"]
    assert sorted(seen) == sorted(item["name"] for item in create)


def test_personal_fields_need_a_token_that_names_them(ws, deal):
    def email(client):
        return Mcp(client).call("monark_get_record", {"id": deal["id"]})["data"].get("email")

    assert email(ws.with_token(ws.admin)) is None
    assert email(ws.web(ws.admin)) is None
    named = ws.with_token(ws.admin, "data-models.record-read", "data-models:pii")
    assert email(named) == "ann@example.com"


def test_reading_a_record_takes_two_queries(ws, deal):
    member = Mcp(ws.with_token(ws.member))
    member.call("monark_get_record", {"id": deal["id"]})
    with ws.queries() as queries:
        member.call("monark_get_record", {"id": deal["id"]})
    assert len(queries) == 2
