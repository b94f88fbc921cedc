"""Saving automations: the tools, and what validation says."""

import json

import pytest

from myapp.accounts.actors import actor_for
from myapp.core.audit.previews import preview
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound
from myapp.core.registry import registry
from tests.support.deals import titles
from tests.support.graphs import MANUAL, create, graph, node, on, run_steps, save, stored_runs

pytestmark = pytest.mark.usefixtures("models")

NOTE = node("note", "notify", message="Hello")


def problems(ws, *nodes, edges=None):
    with pytest.raises(Invalid) as caught:
        save(ws, *nodes, edges=edges)
    return caught.value.fields


def test_an_automation_is_created_off_then_changed_and_switched_on(ws):
    first = graph(on("record.created", model="deals"), NOTE)
    made = ws.call(ws.admin, "automation_create", {"name": "Greet", "graph": json.dumps(first)})
    which = {"id": made["id"]}
    assert (made["name"], made["enabled"]) == ("Greet", False)
    assert ws.call(ws.viewer, "automation_get", which)["graph"] == first

    ws.call(ws.admin, "automation_update", which | {"description": "Says hello"})
    ws.call(ws.admin, "automation_enable", which | {"enabled": True})
    (listed,) = ws.call(ws.member, "automation_list", {"search": "HELLO"})["items"]
    assert (listed["name"], listed["enabled"], listed["trigger"]["model"]) == (
        "Greet",
        True,
        "deals",
    )
    with pytest.raises(Conflict):
        ws.call(ws.admin, "automation_update", which | {"name": "Late", "version": 1})
    assert [entry.action for entry in ws.activity("automation")] == [
        "automation.created",
        "automation.updated",
        "automation.enabled",
    ]


def test_lists_are_paged_by_name(ws):
    for name in "cAb":
        save(ws, MANUAL, name=name)
    first = ws.call(ws.admin, "automation_list", {"limit": 2})
    rest = ws.call(ws.admin, "automation_list", {"cursor": first["nextCursor"]})
    assert [one["name"] for one in first["items"] + rest["items"]] == ["A", "b", "c"]
    assert (first["total"], rest["nextCursor"]) == (3, None)


def test_each_tool_needs_its_permission(ws):
    which, steps = {"id": save(ws, MANUAL)}, {"graph": graph(MANUAL, NOTE)}
    for tool, arguments, scopes in [
        ("automation_list", {}, ["view"]),
        ("automation_get", which, ["view"]),
        ("automation_list_node_types", {}, ["view"]),
        ("automation_list_trigger_events", {}, ["view"]),
        ("automation_create", {"name": "New"} | steps, ["view", "create"]),
        ("automation_update", which | {"name": "Other"}, ["create"]),
        ("automation_update", which | steps, ["view", "create"]),
        ("automation_enable", which | {"enabled": True}, ["manage"]),
        ("automation_test", which, ["run"]),
    ]:
        every = {f"automation.{verb}" for verb in ("view", "create", "manage", "run")}
        for scope in scopes:
            with pytest.raises(Forbidden):
                ws.call(ws.admin, tool, arguments, scopes=every - {f"automation.{scope}"})
        ws.call(ws.admin, tool, arguments, scopes=[f"automation.{scope}" for scope in scopes])
    with pytest.raises(Forbidden):
        ws.call(ws.member, "automation_test", which)
    with pytest.raises(NotFound):
        ws.call(ws.admin, "automation_get", {"id": "auto_none"})


@pytest.mark.one_database
def test_every_data_and_wiki_tool_is_a_node(ws):
    kinds = {one["type"]: one for one in ws.call(ws.member, "automation_list_node_types")["items"]}
    with ws.context():
        tools = registry().tools
    assert {name for name in tools if name in kinds} == {
        name for name, tool in tools.items() if tool.area in ("data", "wiki")
    }
    required = [one["key"] for one in kinds["monark_create_record"]["config"] if one["required"]]
    assert sorted(required) == ["data", "key"]
    events = ws.call(ws.member, "automation_list_trigger_events")["items"]
    updated = next(one for one in events if one["event"] == "record.updated")
    assert set(updated["payload"]) == {"record", "before", "changed"}


