import re

import pytest

from myapp.assistant import search
from tests.support.chat import Chat, words_of
from tests.support.models import Calls


def listed(chat, search=""):
    page = chat.web.get("/chat/conversations", query_string={"search": search}).text
    return re.findall(r'<span class="text-truncate">(.*?)</span>', page)


@pytest.mark.parametrize("user", ["teammate", "admin"])
def test_only_the_owner_reaches_a_conversation(ws, model, chat, user):
    model.will(Calls(("monark_whoami", {})))
    (call,) = chat.say("A private matter").calls
    other, base = Chat(ws, getattr(ws, user)), f"/chat/{chat.id}"
    reads = [f"{base}{rest}" for rest in ("", "/export", "/turns", "/turns/0")]
    for path in (*reads, f"/chat/panel?conversation={chat.id}", f"/chat/calls/{call['id']}"):
        assert (chat.web.get(path).status_code, other.web.get(path).status_code) == (200, 404)
    for action in ("rename", "delete", "stop", "retry"):
        assert other.web.post(f"{base}/{action}", data={"title": "Mine"}).status_code == 404
    assert other.send(conversationId=chat.id).status_code == 404
    assert listed(other, "private") == []


def test_rename_search_and_delete(ws, model, chat):
    model.will("Ünïcode is at 100%.")
    chat.say("First question")
    Chat(ws, ws.member).say("Second question")
    chat.web.post(f"/chat/{chat.id}/rename", data={"title": "Renamed"})
    assert listed(chat) == ["Second question", "Renamed"]
    assert [listed(chat, words) for words in ("üNÏ renamed", "%", "_")] == [["Renamed"], [], []]
    chat.web.post(f"/chat/{chat.id}/delete")
    assert listed(chat) == ["Second question"]


def test_export_has_the_words_the_calls_and_the_sources(model, chat, deal):
    model.will(Calls(("monark_get_record", {"id": deal["id"]})), "It is a lead.")
    chat.say("How is Acme?")
    text = chat.web.get(f"/chat/{chat.id}/export").text
    for part in ("# How is Acme?", "(succeeded)", "It is a lead.", "- Acme http://localhost/data/"):
        assert part in text
    question, step, answer = chat.web.get(f"/chat/{chat.id}/export?format=json").json["messages"]
    assert question == {"role": "user", "text": "How is Acme?"}
    assert step["calls"][0]["result"]["title"] == answer["sources"][0]["name"] == "Acme"


@pytest.mark.one_database
def test_a_long_conversation_loads_in_pages_with_a_fixed_number_of_queries(ws, model, chat, deal):
    model.otherwise = lambda seen: (
        "Done."
        if seen.results[len(seen.user_texts) - 1 :]
        else Calls(("monark_get_record", {"id": deal["id"]}))
    )
    for number in range(16):
        chat.say(f"Question {number}.")
    with ws.queries() as statements:
        page = chat.web.get(f"/chat/panel?conversation={chat.id}").text
    assert len(statements) == 6
    earlier = chat.web.get(re.findall(r'data-more="([^"]+)"', page)[0]).text
    asked = re.findall(r"Question (\d+)", words_of(earlier + page))
    assert asked == [str(number) for number in range(16)]


def test_the_closed_panel_costs_a_page_no_query(ws):
    web = ws.web(ws.member)
    web.get("/account")
    with ws.queries() as statements:
        assert 'id="assistant-panel"' in web.get("/account").text
    assert not re.search("assistants|conversations", " ".join(statements))
    assert "assistant-panel" not in ws.web(ws.outsider).get("/account").text


def test_search_finds_what_cards_name_and_forgets_what_is_erased(ws, model, chat, deal):
    model.will(
        Calls(("monark_update_record", {"id": deal["id"], "data": {"notes": "Ring Tuesday"}}))
    )
    chat.confirm(*chat.say("Note this").calls)
    Chat(ws, ws.teammate).say("Acme on Tuesday")
    assert listed(chat, "acme tues") == ["Note this"]
    chat.say("And zebras")
    assert listed(chat, "zebra acme") == ["Note this"]
    with ws.queries() as statements:
        listed(chat, "zebra acme")
    assert not re.search("chat_messages|chat_calls", " ".join(statements))

    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"], "hard": True})
    ws.run_jobs()
    assert [listed(chat, words) for words in ("acme", "tuesday", "zebra")] == [
        [],
        [],
        ["Note this"],
    ]
    chat.web.post(f"/chat/{chat.id}/delete")
    later = Chat(ws, ws.member)
    later.say("Other words")
    assert listed(later, "zebra") == []


def test_only_a_rare_word_in_a_long_history_is_looked_up_among_everyones(
    ws, model, chat, monkeypatch
):
    for words in ("Old zebra 会議室", "Pears", "More pears"):
        Chat(ws, ws.member).say(words)
    Chat(ws, ws.teammate).say("Zebra pears")

    def found(words):
        with ws.queries() as statements:
            titles = listed(chat, words)
        return titles, bool(re.search("MATCH|@@", " ".join(statements)))

    assert found("zebra") == (["Old zebra 会議室"], False)
    monkeypatch.setattr(search, "_LATEST", 2)
    monkeypatch.setattr(search, "_OFTEN", 2)
    assert found("pear") == (["More pears", "Pears"], False)
    assert found("zebra 会議室") == (["Old zebra 会議室"], True)
    assert (found("pear more"), found("?!")) == ((["More pears"], True), ([], False))
