"""Choosing a model, and Test."""

import pytest

from myapp.core import llm
from tests.support.chat import Chat, words_of
from tests.support.models import KEY, Calls, Fails, stand_in_model

pytestmark = pytest.mark.one_database

LIST = ("monark_list_models", {})


def pressing_test(ws):
    return words_of(ws.web(ws.admin).post("/admin/model/test", follow_redirects=True).text)


def test_it_passes_with_the_tools_that_a_chat_sends(ws, each_model):
    each_model.will_pass_the_test()
    assert "The model works" in pressing_test(ws)
    Chat(ws, ws.admin).say()
    first, _, chat = each_model.requests
    assert (first.system, first.tools.keys() - {"read_note"}) == (chat.system, chat.tools.keys())


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([Fails(401)], "It answers: no. The model's provider refused the API key"),
        ([Fails(400, "No such model"), Fails(400, "No such model")], "It answers: no"),
        ([Fails(400, "Tools are not supported")], "tools: no. The model's provider refused"),
        (["I cannot."], "It calls a tool: no"),
        ([Calls(("read_note", {})), Fails(400, "Bad role")], "tool’s result: no"),
        ([Calls(("read_note", {})), "No idea."], "did not repeat"),
    ],
)
def test_it_says_which_part_failed(ws, model, script, words):
    model.window = 10**6
    model.will(*script)
    page = pressing_test(ws)
    assert "The test failed" in page and words in page


def test_it_notices_a_prompt_that_was_cut_in_silence(ws, monkeypatch):
    with stand_in_model(ws, monkeypatch, "openai") as model:
        model.will_pass_the_test(window=4096)
        assert "read 4,096 of at least" in pressing_test(ws)
        model.script.clear()
        typed = {"provider": "openai", "name": "m", "base_url": f"{model.url}/v1", "key": KEY}
        ws.web(ws.admin).post("/admin/model", data=typed | {"compact": "y"})
        model.will_pass_the_test(window=4096)
        assert "The model works" in pressing_test(ws)


def test_models_are_listed_before_anything_is_saved(ws, each_model):
    typed = {"provider": each_model.provider, "base_url": f"{each_model.url}/v1", "key": KEY}
    web = ws.web(ws.admin)
    assert web.post("/admin/model/list", data=typed).json == {"names": ["large", "small"]}
    assert "refused the API key" in web.post("/admin/model/list", data=typed | {"key": ""}).text
    assert ws.web(ws.member).post("/admin/model/list", data=typed).status_code == 403


@pytest.mark.parametrize(
    ("address", "api"),
    [
        ("", "responses"),
        ("https://eu.api.openai.com/v1", "responses"),
        ("https://myapi.openai.com.example/v1", "chat"),
        ("http://localhost:11434/v1", "chat"),
    ],
)
def test_openai_itself_gets_the_responses_api(ws, address, api):
    typed = {"provider": "openai", "name": "m", "base_url": address, "key": KEY}
    ws.web(ws.admin).post("/admin/model", data=typed)
    with ws.context():
        assert llm.endpoint().api == api


def test_a_conversation_goes_on_from_one_api_to_the_other(ws, chat, monkeypatch):
    for number, api in enumerate(("openai", "responses", "openai"), 1):
        with stand_in_model(ws, monkeypatch, api) as model:
            model.protocol.numbers = iter(range(number * 100, 1000))
            model.will(Calls(LIST))
            assert chat.say().text == "Done."
            assert len(model.requests[-1].results) == number


def test_reasoning_is_carried_until_the_key_is_another_organizations(ws, chat, monkeypatch):
    with stand_in_model(ws, monkeypatch, "responses") as model:
        model.will(Calls(LIST))
        chat.say()
        kinds = [item.get("type") for item in model.requests[-1].body["input"]]
        assert kinds == [None, "reasoning", "function_call", "function_call_output"]
        model.protocol.organization = "second"
        assert chat.say().text == "Done."
        assert "could not be verified" in model.refusals.pop()


def test_azure_refuses_another_resources_reasoning_without_a_code(ws, chat, monkeypatch):
    with stand_in_model(ws, monkeypatch, "responses") as model:
        refusal = "The requested item was created under a different Azure OpenAI resource."
        model.will(Calls(LIST), Fails(400, refusal))
        assert chat.say().text == "Done."
        assert "reasoning" not in [item.get("type") for item in model.requests[-1].body["input"]]