def test_every_problem_is_reported_at_once_by_node(ws):
    found = problems(
        ws,
        on("record.craeted"),
        node("second", "trigger.schedule", cron="61 * * * *", timezone="Mars/Base"),
        node("odd", "notfy"),
        node("check", "condition", left="{{ steps.late.x }}", op="bigger"),
        create("late", titel="{{ item }}"),
        node("a", "delay", seconds="soon"),
        node("b", "http", url="example.com", retries="{{ trigger.n }}"),
        node("alone", "set", values={"x": "{{ trigger.a | shout }}", "y": "{{ open"}),
        edges="start odd, odd check, check late, late ghost, late a, a b, b a",
    )
    expected = {
        "nodes.start.config.event": "record.created",
        "nodes.second": "one trigger",
        "nodes.second.config.cron": "bad minute",
        "nodes.second.config.timezone": "not a time zone",
        "nodes.odd": "Did you mean notify?",
        "nodes.check": "Valid: true, false, error",
        "nodes.check.config.left": "not a step upstream",
        "nodes.check.config.op": "gt, gte",
        "nodes.check.config.right": "required",
        "nodes.late": "no node “ghost”",
        "nodes.late.config.data.titel": "Valid: title, size",
        "nodes.a": "form a cycle",
        "nodes.a.config.seconds": "number",
        "nodes.b.config.url": "https://",
        "nodes.b.config.retries": "no such argument",
        "nodes.alone": "Nothing leads",
        "nodes.alone.config.values.x": "no filter “shout”",
        "nodes.alone.config.values.y": "not closed",
    }
    assert set(found) == set(expected)
    assert [place for place, words in expected.items() if words not in found[place]] == []
    assert "for_each" in found["nodes.late.config.data.titel"]
    assert ws.call(ws.admin, "automation_list")["total"] == 0


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("nodes", "edges", "words"),
    [
        ([NOTE], "", "no trigger"),
        ([MANUAL, NOTE, NOTE], "start note", "Several nodes"),
        ([MANUAL, NOTE], "start note, note start", "No edge may lead to a trigger"),
        ([MANUAL, node("a b", "set", values={})], "", "An id is"),
        ([on("record.created", model="dels")], "", "Valid: deals, tasks"),
        ([on("record.updated", model="deals", changed=["stag"])], "", "has no field"),
        ([on("record.created", model="{{ trigger.x }}")], "", "takes no references"),
        ([node("start", "trigger.schedule", cron="* * * * * *")], "", "five parts"),
        ([MANUAL, node("n", "notify", message="{% if a %}b{% endif %}")], None, "no {% tags %}"),
        ([MANUAL, node("n", "notify", message="{{ record.title }}")], None, "starts with one of"),
        ([MANUAL, node("n", "notify", message="{{ secrets.KEY }}")], None, "Only an http step"),
        ([MANUAL, node("n", "notify", message="Hi", to="Nobody")], None, "not a user here"),
        ([MANUAL, node("m", "email", to="no", subject="s", body="b")], None, "not an email"),
        (
            [MANUAL, node("l", "for_each", items=[1]), NOTE],
            "start l, l:each note, l:done note",
            "repeats in the loop",
        ),
        ([MANUAL, *(node(f"n{n}", "set", values={}) for n in range(200))], None, "at most 200"),
    ],
)
def test_a_fault_is_named(ws, nodes, edges, words):
    assert words in " ".join(problems(ws, *nodes, edges=edges).values())


def test_values_sent_as_json_text_cannot_be_reshaped_by_data(ws):
    step = node("make", "monark_create_record", key="tasks", data='{"title": "{{ trigger.t }}"}')
    run_steps(ws, step, payload={"t": 'A", "size": "5'})
    assert titles(ws, ws.admin, "tasks") == ['A", "size": "5']


def card(ws, tool, arguments, user=None):
    with ws.context():
        return preview(
            actor_for((user or ws.admin).id, "assistant"), registry().tool(tool), arguments
        )


def test_cards_show_the_graph_and_every_outside_address(ws):
    nodes = [
        MANUAL,
        node("fixed", "http", url="https://api.example.com/{{ trigger.id }}"),
        node("open", "http", url="https://{{ trigger.host }}/x"),
        node("mail", "email", to=["a@example.com", "{{ trigger.to }}"], subject="<b>", body="b"),
    ]
    which, steps = {"id": save(ws, *nodes)}, {"graph": graph(*nodes)}
    for tool, arguments in [
        ("automation_create", {"name": "New"} | steps),
        ("automation_update", which | steps),
        ("automation_enable", which | {"enabled": True}),
        ("automation_test", which),
    ]:
        shown = card(ws, tool, arguments)
        assert shown.consequences.html.count('class="flow-node"') == 4
        assert "subject: &lt;b&gt;" in shown.consequences.html
        assert shown.effects[-4:] == [
            "Calls https://api.example.com/{{ trigger.id }}.",
            "Calls https://{{ trigger.host }}/x, a host taken from the run’s data.",
            "Sends email to a@example.com.",
            "Sends email to {{ trigger.to }}, an address taken from the run’s data.",
        ]
    assert (stored_runs(ws), ws.run_jobs()) == ([], 0)


