"""How a run goes through its graph."""

import json

import pytest

from myapp.automations.engine import execution, jobs
from myapp.automations.engine.housekeeping import prune
from myapp.automations.nodes.logic import SetValues
from myapp.core.errors import NotFound
from tests.support.deals import add_record, titles
from tests.support.graphs import (
    MANUAL,
    create,
    get_run,
    graph,
    inbox,
    node,
    on,
    run_steps,
    save,
    start,
    statuses,
    stored_runs,
)
from tests.support.smtp import mail_server

pytestmark = pytest.mark.usefixtures("models")


def value(node_id, template=1):
    return node(node_id, "set", values={"v": template})


def tasks(ws):
    return titles(ws, ws.admin, "tasks", sort="title")


def test_a_test_returns_at_once_and_every_step_is_recorded(ws):
    automation = save(
        ws, MANUAL, create("make", title="For {{ trigger.who }}", size="{{ trigger.n }}")
    )
    started = ws.call(
        ws.admin, "automation_test", {"id": automation, "payload": {"who": "Ada", "n": 3}}
    )
    assert (get_run(ws, started["runId"])["status"], tasks(ws)) == ("pending", [])
    ws.run_jobs()
    run = get_run(ws, started["runId"])
    assert run["status"] == "succeeded"
    assert run["steps"][0]["output"] == {"who": "Ada", "n": 3}
    assert run["steps"][1]["output"]["data"] == {"title": "For Ada", "size": 3}
    (entry,) = ws.activity("record.created")
    assert (entry.user_id, entry.channel, entry.client) == (ws.admin.id, "automation", "Test")


@pytest.mark.parametrize(
    ("amount", "taken"), [(5, ["high", "higher", "join"]), (1, ["low", "join"])]
)
def test_one_branch_is_taken_and_a_join_runs_once_after_it(ws, amount, taken):
    run = run_steps(
        ws,
        node("check", "condition", left="{{ trigger.amount }}", op=">", right=2),
        *map(value, ["join", "high", "higher", "low"]),
        edges="start join, start check, check:true high, high higher, higher join, check:false low, low join",
        payload={"amount": amount},
    )
    assert statuses(run) == [(name, "succeeded") for name in ("check", *taken)]


def test_loops_nest_and_forget_the_pass_before(ws):
    run = run_steps(
        ws,
        node("outer", "for_each", items="{{ trigger.groups }}"),
        node("check", "condition", left="{{ index }}", right=0),
        value("first", "yes"),
        node("inner", "for_each", items="{{ item }}"),
        create("make", title="{{ item }} {{ steps.first.v | default: 'no' }}"),
        create("after", title="z {{ steps.outer.count }}"),
        edges="start outer, outer:each check, check:true first, check:false inner, first inner,"
        "inner:each make, outer:done after",
        payload={"groups": [["a", "b"], [], ["c"]]},
    )
    assert tasks(ws) == ["a yes", "b yes", "c no", "z 3"]
    assert [step["iteration"] for step in run["steps"] if step["nodeId"] == "make"] == [
        "0.0",
        "0.1",
        "2.0",
    ]


def test_a_loop_takes_a_list_of_up_to_ten_thousand(ws):
    automation = save(
        ws, MANUAL, node("loop", "for_each", items="{{ trigger.items }}"), value("v", "{{ item }}")
    )
    full = start(ws, automation, {"items": list(range(1000))})
    assert [step["output"]["v"] for step in full["steps"][2:]] == list(range(1000))
    assert "at most 10,000" in start(ws, automation, {"items": [0] * 10_001})["steps"][1]["error"]
    assert "not a list" in start(ws, automation, {"items": {"a": 1}})["steps"][1]["error"]


def test_a_run_is_the_same_when_it_is_put_down_after_every_step(ws, monkeypatch):
    monkeypatch.setattr(jobs, "BATCH_SECONDS", 0)
    run = run_steps(
        ws,
        value("prefix", "p"),
        node("loop", "for_each", items=["a", "b"]),
        node("found", "monark_list_records", key="tasks"),
        create("make", title="{{ steps.prefix.v }}{{ item }}{{ steps.found.total }}"),
    )
    assert (run["status"], tasks(ws)) == ("succeeded", ["pa0", "pb1"])


