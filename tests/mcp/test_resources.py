import json
import re

import pytest

from myapp.mcp import readings
from tests.support.deals import add_record, make_model
from tests.support.mcp import ERAS, Mcp, Refused, expose, with_official_client


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Roof", email="ann@example.com")


def read(client, uri):
    [contents] = client.request("resources/read", {"uri": uri})["contents"]
    return json.loads(contents["text"])


@pytest.mark.one_database
@pytest.mark.parametrize("version", ERAS)
def test_the_official_client_lists_reads_and_gets_a_prompt(ws, live, deal, version):
    async def use(client):
        [listed] = (await client.list_resources()).resources
        schema = await client.read_resource(listed.uri)
        templates = (await client.list_resource_templates()).resource_templates
        prompt = await client.get_prompt("add_from_text", {"model": "deals", "text": "Porch, $5"})
        return schema.contents[0], [each.uri_template for each in templates], prompt.messages

    token = ws.token(ws.member)
    schema, templates, messages = with_official_client(
        f"{live}/mcp", use, version=version, token=token
    )

    assert schema.uri == "monark://models/deals"
    assert "amount" in [field["key"] for field in json.loads(schema.text)["fields"]]
    assert templates == ["monark://models/{key}", "monark://records/{id}"]
    assert messages[0].content.resource.text == schema.text
    assert messages[-1].content.text == "Porch, $5"


def test_a_record_is_read_under_the_same_rules_as_by_its_tool(ws, deal):
    uri = f"monark://records/{deal['id']}"
    plain = read(Mcp(ws.with_token(ws.admin)), uri)
    assert "email" not in plain["data"]
    assert "data-models:pii" in plain["notice"]
    assert not ws.activity("personal_data.read")

    named = Mcp(ws.with_token(ws.admin, "data-models.record-read", "data-models:pii"))
    assert read(named, uri)["data"]["email"] == "ann@example.com"
    assert len(ws.activity("personal_data.read")) == 1

    make_model(ws, "other")
    with pytest.raises(Refused) as refusal:
        read(Mcp(ws.with_token(ws.admin, "data-models.other-record-read")), uri)
    assert refusal.value.error["code"] == -32602
    assert refusal.value.error["data"] == {"uri": uri}


def test_a_hidden_area_has_no_resources_or_prompts(ws, deal):
    member = Mcp(ws.with_token(ws.member))
    expose(ws, "data", exposed=False)
    assert member.request("resources/list")["resources"] == []
    assert member.request("resources/templates/list")["resourceTemplates"] == []
    assert member.request("prompts/list")["prompts"] == []
    with pytest.raises(Refused, match="no resource at"):
        read(member, "monark://models/deals")
    with pytest.raises(Refused, match="no prompt named"):
        member.request("prompts/get", {"name": "summarize_model", "arguments": {"model": "deals"}})


@pytest.mark.one_database
def test_resources_are_paged_in_a_stable_order(ws, monkeypatch):
    monkeypatch.setattr(readings, "PAGE_SIZE", 2)
    for key in ("c", "a", "b"):
        make_model(ws, key, [{"key": "name"}])
    member = Mcp(ws.with_token(ws.member))
    first = member.request("resources/list")
    last = member.request("resources/list", {"cursor": first["nextCursor"]})
    assert [each["uri"][-1] for each in first["resources"] + last["resources"]] == ["a", "b", "c"]
    assert "nextCursor" not in last
    assert first["cacheScope"] == "private"
    with pytest.raises(Refused, match="cursor"):
        member.request("resources/list", {"cursor": "nonsense"})


@pytest.mark.one_database
def test_a_long_record_is_cut_and_says_how_to_get_the_rest(ws, deal):
    long = add_record(ws, name="Long", notes="word " * 18_000)
    member = Mcp(ws.with_token(ws.member))
    assert (
        len(member.post("resources/read", {"uri": f"monark://records/{long['id']}"}).data) < 60_000
    )
    assert "monark_get_record" in read(member, f"monark://records/{long['id']}")["notice"]


