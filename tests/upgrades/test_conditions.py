"""Conditions that were saved in 0.1.0 keep their meaning."""

import json
import sqlite3
from contextlib import closing

import pytest

from myapp.automations.graph.plan import saved_plan
from myapp.automations.graph.spans import saved_spans
from myapp.forms.delivery.records import wording
from myapp.forms.questions import Questions
from myapp.forms.schemas import Step
from tests.support.deals import add_record, make_model
from tests.support.graphs import MANUAL, graph, node, start
from tests.support.html_forms import OpenForm
from tests.support.workspace import Workspace
from tests.upgrades.test_mended_tickets import kept_copy


@pytest.fixture
def upgraded(new_settings, request):
    """Opens the kept workspace after these statements have changed it."""

    def after(*statements):
        settings = new_settings("sqlite")
        with closing(sqlite3.connect(kept_copy(settings))) as connection, connection:
            for statement, value in statements:
                connection.execute(statement, [json.dumps(value)])
        ws = Workspace(settings)
        request.addfinalizer(ws.engine.dispose)
        # The graph has the id that it has in other tests, and other steps.
        for cached in (saved_plan, saved_spans):
            cached.cache_clear()
            request.addfinalizer(cached.cache_clear)
        ws.admin = ws.add_user("upgrader", ["admin"])
        return ws

    return after


def test_an_automations_conditions(upgraded):
    held = [
        ("{{ trigger.record.data.name }}", "eq", "acme "),
        ("{{ trigger.record.data.name }}", "gt", "ab"),
        ("{{ trigger.record.data.code }}", "eq", 10),
        ("{{ trigger.record.data.code }}", "gt", 9),
        ("{{ trigger.tags }}", "contains", "urgent"),
    ]
    checks = [
        node(f"c{n}", "condition", left=a, op=op, right=b) for n, (a, op, b) in enumerate(held)
    ]
    ws = upgraded(
        ("UPDATE automation_graphs SET graph = ?", graph(MANUAL, *checks)),
        ('UPDATE automations SET "trigger" = ?', MANUAL),
    )
    make_model(ws, "things", [{"key": "name"}, {"key": "code"}])
    payload = {"record": add_record(ws, "things", name="ACME", code="010"), "tags": ["Urgent"]}
    run = start(ws, ws.call(ws.admin, "automation_list")["items"][0]["id"], payload)
    assert [step["output"] for step in run["steps"][1:]] == [{"result": True}] * len(held)


def test_a_forms_conditions_also_once_it_has_been_edited(upgraded):
    def asked(key, **more):
        return {"key": key, "label": key, "type": "text", "required": False, **more}

    fields = [
        asked("city"),
        asked("tube", showIf={"field": "city", "op": "eq", "value": "London"}),
        asked("train", showIf={"field": "city", "op": "ne", "value": "London"}),
    ]
    among = {"field": "city", "op": "in", "values": ["London", "Paris"]}
    steps = [
        {"title": "A", "fields": fields},
        {"title": "B", "showIf": among, "fields": [asked("zone")]},
    ]
    ws = upgraded(
        ("UPDATE forms SET status = 'published', access = 'signed-in', steps = ?", steps),
        ("UPDATE form_versions SET steps = ?", steps),
    )
    form = ws.call(ws.admin, "list-all-forms")["items"][0]

    def questions():
        return ws.call(ws.admin, "get-form-definition", {"id": form["id"]})["steps"]

    def kept():
        answers = {"city": "london", "tube": "x", "train": "x", "zone": "x"}
        ws.call(ws.admin, "submit-form", {"slug": form["slug"], "answers": answers})
        listed = ws.call(
            ws.admin, "list-submissions", {"formId": form["id"]}, opt_ins=["forms:pii"]
        )
        return {key for key, answer in listed["items"][0]["answers"].items() if answer}

    assert kept() == {"city", "tube", "zone"}
    # What an admin allowed to be delivered stays allowed.
    then, now = (Questions(list(map(Step.model_validate, one))) for one in (steps, questions()))
    assert all(wording(then, key) == wording(now, key) for key in ("tube", "zone"))
    ws.call(ws.admin, "update-form", {"id": form["id"], "steps": questions()})
    assert kept() == {"city", "tube", "zone"}
    OpenForm(ws.web(ws.admin), f"/forms/manage/{form['id']}").send({"q0.label": "Town"})
    assert (questions()[0]["fields"][0]["label"], kept()) == ("Town", {"city", "tube", "zone"})
