import re

import pytest

from tests.support.chat import Chat, define_assistant, words_of
from tests.support.deals import add_record, read_record, titles
from tests.support.models import Calls


@pytest.fixture
def do(model, chat):
    """Has the model make the calls, one a step, and confirms each. Returns them."""

    def confirm_each(*asked):
        model.will(*map(Calls, asked))
        reply, made = chat.say(), []
        for _ in asked:
            made.append(reply.calls[-1])
            reply = chat.confirm(made[-1])
        assert "failed" not in reply.statuses
        return made

    return confirm_each


def update(record, **data):
    return ("monark_update_record", {"id": record["id"], "data": data})


def test_undo_puts_a_record_back_once_and_the_model_hears_of_it(ws, model, chat, deal, do):
    (call,) = do(update(deal, stage="won"))
    assert f'data-undo="{call["id"]}"' in chat.page()
    assert chat.undo(call).status_code == 200
    assert read_record(ws, deal)["data"]["stage"] == "lead"
    assert ws.activity("record.updated")[-1].channel == "web"
    assert "Undone" in chat.page()
    assert chat.undo(call).status_code == 409
    chat.say()
    chat.say()
    told = ["undoneByUser" in text for text in model.requests[-1].user_texts]
    assert told == [False, True, False]


def test_a_whole_turn_is_undone_newest_first(ws, chat, deal, do):
    define_assistant(ws, opt_ins=["wiki:author"])
    page = ws.call(ws.admin, "wiki_create_page", {"title": "Notes"})
    made = do(
        update(deal, stage="won"),
        update(deal, stage="lost"),
        ("monark_create_record", {"key": "deals", "data": {"name": "New"}}),
        ("wiki_edit_content", {"id": page["id"], "version": 1, "append": "More."}),
        ("wiki_delete_page", {"id": page["id"]}),
        ("monark_delete_record", {"id": deal["id"]}),
    )
    assert "Undo all 6 actions" in words_of(chat.page())
    assert chat.undo(*made).status_code == 200
    assert titles(ws, ws.admin) == ["Acme"]
    assert read_record(ws, deal)["data"]["stage"] == "lead"
    assert ws.call(ws.admin, "wiki_get_page", {"id": page["id"]})["content"] == ""


def test_undo_refuses_to_overwrite_a_later_change_and_undoes_nothing(ws, chat, deal, do):
    other = add_record(ws, name="Other", stage="lead")
    changes = [update(record, stage="won")[1] for record in (deal, other)]
    (call,) = do(("monark_write_records", {"key": "deals", "update": changes}))
    ws.call(ws.teammate, *update(deal, stage="lost"))
    response = chat.undo(call)
    assert response.status_code == 409
    assert "“Acme”: Stage has been changed since" in response.json["error"]["message"]
    assert read_record(ws, other)["data"]["stage"] == "won"


def test_undo_keeps_a_later_change_to_another_field(ws, chat, deal, do):
    (call,) = do(update(deal, stage="won"))
    ws.call(ws.teammate, *update(deal, amount=1))
    chat.undo(call)
    data = read_record(ws, deal)["data"]
    assert (data["stage"], data["amount"]) == ("lead", 1)


def test_undo_needs_the_owner_and_todays_permissions(ws, chat, deal, do):
    (call,) = do(update(deal, stage="won"))
    assert Chat(ws, ws.admin).undo(call).status_code == 404
    ws.set_role("member", "chat.use", "data-models.record-read")
    assert chat.undo(call).status_code == 403
    assert read_record(ws, deal)["data"]["stage"] == "won"


def test_users_see_and_undo_what_their_connected_agents_changed(ws, deal):
    agent = ws.with_token(ws.member)
    agent.patch(f"/api/v1/records/{deal['id']}", json={"data": {"amount": 5}})
    name, arguments = update(deal, stage="won")
    call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
    accept = {"Accept": "application/json, text/event-stream"}
    agent.post("/mcp", json={"jsonrpc": "2.0", "id": 1, **call}, headers=accept)
    web = ws.web(ws.member)
    page = web.get("/account/changes").text
    assert re.search(r"MCP .* Stage lead won .* REST API .* Amount", words_of(page))
    assert "No agent has changed anything" in ws.web(ws.teammate).get("/account/changes").text

    latest, _ = re.findall(r'name="change" value="(\w+)"', page)
    page = web.post("/account/changes/undo", data={"change": latest}, follow_redirects=True).text
    assert page.count('name="change"') == 1
    data = read_record(ws, deal)["data"]
    assert (data["stage"], data["amount"]) == ("lead", 5)


def test_the_list_of_changes_pages_by_change_with_a_fixed_number_of_queries(ws, deal):
    for number in range(27):
        ws.call(
            ws.member, "monark_write_records", {"key": "deals", "create": [{"name": number}] * 2}
        )
    web = ws.web(ws.member)
    web.get("/account/changes")
    with ws.queries() as statements:
        page = web.get("/account/changes").text
    assert (page.count("2 changes"), len(statements)) == (25, 6)
    following = re.findall(r'href="([^"]+)" rel="next"', page)[0]
    assert web.get(following).text.count("2 changes") == 2


def test_an_export_says_that_a_change_was_undone(chat, deal, do):
    chat.undo(*do(update(deal, stage="won")))
    assert "(undone)" in chat.web.get(f"/chat/{chat.id}/export").text
    messages = chat.web.get(f"/chat/{chat.id}/export?format=json").json["messages"]
    assert messages[1]["calls"][0]["status"] == "undone"
