"""Sending a message: streaming, reads, errors, limits and Stop."""

import json
import threading

import pytest

from myapp.assistant.chat import history, lease
from myapp.assistant.operations.turns import send_message
from myapp.assistant.schemas import NewMessage
from myapp.assistant.views import sse
from tests.support.chat import Chat, define_assistant, parse_events, words_of
from tests.support.deals import add_record, make_model
from tests.support.model_protocols import INPUT_TOKENS, OUTPUT_TOKENS
from tests.support.models import BreaksOff, Calls, Fails, Pauses, stand_in_model
from tests.support.programs import wait_for
from tests.support.workspace import Workspace

LIST = ("monark_list_records", {"key": "deals"})


def read_until(chunks, wanted):
    return next(chunk for chunk in chunks if wanted in chunk)


def test_a_read_runs_at_once_and_the_answer_streams(each_model, chat, deal):
    each_model.will(Calls(LIST, text="Let me look."), "There is **one** deal.")
    reply = chat.say("How many deals?")
    assert [data["status"] for data in reply.all("tool")] == ["running", "succeeded"]
    assert (reply.status, reply.text) == ("done", "Let me look.There is **one** deal.")
    assert len(reply.all("token")) > 2
    assert json.loads(each_model.requests[1].results[0])["items"][0]["title"] == "Acme"
    assert reply.done["tokens"] == 2 * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert "<strong>one</strong>" in chat.page()
    assert "Find records" in reply.shown


def test_the_model_is_offered_what_the_user_may_do(ws, model):
    for user in (ws.member, ws.viewer):
        Chat(ws, user).say()
    member, viewer = (set(request.tools) for request in model.requests)
    assert {"monark_update_record", "workspace_search", "load_tools"} <= member
    assert "monark_list_records" in viewer
    assert not {"monark_update_record", "monark_create_model"} & viewer
    assert Chat(ws, ws.outsider).send().status_code == 403
    assert Chat(ws, None).send().status_code == 401


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("monark_get_record", "{not json"), "not valid JSON"),
        (("monark_get_record", "[1]"), "must be a JSON object"),
        (("monark_list_records", {"key": "deals", "colour": "red"}), "no such argument"),
        (("monark_create_record", {"key": "deals", "data": {"amont": 1}}), "amount"),
        (("monark_create_model", {"key": "more"}), "data-models.manage-schema"),
    ],
)
@pytest.mark.one_database
def test_a_bad_call_goes_back_to_the_model_and_the_turn_goes_on(
    each_model, chat, deal, call, words
):
    each_model.will(Calls(call), "Sorry.")
    reply = chat.say()
    assert (reply.statuses, reply.status, reply.text) == (["failed"], "done", "Sorry.")
    assert "proposed" not in [data["status"] for data in reply.all("tool")]
    assert words in each_model.requests[1].results[0]


def test_a_call_that_was_cut_off_never_runs(model, chat, deal):
    model.will(Calls(("monark_list_models", {}), ("monark_list_models", ""), cut=True))
    assert chat.say().statuses == ["succeeded", "failed"]


def test_a_turn_has_sixteen_steps_and_can_be_continued(model, chat):
    model.otherwise = Calls(("monark_whoami", {}))
    assert chat.say().status == "max_steps"
    assert len(model.requests) == 16
    model.otherwise = "At last."
    assert chat.retry().text == "At last."


@pytest.mark.parametrize(
    ("failure", "words"),
    [(Fails(429), "rate limit"), (Fails(500), "had an error"), (BreaksOff("Hal"), "broke off")],
)
@pytest.mark.one_database
def test_a_provider_failure_is_a_message_with_retry(each_model, chat, deal, failure, words):
    each_model.will(Calls(LIST), failure, "One.")
    reply = chat.say()
    assert words in reply.errors[0]
    assert "data-retry" in chat.page()
    again = chat.retry()
    assert (again.text, again.errors, again.calls) == ("One.", [], [])
    assert chat.web.post(f"/chat/{chat.id}/retry", json={}).status_code == 409
    assert chat.say().text == "Done."


