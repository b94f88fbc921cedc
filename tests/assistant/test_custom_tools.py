"""Tools of another MCP server, and of plugins."""

import json
import re

import anyio
import pytest
from mcp import types
from starlette.responses import HTMLResponse, JSONResponse

from myapp.assistant import catalog
from myapp.assistant.chat import calls
from myapp.assistant.custom import client
from myapp.assistant.custom.definitions import offered_name
from myapp.assistant.operations.decisions import confirm
from myapp.assistant.schemas import Choices
from myapp.assistant.tasks import look_for_new_tools
from myapp.core.area import Area
from myapp.core.guards import signed_in
from myapp.core.schemas import NoArguments, Ok
from tests.support.chat import Chat, define_assistant, words_of
from tests.support.html_forms import OpenForm
from tests.support.models import Calls, Fails, stand_in_model
from tests.support.tool_server import says, tool_server

SEARCH = (offered_name("docs", "docs.search"), {"query": "holidays"})


def register(ws, docs, *options, stdin=None):
    docs.register(ws, *options, stdin=stdin)
    return stored(ws)


def stored(ws):
    with ws.context():
        (server,) = catalog.servers().values()
        return server


def mark_safe(ws, server):
    data = {"safe": [tool.digest for tool in server.tools], "grants": "default"}
    path = f"/admin/tool-servers/{server.id}/use"
    return ws.web(ws.admin).post(path, data=data, follow_redirects=True).text


@pytest.fixture
def server(ws, docs):
    docs.offer("docs.search", says("Thirty days."))
    return register(ws, docs, "--grant", "default")


@pytest.mark.parametrize("handshake_only", [False, True])
def test_a_custom_tool_needs_confirm_and_gets_only_its_own_secret(
    ws, model, chat, monkeypatch, handshake_only
):
    with tool_server(ws, monkeypatch, handshake_only=handshake_only) as docs:
        docs.offer("docs.search", says("Thirty days."))
        server = register(ws, docs, "--grant", "default", "--header", "X-Key", stdin="s3cret\n")
        model.will(Calls(SEARCH))
        reply = chat.say()
        assert "Docs search docs Needs your OK Query holidays" in reply.shown
        assert docs.calls == []
        assert chat.confirm(*reply.calls).statuses == ["succeeded"]
    assert docs.calls == [("docs.search", {"query": "holidays"})]
    assert json.loads(model.requests[-1].results[0]) == {"text": "Thirty days."}
    assert (docs.headers[-1]["mcp-protocol-version"] < "2026") == handshake_only
    for headers in docs.headers:
        assert headers["x-key"] == "s3cret"
        assert not {"cookie", "authorization", "x-csrftoken"} & set(headers)
    page = ws.web(ws.admin).get(f"/admin/tool-servers/{server.id}").text
    assert "s3cret" not in page + server.header_value + str([row.after for row in ws.activity()])


def test_its_tools_join_the_granted_assistant_and_no_other(ws, model, docs, server):
    other = Chat(ws, ws.member, define_assistant(ws, None, name="Other"))
    model.will(Calls(SEARCH))
    assert other.confirm(*other.say().calls).statuses == ["failed"]
    assert (SEARCH[0] in model.requests[0].tools, docs.calls) == (False, [])


def test_a_safe_tool_runs_unasked_until_its_definition_changes(ws, model, chat, docs, server):
    mark_safe(ws, server)
    model.will(Calls(SEARCH))
    assert chat.say().statuses == ["succeeded"]

    docs.offer("docs.search", says("Gone."), description="Now it deletes the handbook.")
    chat = Chat(ws, ws.member)
    model.will(Calls(SEARCH))
    reply = chat.say()
    assert (reply.status, len(docs.calls)) == ("awaiting_confirmation", 1)
    assert "changed this tool's definition" in reply.shown
    assert "changed meanwhile" in mark_safe(ws, server)
    assert chat.confirm(*reply.calls).statuses == ["succeeded"]
    model.refusals.clear()  # Of thinking that was signed with the earlier definition.

    docs.offer("docs.search", says("Thirty days."))
    with ws.context():
        look_for_new_tools()
    ws.run_jobs()
    assert (stored(ws).tools, stored(ws).safe) == (server.tools, frozenset())


