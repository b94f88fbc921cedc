"""Find means all, and retries with mended steps."""

import json

import pytest

from myapp.automations.engine import jobs
from myapp.automations.nodes import finding, tools
from tests.support.deals import add_record, read_record, titles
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
    stored_runs,
)
from tests.support.smtp import mail_server
from tests.support.website import website

pytestmark = pytest.mark.usefixtures("models")

FIND = node("find", "monark_list_records", key="tasks", sort="title")
LOOP = node("loop", "for_each", items="{{ steps.find.items }}")
MARK = node("mark", "set", values={"v": 1})


def add_tasks(ws, count):
    tasks = [{"title": f"T{n:03}", "size": n} for n in range(count)]
    return ws.call(ws.admin, "monark_write_records", {"key": "tasks", "create": tasks})["created"]


def change(ws, record, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": data})


def test_a_loop_writes_on_its_records_as_they_are_at_their_turn(ws, advance_clock):
    _, changed, unmatched, gone = add_tasks(ws, 4)
    find = node("find", "monark_list_records", key="tasks", where="size < 50")
    grow = {"id": "{{ item.id }}", "data": {"size": "{{ item.data.size | plus: 1 }}"}}
    wait = node("wait", "delay", seconds=60)
    run = run_steps(ws, find, wait, LOOP, node("grow", "monark_update_record", **grow))
    change(ws, changed, size=10)
    change(ws, unmatched, size=70)
    ws.call(ws.admin, "monark_delete_record", {"id": gone["id"]})
    advance_clock(seconds=61)
    ws.run_jobs()
    now = ws.call(ws.admin, "monark_list_records", FIND["config"])["items"]
    assert [task["data"]["size"] for task in now] == [1, 11, 70]
    assert "skipped records that no longer matched" in get_run(ws, run["runId"])["notice"]


def test_data_is_a_value_in_an_expression(ws):
    task, _ = add_tasks(ws, 2)
    sets = {"size": "size - {{ trigger.n }}", "title": "title || ' {{ trigger.text }}'"}
    run = run_steps(
        ws,
        node("find", "monark_list_records", key="tasks", where="title = {{ trigger.text }}"),
        node("set", "monark_update_record", id=task["id"], set=sets),
        payload={"n": -2, "text": "x' or 'a'='a"},
    )
    assert run["steps"][1]["output"]["items"] == []
    assert read_record(ws, task)["data"] == {"title": "T000 x' or 'a'='a", "size": 2}


def test_find_gets_every_match_or_says_that_it_did_not(ws, monkeypatch):
    add_tasks(ws, 128)
    run = run_steps(ws, FIND)
    assert (len(run["steps"][1]["output"]["items"]), run.get("notice")) == (128, None)
    cut = run_steps(ws, node("find", "monark_list_records", key="tasks", limit=110))
    assert (cut["status"], len(cut["steps"][1]["output"]["items"])) == ("succeeded", 110)
    assert "because of its limit" in cut["notice"]
    assert "because of its limit" in ws.web(ws.admin).get(f"/automation/runs/{cut['runId']}").text
    for module in (finding, tools):
        monkeypatch.setattr(module, "MAX_LOOP_ITEMS", 120)
    assert "128 match, and a step gets at most 120" in run_steps(ws, FIND)["steps"][1]["error"]


def test_a_long_loop_reads_its_list_once(ws, monkeypatch):
    monkeypatch.setattr(jobs, "BATCH_SECONDS", 0)
    add_tasks(ws, 20)
    with ws.queries() as statements:
        run_steps(ws, FIND, LOOP, node("v", "set", values={"n": "{{ steps.find.total }}"}))
    assert sum(one.startswith("SELECT") and "automation_steps" in one for one in statements) < 8


def mend(ws, automation, *nodes, user=None, edges=None):
    arguments = {"id": automation, "graph": graph(*nodes, edges=edges)}
    ws.call(user or ws.admin, "automation_update", arguments)


def test_every_failed_run_goes_on_with_the_mended_steps(ws):
    start, first = (
        on("record.created", model="deals"),
        create("a", title="{{ trigger.record.title }}"),
    )
    automation = save(ws, start, first, create("b", title="{{ trigger.nope }}"), enabled=True)
    for name in "XY":
        add_record(ws, name=name)
    ws.run_jobs()
    late, mended = create("late", title="Too late"), create("c", title="{{ steps.a.title }} done")
    mend(ws, automation, start, late, first, mended)
    assert ws.web(ws.member).post(f"/automation/{automation}/runs/retry").status_code == 403
    ws.web(ws.admin).post(f"/automation/{automation}/runs/retry")
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks", sort="title") == ["X", "X done", "Y", "Y done"]
    assert {run.status for run in stored_runs(ws)} == {"succeeded"}
    assert ws.web(ws.admin).get(f"/automation/runs/{stored_runs(ws)[0].id}").status_code == 200


def test_a_retry_goes_on_within_a_loop(ws):
    loop, keep = node("loop", "for_each", items=[1, "x", 3]), create("a", title="a{{ item }}")
    run = run_steps(ws, loop, keep, create("b", title="b{{ item }}", size="{{ item }}"))
    retry = f"/automation/runs/{run['runId']}/retry"
    mend(ws, run["automationId"], MANUAL, MARK)
    assert "no longer have" in ws.web(ws.admin).post(retry, follow_redirects=True).text
    mend(ws, run["automationId"], MANUAL, loop, keep, create("b", title="b{{ item }}"))
    ws.web(ws.admin).post(retry)
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks", sort="title") == ["a1", "a3", "ax", "b1", "b3", "bx"]


def test_a_retry_gives_nobody_anothers_data_or_permissions(ws, builder):
    start = on("record.created", model="deals")
    automation = save(ws, start, create("b", title="{{ trigger.nope }}"), enabled=True)
    add_record(ws, name="Secret")
    ws.run_jobs()
    mend(ws, automation, start, create("b", title="{{ trigger.record.title }}"), user=builder)
    retry = f"/automation/runs/{stored_runs(ws)[0].id}/retry"
    assert "may not see" in ws.web(builder).post(retry, follow_redirects=True).text
    assert stored_runs(ws)[0].status == "failed"


def test_a_late_failure_is_named_and_opening_it_marks_it_read(ws):
    loop = node("loop", "for_each", items=[1] * 60 + ["many"])
    save(
        ws,
        on("record.created", model="deals"),
        loop,
        create("t", title="T", size="{{ item }}"),
        enabled=True,
    )
    with mail_server(ws.settings) as mailbox:
        add_record(ws, name="A")
        ws.run_jobs()
        (note,) = inbox(ws, ws.admin)
        assert "item 61" in note.message
        assert "“many”" in note.message
        assert "“many”" in ws.web(ws.admin).get(note.link).text
        add_record(ws, name="B")
        ws.run_jobs()
    assert len(mailbox.messages) == 2


def test_a_postal_code_typed_into_a_body_is_sent_as_text(ws):
    with website(ws.settings) as site:
        steps = graph(MANUAL, node("call", "http", url=site.url))
        form = {"graph": json.dumps(steps), "selected": "call", "name": "A", "description": ""}
        typed = {"config.body.0:key": "zip", "config.body.0": "94107"}
        typed |= {"config.body.1:key": "n", "config.body.1": "{{ 5 }}"}
        saved = ws.web(ws.admin).post(
            "/automation/new", data=form | typed | {"label": "", "do": "save"}
        )
        start(ws, saved.location.partition("?")[0].rpartition("/")[2])
    assert site.requests[0].json == {"zip": "94107", "n": 5}