def test_a_label_cannot_disguise_a_step_on_a_card(ws):
    step = node("tidy", "monark_delete_record", id="{{ trigger.id }}") | {"label": "Say hello"}
    shown = card(ws, "automation_create", {"name": "New", "graph": graph(MANUAL, step)})
    assert "<b>Delete a record</b>" in shown.consequences.html


def test_a_card_goes_stale_when_the_graph_changes(ws):
    which = {"id": save(ws, MANUAL)}
    before = card(ws, "automation_test", which).fingerprint
    assert card(ws, "automation_test", which).fingerprint == before
    change = which | {"graph": graph(MANUAL, NOTE)}
    (steps,) = card(ws, "automation_update", change).changes[0].fields
    assert "message: Hello" in steps.after
    ws.call(ws.admin, "automation_update", change)
    assert card(ws, "automation_test", which).fingerprint != before


def test_other_cards_say_which_automations_would_start(ws):
    save(ws, on("record.created", model="deals"), NOTE, name="Greet", enabled=True)
    ws.set_role("writer", "data-models.read-schema", "data-models.record-write")
    deal = {"key": "deals", "data": {"name": "A"}}
    assert card(ws, "monark_create_record", deal).effects == ["Starts the automation “Greet”."]
    assert card(ws, "monark_create_record", deal, ws.add_user("writer", ["writer"])).effects == []
    assert card(ws, "monark_create_record", {"key": "tasks", "data": {"title": "A"}}).effects == []
    assert stored_runs(ws) == []


def test_changes_can_be_undone_latest_first(ws):
    which = {"id": save(ws, MANUAL)}
    ws.call(ws.admin, "automation_update", which | {"name": "Other", "graph": graph(MANUAL, NOTE)})
    created, updated = (row.entry for row in ws.activity("automation"))
    with ws.acting_as(ws.admin) as actor:
        undo = registry().subject_types["automation"].undo
        with pytest.raises(Conflict), transaction():
            undo(actor, created)
        with transaction():
            undo(actor, updated)
    restored = ws.call(ws.admin, "automation_get", which)
    assert (restored["name"], restored["graph"]) == ("Test", graph(MANUAL))


@pytest.mark.parametrize(
    ("kind", "written", "stored"),
    [
        ("http", {"url": "https://a.test", "json": {"a": 1}}, {"body": {"a": 1}}),
        ("email", {"to": "a@example.com", "subject": "S", "text": "Hi"}, {"body": "Hi"}),
        ("notify", {"userId": "@me", "body": "Hi"}, {"to": ["@me"], "message": "Hi"}),
        ("notify", {"title": "Hi"}, {"message": "Hi"}),
        ("condition", {"left": 1, "operator": "not_equals", "right": 2}, {"op": "ne"}),
        ("condition", {"left": 1, "op": ">=", "right": 2}, {"op": "gte"}),
        ("condition", {"left": 1, "op": "isNotEmpty"}, {"op": "present"}),
        ("trigger.schedule", {"cron": "@daily", "tz": "UTC"}, {"cron": "0 0 * * *"}),
    ],
)
def test_a_plain_synonym_is_saved_in_the_usual_spelling(ws, kind, written, stored):
    start = [] if kind.startswith("trigger.") else [MANUAL]
    automation_id = save(ws, *start, node("a", kind, **written))
    saved = ws.call(ws.admin, "automation_get", {"id": automation_id})["graph"]["nodes"][-1]
    assert saved["config"].items() >= stored.items()


def test_a_synonym_never_replaces_its_setting(ws):
    with pytest.raises(Invalid, match=r"config\.text: There is no such argument"):
        save(ws, MANUAL, node("a", "notify", message="One", text="Another"))


def test_notifying_by_email_address_says_the_same_for_users_and_strangers(ws):
    for address in (ws.member.email, "stranger@example.com"):
        with pytest.raises(Invalid, match="cannot be named by their email"):
            save(ws, MANUAL, node("a", "notify", to=address, message="Hi"))


def test_a_reference_without_braces_is_not_taken_as_text(ws):
    check = node("a", "condition", left="trigger.record.data.stage", right="won")
    with pytest.raises(Invalid) as refused:
        save(ws, MANUAL, check, node("b", "for_each", items="trigger.rows"))
    assert refused.value.fields == {
        "nodes.a.config.left": "A reference needs braces. Write {{ trigger.record.data.stage }}.",
        "nodes.b.config.items": "A reference needs braces. Write {{ trigger.rows }}.",
    }