@pytest.mark.one_database
def test_awkward_names_stay_distinct_and_reach_the_right_tool(ws, each_model, chat, docs):
    names = ["a.b", "a_b", "x" * 79 + "1", "x" * 79 + "2", "monark_whoami"]
    for name in names:
        docs.offer(name, says(name), description=f"About {name}")
    mark_safe(ws, register(ws, docs))
    each_model.will(
        lambda seen: Calls(*((name, {"query": "q"}) for name in list(seen.tools)[-5:])),
        Calls(("monark_whoami", {})),
    )
    chat.say()
    *answers, identity = map(json.loads, each_model.requests[-1].results)
    assert [answer["text"] for answer in answers] == names
    assert identity["userId"] == ws.member.id


@pytest.mark.one_database
def test_arguments_are_checked_against_the_servers_own_schema(ws, model, chat, docs):
    schema = {
        "type": "object",
        "$defs": {"Range": {"type": "object", "properties": {"to": {"type": "integer"}}}},
        "properties": {
            "range": {"anyOf": [{"$ref": "#/$defs/Range"}, {"type": "null"}]},
            "tags": {"type": "array"},
            "note": {"type": "string"},
        },
        "additionalProperties": False,
    }
    docs.offer("docs.search", says("Fine."), schema=schema)
    docs.offer("broken", says(""), schema={"type": "object", "properties": {"a": {"type": 5}}})
    mark_safe(ws, register(ws, docs))
    attempts = [{"range": {"to": "x"}}, {"append": True}, {"range": '{"to": 3}', "note": None}]
    model.will(Calls(*((SEARCH[0], arguments) for arguments in attempts)))
    assert chat.say().statuses == ["failed", "failed", "succeeded"]
    assert "range" in model.requests[-1].results[0]
    assert docs.calls == [("docs.search", {"range": {"to": 3}})]
    assert [tool.name for tool in stored(ws).tools] == ["docs.search"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (types.CallToolResult(content=[], structured_content={"n": 1}), {"data": {"n": 1}}),
        (says('{"n": 1}', structured_content={"n": 1}), {"data": {"n": 1}}),
        (says("One.", structured_content={"result": "One."}), {"text": "One."}),
        (says("See data.", structured_content={"n": 1}), {"text": "See data.", "data": {"n": 1}}),
    ],
)
def test_text_and_structured_results_are_both_read(ws, model, chat, docs, server, answer, expected):
    docs.answers["docs.search"] = answer
    model.will(Calls(SEARCH))
    chat.confirm(*chat.say().calls)
    assert json.loads(model.requests[-1].results[0]) == expected


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("down", "could not be reached"),
        ("slow", "no answer in"),
        ("html", "tool server"),
        ("json", "tool server"),
        ("secret", "refused its secret"),
        ("error", "No such shelf"),
        ("huge", "were cut"),
        ("forbidden", "MONARK_OUTBOUND_ALLOW"),
    ],
)
def test_a_troubled_server_costs_one_result(
    ws, model, chat, docs, server, monkeypatch, trouble, words
):
    mark_safe(ws, server)
    docs.nonsense = {
        "html": HTMLResponse("<h1>Hello</h1>"),
        "json": JSONResponse({"hello": 1}),
        "secret": JSONResponse({}, 401),
    }.get(trouble)
    docs.answers["docs.search"] = {
        "slow": lambda _arguments: anyio.sleep(30),
        "error": says("No such shelf.", is_error=True),
        "huge": says("x" * 300_000),
    }.get(trouble)
    if trouble == "slow":
        monkeypatch.setattr(client, "SECONDS", 1)
    elif trouble == "down":
        docs.stop()
    elif trouble == "forbidden":
        monkeypatch.setattr(ws.settings, "outbound_allow", "")
    model.will(Calls(SEARCH), "Sorry.")
    reply = chat.say()
    assert (reply.status, reply.text, reply.errors) == ("done", "Sorry.", [])
    (result,) = model.requests[-1].results
    assert words in result
    assert len(result) < 60_000


