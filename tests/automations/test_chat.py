import json

import pytest

from tests.support.chat import Chat
from tests.support.deals import add_record, titles
from tests.support.graphs import create, graph, node, on
from tests.support.models import Calls, stand_in_model


def latest(request):
    return json.loads(request.results[-1])


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_model_builds_corrects_tests_and_polls_an_automation(ws, monkeypatch, provider):
    def draft(event, field):
        check = node(
            "large", "condition", left="{{ trigger.record.data.amount }}", op="gt", right=1000
        )
        task = create("task", **{field: "Call {{ trigger.record.title }}"})
        return {"name": "Large deals", "graph": graph(on(event, model="deals"), check, task)}

    def correct(request):
        assert "record.created" in request.results[-1]
        assert "Valid: title, size" in request.results[-1]
        return Calls(("automation_create", draft("record.created", "title")))

    def poll(request):
        if latest(request).get("status") == "pending":
            ws.run_jobs()
        return Calls(("automation_get_run", {"runId": latest(request)["runId"]}))

    payload = {"record": {"title": "Sample", "data": {"amount": 5000}}}
    chat = Chat(ws, ws.admin)
    with stand_in_model(ws, monkeypatch, provider) as model:
        model.will(
            Calls(("automation_list_node_types", {}), ("automation_list_trigger_events", {})),
            Calls(("automation_create", draft("deal.created", "name"))),
            correct,
            lambda request: Calls(
                ("automation_test", {"id": latest(request)["id"], "payload": payload})
            ),
            poll,
            poll,
            lambda request: Calls(
                ("automation_enable", {"id": latest(request)["automationId"], "enabled": True})
            ),
        )
        turn = chat.say("Make a task for every large deal")
        assert turn.statuses == ["succeeded", "succeeded", "failed", "proposed"]
        for _card in ("create", "test", "enable"):
            assert (turn.status, 'class="flow-node"' in turn.html) == (
                "awaiting_confirmation",
                True,
            )
            turn = chat.confirm(turn.calls[-1])
    assert (turn.status, model.refusals) == ("done", [])
    polled = [json.loads(result).get("status") for result in model.requests[-1].results[-3:-1]]
    assert polled == ["pending", "succeeded"]
    add_record(ws, name="Acme", amount=2000)
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks") == ["Call Acme", "Call Sample"]