@pytest.mark.one_database
def test_prompts_name_only_tools_that_the_caller_has(ws, deal):
    for user, count in ((ws.member, 4), (ws.viewer, 3)):
        client = Mcp(ws.with_token(user))
        prompts = client.request("prompts/list")["prompts"]
        assert len(prompts) == count
        for prompt in prompts:
            arguments = {each["name"]: "deals" for each in prompt["arguments"] if each["required"]}
            got = client.request("prompts/get", {"name": prompt["name"], "arguments": arguments})
            named = set(re.findall(r"monark_\w+", got["messages"][1]["content"]["text"]))
            assert named and named <= set(client.tool_names())


@pytest.mark.one_database
def test_the_filter_that_a_prompt_suggests_works(ws, deal):
    member = Mcp(ws.with_token(ws.member))
    arguments = {"model": "deals", "days": "2"}
    got = member.request("prompts/get", {"name": "recent_changes", "arguments": arguments})
    field, op, value = re.search(r"filter (\w+) (\w+) ([\d-]+)", str(got)).groups()
    query = {"key": "deals", "filter": [{"field": field, "op": op, "value": value}]}
    assert member.call("monark_list_records", query)["total"] == 1


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("arguments", "problem"), [({}, "model: This is required"), ({"model": "dealz"}, "deals")]
)
def test_a_prompt_explains_bad_arguments(ws, deal, arguments, problem):
    params = {"name": "summarize_model", "arguments": arguments}
    with pytest.raises(Refused, match=problem) as refusal:
        Mcp(ws.with_token(ws.member)).request("prompts/get", params)
    assert refusal.value.error["code"] == -32602


@pytest.mark.one_database
def test_completion_offers_only_what_the_caller_may_read(ws, deal):
    make_model(ws, "dealers")
    params = {
        "ref": {"type": "ref/prompt", "name": "summarize_model"},
        "argument": {"name": "model", "value": "DEA"},
    }

    def completed(*scopes):
        client = Mcp(ws.with_token(ws.member, *scopes))
        return client.request("completion/complete", params)["completion"]["values"]

    assert completed() == ["dealers", "deals"]
    assert completed("data-models.read-schema", "data-models.deals-record-read") == ["deals"]
    with pytest.raises(Refused):
        completed("profile:read")


def test_wiki_pages_are_resources_only_while_the_wiki_is_exposed(ws):
    page = ws.call(ws.member, "wiki_create_page", {"title": "Handbook"})
    text = "Paid leave: “25 days”.\n" * 12_000
    edit = {"id": page["id"], "version": page["version"], "append": text}
    ws.call(ws.member, "wiki_edit_content", edit, opt_ins=["wiki:author"])
    viewer, params = Mcp(ws.with_token(ws.viewer)), {"uri": f"monark://wiki/{page['id']}"}
    assert viewer.request("resources/list")["resources"] == []
    assert "error" in viewer.post("resources/read", params).json

    expose(ws, "wiki")
    [listed] = viewer.request("resources/list")["resources"]
    assert (listed["uri"], listed["name"]) == (params["uri"], "Handbook")
    assert viewer.request(
        "prompts/get", {"name": "ask_the_wiki", "arguments": {"question": "Leave?"}}
    )
    response = viewer.post("resources/read", params)
    assert len(response.data) < 60_000
    shown = response.json["result"]["contents"][0]["text"]
    offset = int(re.search(r"Cut at character (\d+)", shown)[1])
    rest = viewer.call("wiki_get_page", {"id": page["id"], "offset": offset})["content"]
    assert text.startswith(shown[:offset] + rest)
    assert (
        "error" in Mcp(ws.with_token(ws.viewer, "profile:read")).post("resources/read", params).json
    )

    ws.call(ws.member, "wiki_delete_page", {"id": page["id"]})
    assert viewer.request("resources/list")["resources"] == []
    assert "error" in viewer.post("resources/read", params).json