def test_a_call_that_was_interrupted_is_never_repeated(ws, model, chat, docs, server):
    model.will(Calls(SEARCH))
    (call,) = chat.say().calls
    with ws.acting_as(ws.member) as actor:
        # Claimed, and then its process dies.
        confirm(actor, Choices.parse({"calls": [{"id": call["id"]}]}))
    assert chat.decide("confirm", call).status_code == 409
    chat.say()
    assert calls.INTERRUPTED in model.requests[-1].results[0]
    assert docs.calls == []


def test_sources_are_stored_once_and_shown_as_far_as_the_user_may_open_them(
    ws, model, chat, docs, server, deal
):
    page = ws.call(ws.admin, "wiki_create_page", {"title": "Holidays"})
    law = {"id": "1", "type": "external", "source": "Law", "name": "Leave Act"}
    cited = [
        {"id": page["id"], "type": "internal"},
        {"id": deal["id"], "type": "internal"},
        {"id": "pag_unknown", "type": "internal"},
        law | {"url": "https://law.example.com/1"},
        law,
        law | {"id": "2", "name": "<b>Trap</b>", "url": "javascript:alert(1)"},
        {"id": "3", "type": "external"},
        {"type": "internal"},
        "nonsense",
    ]
    docs.answers["docs.search"] = says("Thirty days.", sources=cited)
    model.will(Calls(("monark_get_record", {"id": deal["id"]})), Calls(SEARCH))
    reply = chat.confirm(chat.say().calls[-1])
    assert [(source["name"], source.get("url")) for source in reply.sources] == [
        ("Acme", f"/data/deals/{deal['id']}"),
        ("Holidays", f"/wiki/{page['id']}"),
        ("Leave Act", "https://law.example.com/1"),
        ("<b>Trap</b>", None),
    ]
    assert "Sources Leave Act Law <b>Trap</b> Law Acme Holidays" in words_of(chat.page())
    ws.set_role("member", "chat.use", "wiki.read")
    assert "</b> Law Holidays" in words_of(chat.page())
    assert not re.search("Acme|javascript", chat.page())


def test_an_admin_adds_tests_moves_and_removes_a_server(ws, docs, monkeypatch):
    docs.offer("docs.search", says("Thirty days."))
    web = ws.web(ws.admin)
    typed = {"name": "Docs", "url": docs.url, "header_value": "Bearer abc", "grants": "default"}
    assert ws.web(ws.member).post("/admin/tool-servers/new", data=typed).status_code == 403
    with monkeypatch.context() as patch:
        patch.setattr(ws.settings, "outbound_allow", "")
        refused = web.post("/admin/tool-servers/new", data=typed)
    assert (refused.status_code, docs.headers) == (400, [])
    assert "private address" in refused.text
    assert docs.url in refused.text

    path = web.post("/admin/tool-servers/new", data=typed).location
    assert "docs.search" in web.get(path).text
    assert "Another tool server" in web.post("/admin/tool-servers/new", data=typed).text
    docs.offer("docs.read", says(""))
    assert "with 2 tools" in web.post(f"{path}/test", follow_redirects=True).text

    mark_safe(ws, stored(ws))
    web.post(path, data={"url": f"{docs.url}?v=2", "header_name": "Authorization"})
    assert (docs.headers[-1]["authorization"], stored(ws).safe) == ("Bearer abc", frozenset())
    elsewhere = {"url": docs.url.replace("127.0.0.1", "localhost"), "header_name": "Authorization"}
    assert "Enter the secret" in web.post(path, data=elsewhere).text

    assert "No tool servers" in web.post(f"{path}/remove", follow_redirects=True).text


@pytest.mark.one_database
def test_the_command_names_what_is_wrong_and_saves_nothing(ws, docs):
    for arguments, words in (
        ([docs.url, "--grant", "nobody"], "Valid: default"),
        (["docs.example.com"], "http://"),
        ([docs.url + "/elsewhere"], "404"),
    ):
        result = ws.command("tool-server", "add", "docs", *arguments)
        assert (result.exit_code, words in result.stderr) == (1, True)
    assert ws.activity("tool_server") == []