def test_a_reference_that_does_not_resolve_fails_the_step(ws):
    run = run_steps(ws, create("make", title="For {{ trigger.who }}"), value("never"))
    assert (run["status"], statuses(run), tasks(ws)) == ("failed", [("make", "failed")], [])
    assert "{{ trigger.who }} does not resolve" in run["steps"][1]["error"]


def test_an_error_edge_takes_the_failure(ws):
    run = run_steps(
        ws,
        node(
            "batch",
            "monark_write_records",
            key="tasks",
            create=[{"data": {"title": "Half"}}, {"data": {}}],
        ),
        value("never"),
        value("why", "{{ steps.batch.error }}"),
        edges="start batch, batch never, batch:error why",
    )
    assert (run["status"], statuses(run)) == (
        "succeeded",
        [("batch", "failed"), ("why", "succeeded")],
    )
    assert "required" in run["steps"][2]["output"]["v"]
    assert tasks(ws) == []


def test_a_step_that_raises_fails_only_its_run(ws, monkeypatch):
    monkeypatch.setattr(SetValues, "run", lambda *_: 1 / 0)
    run = run_steps(ws, create("make", title="Kept"), value("broken"))
    assert (run["status"], tasks(ws)) == ("failed", ["Kept"])
    assert "Something went wrong" in run["steps"][2]["error"]


def test_runs_are_bounded_in_steps_and_in_size(ws, monkeypatch):
    doubling = [value("s0", "x" * 50_000)]
    doubling += [value(f"s{n + 1}", [f"{{{{ steps.s{n}.v }}}}"] * 4) for n in range(12)]
    assert "at most 4 MB" in run_steps(ws, *doubling)["steps"][-1]["error"]
    monkeypatch.setattr(execution, "MAX_STEPS", 5)
    assert (
        "at most 5 steps"
        in run_steps(ws, node("l", "for_each", items=[0] * 9), value("v"))["error"]
    )


def test_delays_hold_no_worker_and_do_not_add_up(ws, advance_clock):
    run = run_steps(
        ws,
        node("long", "delay", seconds=300),
        node("short", "delay", seconds=100),
        *(create(name, title=name) for name in "cba"),
        edges="start long, start short, start a, short b, long c",
    )
    assert (run["status"], tasks(ws), ws.run_jobs()) == ("waiting", ["a"], 0)
    for seconds, made in [(101, ["a", "b"]), (200, ["a", "b", "c"])]:
        advance_clock(seconds=seconds)
        ws.run_jobs()
        assert tasks(ws) == made
    assert {status for _, status in statuses(get_run(ws, run["runId"]))} == {"succeeded"}


def test_a_run_keeps_the_graph_that_it_started_with(ws, advance_clock):
    run = run_steps(ws, node("wait", "delay", seconds=60), create("make", title="Old"))
    change = {"id": run["automationId"], "graph": graph(MANUAL, create("make", title="New"))}
    ws.call(ws.admin, "automation_update", change)
    advance_clock(seconds=61)
    ws.run_jobs()
    assert tasks(ws) == ["Old"]


def test_a_cancelled_run_goes_no_further(ws, advance_clock):
    run_id = run_steps(ws, node("wait", "delay", seconds=60), create("make", title="Late"))["runId"]
    assert ws.web(ws.member).post(f"/automation/runs/{run_id}/cancel").status_code == 403
    assert ws.web(ws.admin).post(f"/automation/runs/{run_id}/cancel").status_code == 302
    advance_clock(seconds=61)
    ws.run_jobs()
    run = get_run(ws, run_id)
    assert (run["status"], statuses(run), tasks(ws)) == ("cancelled", [("wait", "cancelled")], [])


