"""The real SDKs against the stand-ins, through the one interface."""

import pytest

from myapp.core import llm
from myapp.core.llm import chat_api
from tests.support.models import KEY, BreaksOff, Calls, Fails, stand_in_model

pytestmark = pytest.mark.one_database


@pytest.fixture(params=["anthropic", "openai", "responses"])
def model(request, ws, monkeypatch):
    with stand_in_model(ws, monkeypatch, request.param) as model, ws.context():
        yield model


def test_ask_gives_the_whole_text(model):
    model.will("Forty-two, or thereabouts.")
    assert llm.ask("How many?", system="Be brief.") == "Forty-two, or thereabouts."
    assert (model.requests[0].system, model.requests[0].user_texts) == ("Be brief.", ["How many?"])


@pytest.mark.parametrize(
    ("answer", "words", "retryable"),
    [
        (Fails(429), "rate limit", True),
        (Fails(529, "Overloaded"), "Overloaded", True),
        (Fails(401, f"Bad key {KEY}"), "refused the API key", False),
        (Fails(404, f"No such model for {KEY}"), "No such model", False),
        (BreaksOff("Half an ans"), "broke off", True),
        (Calls(text="On and on", cut=True), "cut off", False),
    ],
)
def test_a_failure_is_one_plain_sentence(model, answer, words, retryable):
    model.will(answer)
    with pytest.raises(llm.ModelError, match=words) as caught:
        llm.ask("Hello")
    assert caught.value.retryable == retryable
    assert KEY not in caught.value.message


@pytest.mark.parametrize(
    ("setting", "words"),
    [("", "No AI model is connected"), ("gpt", "is not a model"), ("openai:x", "OPENAI_API_KEY")],
)
def test_a_missing_setting_is_named(ws, monkeypatch, setting, words):
    monkeypatch.setattr(ws.settings, "model", setting)
    with ws.context(), pytest.raises(llm.ModelError, match=words):
        llm.endpoint()


@pytest.mark.parametrize("index", [{}, {"index": 0}])
@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
def test_calls_stay_apart_on_servers_that_number_them_loosely(index, ids):
    pieces = [
        {"id": ids[0], "function": {"name": "first", "arguments": '{"n"'}},
        {"function": {"arguments": ":1}"}},
        {"id": ids[1], "function": {"name": "second", "arguments": {"n": 2}}},
    ]
    chunks = [{"choices": [{"delta": {"tool_calls": [piece | index]}}]} for piece in pieces]
    (answer,) = chat_api._read([*chunks, {"choices": [{"finish_reason": "stop"}]}], "openai:x")
    assert [(call.name, call.arguments) for call in answer.calls] == [
        ("first", '{"n":1}'),
        ("second", '{"n":2}'),
    ]
    assert len({call.id for call in answer.calls}) == 2