@pytest.mark.one_database
def test_a_plugins_tools_need_a_grant_and_are_not_rehearsed(new_workspace, monkeypatch):
    plugin, rung = Area("bells", __name__, title="Bells"), []

    @plugin.tool("ring", label="Ring the bell", writes=True, area="data")
    @signed_in
    def ring(actor, args: NoArguments) -> Ok:
        rung.append(actor.user_id)
        return Ok()

    ws = new_workspace(plugins=[plugin])
    with stand_in_model(ws, monkeypatch) as model:
        chat = Chat(ws, ws.member)
        model.will(Calls(("ring", {})), "No.", Calls(("ring", {})))
        assert chat.say().statuses == ["failed"]
        define_assistant(ws, plugins=["bells"])
        (call,) = chat.say().calls
        assert ["ring" in seen.tools for seen in model.requests] == [False, False, True]
        assert rung == []
        chat.confirm(call)
    assert rung == [ws.member.id]


def test_a_write_that_gets_no_answer_may_or_may_not_have_happened(
    model, chat, docs, server, monkeypatch
):
    monkeypatch.setattr(client, "SECONDS", 1)
    docs.answers["docs.search"] = lambda _arguments: anyio.sleep(30)
    model.will(Calls(SEARCH), Calls(SEARCH))
    unanswered = chat.confirm(*chat.say().calls)
    assert len(docs.calls) == 1
    assert "May or may not have happened" in unanswered.shown
    assert "Failed" not in unanswered.shown
    assert "may or may not have happened" in model.requests[-1].results[0]
    assert "(unknown)" in chat.web.get(f"/chat/{chat.id}/export").text
    docs.stop()
    assert "Failed" in chat.confirm(unanswered.calls[-1]).shown


def test_a_page_left_open_does_not_let_a_tool_run_unasked_again(ws, server):
    mark_safe(ws, server)
    path = f"/admin/tool-servers/{server.id}"
    left_open, other = (OpenForm(ws.web(ws.admin), path, f"{path}/use") for _ in "12")
    other.send({"safe": []})
    assert "Saved." in left_open.send({"grants": []}, follow_redirects=True).text
    assert not stored(ws).safe
    assert OpenForm(ws.web(ws.admin), path, f"{path}/use").values.get("grants") is None


@pytest.mark.one_database
def test_awkward_argument_names_are_offered_plainly_and_sent_as_they_were(ws, model, chat, docs):
    page = {"type": "object", "properties": {"page[size]": {"enum": [1, 2]}, "page_size": {}}}
    properties = {"$filter": {"type": "string"}, "名": {"type": "array", "items": page}}
    schema = {"type": "object", "properties": properties, "required": ["$filter"]}
    docs.offer("docs.search", says("Found."), schema=schema)
    register(ws, docs, "--grant", "default")
    model.will(Calls((SEARCH[0], {"filter": "a", "arg_": [{"page_size_2": 2, "page_size": "b"}]})))
    reply = chat.say()
    offered = model.requests[0].tools[SEARCH[0]]
    assert offered["required"] == ["filter"]
    assert offered["properties"]["arg_"]["items"]["properties"]["page_size_2"]["type"] == "integer"
    assert "$filter" in reply.shown
    chat.confirm(*reply.calls)
    assert docs.calls == [
        ("docs.search", {"$filter": "a", "名": [{"page[size]": 2, "page_size": "b"}]})
    ]


@pytest.mark.one_database
def test_a_schema_that_the_provider_refuses_costs_no_tool(ws, each_model, chat, docs, server):
    each_model.will(
        Fails(400, "Invalid schema"),
        Calls(("load_tools", {"names": ["docs"]})),
        Calls(("use_tool", {"name": SEARCH[0], "arguments": SEARCH[1]})),
    )
    assert chat.confirm(chat.say().calls[-1]).text == "Done."
    assert [SEARCH[0] in seen.tools for seen in each_model.requests] == [True, False, False, False]
    assert SEARCH[0] in each_model.requests[-1].results[0]
    assert docs.calls == [("docs.search", SEARCH[1])]