def test_a_retry_goes_on_from_the_failed_step(ws, builder):
    deal = add_record(ws, name="Gone")
    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"]})
    fetch = node("get", "monark_get_record", id=deal["id"])
    run_id = run_steps(
        ws, create("one", title="A"), fetch, create("two", title="{{ steps.get.title }}")
    )["runId"]
    ws.call(ws.admin, "monark_restore_record", {"id": deal["id"]})
    assert ws.web(builder).post(f"/automation/runs/{run_id}/retry").status_code == 403
    for _twice in range(2):
        ws.web(ws.admin).post(f"/automation/runs/{run_id}/retry")
    ws.run_jobs()
    assert (get_run(ws, run_id)["status"], tasks(ws)) == ("succeeded", ["A", "Gone"])


def test_a_dry_run_keeps_nothing_yet_steps_see_each_other(ws):
    save(ws, on("record.created"), value("echo"), enabled=True)
    run = run_steps(
        ws,
        create("make", title="Draft"),
        node("wait", "delay", seconds=3600),
        node("change", "monark_update_record", id="{{ steps.make.id }}", data={"size": 2}),
        node("note", "notify", message="Hello"),
        node("mail", "email", to="a@example.com", subject="{{ steps.change.data.size }}", body="b"),
        value("needs_mail", "{{ steps.mail.to }}"),
        node("found", "monark_list_records", key="tasks"),
        dryRun=True,
    )
    steps = {step["nodeId"]: step for step in run["steps"]}
    assert (run["status"], steps["found"]["output"]["total"]) == ("succeeded", 1)
    assert [name for name, status in statuses(run) if status == "skipped"] == ["mail", "needs_mail"]
    assert steps["mail"]["input"]["subject"] == "2"
    assert (tasks(ws), inbox(ws, ws.admin), len(stored_runs(ws))) == ([], [], 1)
    assert ws.activity("record.") == []


def test_the_owner_hears_of_failures_once_until_they_have_read(ws):
    save(ws, on("record.created", model="deals"), value("v", "{{ trigger.nope }}"), enabled=True)
    with mail_server(ws.settings) as mailbox:
        for name in "AB":
            add_record(ws, name=name)
        ws.run_jobs()
        assert [(note.title, note.count) for note in inbox(ws, ws.admin)] == [("“Test” failed", 2)]
        assert mailbox.recipients == [[ws.admin.email]]
        ws.web(ws.admin).post("/automation/inbox/read")
        add_record(ws, name="C")
        ws.run_jobs()
        assert (len(inbox(ws, ws.admin)), len(mailbox.messages)) == (2, 2)


def test_old_runs_are_pruned_unless_they_are_still_going(ws, advance_clock):
    over = run_steps(ws, value("v"))["runId"]
    going = run_steps(ws, node("wait", "delay", seconds=90 * 86_400))["runId"]
    advance_clock(days=31)
    with ws.context():
        prune()
    assert get_run(ws, going)["status"] == "waiting"
    with pytest.raises(NotFound):
        get_run(ws, over)


def test_deleting_an_automation_ends_its_runs(ws, advance_clock):
    run = run_steps(ws, node("wait", "delay", seconds=60), create("make", title="Late"))
    assert ws.web(ws.member).post(f"/automation/{run['automationId']}/delete").status_code == 403
    ws.web(ws.admin).post(f"/automation/{run['automationId']}/delete")
    advance_clock(seconds=61)
    ws.run_jobs()
    assert (stored_runs(ws), tasks(ws)) == ([], [])


def test_progress_is_a_fragment_that_says_when_it_is_over(ws):
    run = run_steps(ws, node("wait", "delay", seconds=60))
    path, web = f"/automation/runs/{run['runId']}/progress", ws.web(ws.admin)
    assert 'data-finished="false"' in web.get(path).text
    web.post(f"/automation/{run['automationId']}/runs/cancel")
    assert 'data-finished="true"' in web.get(path).text
    assert ws.web(ws.outsider).get(path).status_code == 403


def test_the_command_finishes_a_test_before_it_returns(ws):
    page = node("page", "wiki_create_page", title="Notes")
    automation = save(ws, MANUAL, page, create("make", title="{{ steps.page.title }}"))
    result = ws.command("call", ws.admin.email, "automation_test", json.dumps({"id": automation}))
    assert get_run(ws, json.loads(result.stdout)["runId"])["status"] == "succeeded"
    assert tasks(ws) == ["Notes"]
