"""The step that waits for a yes or no, and typed answers from the model."""

import pytest
from werkzeug.wrappers import Response

from tests.support.deals import titles
from tests.support.graphs import create, get_run, inbox, node, run_steps
from tests.support.models import stand_in_model
from tests.support.website import website

pytestmark = pytest.mark.usefixtures("models")

BRANCHES = [create(name, title=name) for name in ("yes", "no", "late")]
EDGES = "start ask, ask:true yes, ask:false no, ask:error late"


def ask(ws, *more, edges=EDGES):
    question = node("ask", "approval", to=[ws.member.id, ws.viewer.id], message="May we?", days=2)
    return run_steps(ws, question, *BRANCHES, *more, edges=edges), inbox(ws, ws.member)[
        0
    ].answer_path


def answer(ws, user, path, word):
    return ws.web(user).post(path, data={"answer": word}, follow_redirects=True).text


def done(ws):
    ws.run_jobs()
    return titles(ws, ws.admin, "tasks")


@pytest.mark.parametrize("word", ["yes", "no"])
def test_the_first_answer_of_someone_who_was_asked_counts(ws, advance_clock, word):
    run, path = ask(ws)
    assert (run["status"], "Approve" in ws.web(ws.viewer).get("/inbox").text) == ("waiting", True)
    assert "Only those who were asked" in answer(ws, ws.admin, path, "yes")
    answer(ws, ws.viewer, path, word)
    assert "answered already" in answer(ws, ws.member, path, "no")
    assert done(ws) == [word]
    advance_clock(days=3)
    assert (done(ws), get_run(ws, run["runId"])["steps"][1]["output"]["by"]) == (
        [word],
        ws.viewer.id,
    )
    (note,) = inbox(ws, ws.member)
    assert (note.answer_path, ws.viewer.name in note.message) == (None, True)


def test_silence_fails_the_step(ws, advance_clock):
    _, path = ask(ws)
    for action in ("read", "clear"):
        ws.web(ws.member).post(f"/inbox/{action}")
    advance_clock(days=2, seconds=1)
    assert (done(ws), "Nobody answered" in inbox(ws, ws.member)[0].message) == (["late"], True)
    assert "no longer waits" in answer(ws, ws.member, path, "yes")


@pytest.mark.parametrize("end", ["runs/cancel", "delete"])
def test_the_question_ends_with_its_run(ws, end):
    run, path = ask(ws)
    ws.web(ws.admin).post(f"/automation/{run['automationId']}/{end}")
    assert inbox(ws, ws.member)[0].answer_path is None
    assert ("no longer waits" in answer(ws, ws.member, path, "yes"), done(ws)) == (True, [])


def test_an_answer_during_another_branchs_request_repeats_nothing(ws, advance_clock):
    with website(ws.settings) as site:
        site.answers.append(Response(status=503))
        run, path = ask(ws, node("call", "http", url=site.url), edges=f"{EDGES}, start call")
        answer(ws, ws.member, path, "yes")
        ws.run_jobs()
        advance_clock(seconds=3)
        assert (done(ws), len(site.requests)) == (["yes"], 2)
    assert get_run(ws, run["runId"])["status"] == "succeeded"


@pytest.mark.one_database
def test_the_model_gives_typed_fields_or_is_asked_again(ws, monkeypatch, advance_clock):
    wanted = [{"key": "kind", "choices": ["Bug", "Idea"]}, {"key": "size", "type": "integer"}]
    steps = (
        node("ask", "ask_model", prompt="It crashes", fields=wanted),
        create("make", title="{{ steps.ask.kind }}", size="{{ steps.ask.size }}"),
    )
    with stand_in_model(ws, monkeypatch, "openai") as model:
        model.will('{"kind": "Crash", "size": 1}', '```json\n{"kind": "bug", "size": "3"}\n```')
        run = run_steps(ws, *steps)
        assert "wrong kind" in run["steps"][1]["error"]
        advance_clock(seconds=3)
        ws.run_jobs()
    assert get_run(ws, run["runId"])["steps"][2]["output"]["data"] == {"title": "Bug", "size": 3}