def test_with_no_model_the_chat_says_how_to_connect_one(ws, chat, monkeypatch):
    assert "No AI model is connected" in chat.web.get("/chat").text
    reply = chat.say("Hello")
    assert "MONARK_MODEL" in reply.errors[0]
    assert not reply.text
    with stand_in_model(ws, monkeypatch):
        assert chat.retry().text == "Done."


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"content": "x" * 32_001}, 413, "32,000"),
        ({"content": "  "}, 400, "content"),
        ({"content": "Hi", "conversationId": "cnv_none"}, 404, "no such conversation"),
        ({"content": "Hi", "assistant": "none"}, 404, "Valid: default"),
        ({"content": ["Hi"]}, 400, "content"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_kept(model, chat, body, status, words):
    response = chat.web.post("/chat/stream", json=body)
    assert (response.status_code, words in str(response.json["error"])) == (status, True)
    assert "data-open-conversation" not in chat.web.get("/chat/conversations").text


def test_text_that_no_database_can_keep_is_replaced(model, chat):
    model.will("Nul\0here")
    assert "Nul\ufffdhere" in chat.say().shown


def test_stop_from_another_process_ends_the_stream_and_keeps_what_was_said(ws, each_model, chat):
    each_model.will(Pauses("So far", " and never this"))
    chunks = chat.send().iter_encoded()
    read_until(chunks, b"So far")
    elsewhere = Workspace(ws.settings)
    other = Chat(elsewhere, ws.member)
    other.id = chat.id
    other.stop()
    elsewhere.engine.dispose()
    name, done = parse_events(b"".join(chunks).decode())[-1]
    assert (name, words_of(done["html"])) == ("done", "Go on So far Stopped.")
    assert chat.say().text == "Done."
    assert "So far Stopped. Go on Done." in words_of(chat.page())
    assert "*Stopped.*" in chat.web.get(f"/chat/{chat.id}/export").text


def test_hanging_up_stops_the_turn_unless_it_was_to_keep_going(model, chat):
    for headers, ending in (({}, "So far Stopped."), ({"X-Keep-Going": "1"}, "So far and on")):
        model.will(pause := Pauses("So far", " and on"))
        response = chat.web.post("/chat/stream", json={"content": "Hi"}, headers=headers)
        read_until(response.iter_encoded(), b"So far")
        pause.resume.set()
        response.close()
        turn = chat.web.get(f"/chat/{response.headers['X-Conversation-Id']}/turns/0")
        assert words_of(turn.text) == f"Hi {ending}"


def test_a_new_message_takes_over_from_an_answer_under_way(ws, each_model, chat):
    each_model.will(pause := Pauses("Old", " answer"), "New answer")
    first = threading.Thread(target=lambda: chat.send("First").text)
    first.start()
    wait_for(lambda: each_model.pauses and chat.id)
    second = Chat(ws, ws.member)
    second.id = chat.id
    assert second.say("Second").text == "New answer"
    pause.resume.set()
    first.join()
    assert "Old" not in chat.page()


def test_a_turn_whose_process_died_offers_retry(ws, model, chat, advance_clock):
    with ws.acting_as(ws.member) as actor:
        chat.id = send_message(actor, NewMessage(content="Hello")).conversation_id
    assert 'data-state="working"' in chat.page()
    advance_clock(seconds=30)
    assert "The server stopped" in chat.page()
    assert chat.retry().text == "Done."


@pytest.mark.one_database
def test_keep_alives_flow_and_no_connection_is_held_while_the_model_is_silent(
    ws, model, chat, monkeypatch
):
    monkeypatch.setattr(sse, "KEEP_ALIVE_SECONDS", 0)
    model.will(pause := Pauses("Wait", " now"))
    response = chat.send()
    assert response.headers["X-Accel-Buffering"] == "no"
    chunks = response.iter_encoded()
    read_until(chunks, b"Wait")
    read_until(chunks, b": keep-alive")
    assert ws.engine.pool.checkedout() == 0
    pause.resume.set()
    assert b"event: done" in b"".join(chunks)


@pytest.mark.one_database
def test_past_the_limit_on_streams_a_message_is_refused_until_one_ends(
    ws, model, chat, monkeypatch
):
    monkeypatch.setattr(sse, "_slots", threading.BoundedSemaphore(1))
    assert chat.send("").status_code == 400
    held = chat.send()
    refused = []
    other = threading.Thread(target=lambda: refused.append(Chat(ws, ws.teammate).send()))
    other.start()
    other.join()
    assert refused[0].status_code == 429
    held.close()
    assert chat.say().status == "done"


def test_page_context_goes_in_the_message_and_leaves_the_prefix_alone(ws, each_model, chat, deal):
    chat.say("Hello")
    chat.say("What is this?", context={"subject": deal["id"], "path": "/data/deals"})
    before, after = each_model.requests
    assert (after.system, after.tools) == (before.system, before.tools)
    assert after.user_texts[0] == before.user_texts[0]
    assert f'"id":"{deal["id"]}","title":"Acme"' in after.user_texts[1]
    assert "<context>" not in words_of(chat.page())

    ws.set_role("viewer", "chat.use")
    Chat(ws, ws.viewer).say("And this?", context={"subject": deal["id"]})
    assert "Acme" not in each_model.requests[-1].user_texts[0]


@pytest.mark.one_database
def test_anthropic_is_asked_to_cache_the_prefix_and_the_history(model, chat):
    chat.say()
    chat.say()
    body = model.requests[1].body
    assert "cache_control" in body["system"][-1]
    marked = ["cache_control" in block for one in body["messages"] for block in one["content"]]
    assert marked == [False, False, False, True]


@pytest.mark.one_database
def test_thinking_that_a_changed_prefix_has_voided_is_not_sent(ws, model, chat):
    chat.say()
    define_assistant(ws, instructions="Speak like a pirate.")
    chat.say()
    chat.say()
    kinds = [one["content"][0]["type"] for one in model.requests[-1].body["messages"][1::2]]
    assert kinds == ["text", "thinking"]


@pytest.mark.one_database
@pytest.mark.parametrize("providers", [("openai", "anthropic"), ("anthropic", "openai")])
def test_a_conversation_survives_a_change_of_provider(ws, chat, deal, monkeypatch, providers):
    for provider in providers:
        with stand_in_model(ws, monkeypatch, provider) as model:
            model.will(Calls(LIST))
            assert chat.say().text == "Done."
    assert len(model.requests[-1].results) == 2


def test_a_long_history_is_trimmed_and_a_step_costs_the_same_queries(
    ws, each_model, chat, monkeypatch
):
    monkeypatch.setattr(history, "MAX_MESSAGES", 7)
    monkeypatch.setattr(lease, "TICK_SECONDS", 60)  # A slow answer would add a look at the lease.
    counts = []
    for _ in range(6):
        each_model.will(Calls(("monark_whoami", {})))
        with ws.queries() as statements:
            assert chat.say("The same again").text == "Done."
        counts.append(len(statements))
    assert len(each_model.requests[-1].user_texts) <= 3
    assert len(set(counts[1:])) == 1
    assert counts[-1] <= 33


@pytest.mark.one_database
def test_a_small_context_gets_less_history_and_then_fewer_results(ws, each_model, chat):
    make_model(ws)
    add_record(ws, name="Long", notes="word " * 4000)
    each_model.max_prompt_bytes = 7000
    chat.say("old " * 1000)
    each_model.will(Calls(LIST))
    assert chat.say("new " * 800).text == "Done."
    assert each_model.requests[-1].results == [history.LEFT_OUT]
    assert "more than the model can read" in chat.say("x" * 7000).errors[0]
    assert chat.say("Short").text == "Done."
    # Thinking that was signed with the longer history is refused once, and then left out.
    assert all("thinking" in refusal for refusal in each_model.refusals)
    each_model.refusals.clear()


@pytest.mark.one_database
def test_a_large_result_stays_within_its_budget(ws, model, chat):
    make_model(ws)
    rows = [{"name": f"Deal {number}", "notes": "x" * 20_000} for number in range(10)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": rows})
    model.will(Calls(LIST))
    chat.say()
    (result,) = model.requests[1].results
    assert len(result) < 60_000
    assert json.loads(result)["nextCursor"]


def test_navigate_only_shows_a_button(model, chat):
    model.will(
        Calls(
            ("navigate", {"url": "/wiki", "label": "the wiki"}),
            ("navigate", {"url": "//example.com", "label": "away"}),
        )
    )
    reply = chat.say()
    assert reply.statuses == ["succeeded", "failed"]
    assert 'href="/wiki">Go to the wiki' in reply.html
    assert "Go to away" not in reply.html
