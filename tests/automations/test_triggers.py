from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from myapp.automations.engine.schedules import start_due_schedules
from myapp.automations.operations.automations import new_webhook_secret
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.registry import registry
from myapp.core.util import clock
from tests.support.deals import add_record, make_model, titles
from tests.support.graphs import create, get_run, inbox, node, on, save, start, stored_runs

pytestmark = pytest.mark.usefixtures("models")

FOLLOW_UP = create("make", title="Follow up {{ trigger.record.title }}")


def update(ws, record, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": data})


def test_an_event_starts_only_those_that_are_on_and_watch_its_model(ws):
    save(ws, on("record.created", model="Deals"), FOLLOW_UP, enabled=True)
    save(ws, on("record.created", model="deals"), FOLLOW_UP)
    save(ws, on("record.deleted", model="deals"), FOLLOW_UP, enabled=True)
    add_record(ws, name="Acme")
    ws.run_jobs()
    assert (titles(ws, ws.admin, "tasks"), len(stored_runs(ws))) == (["Follow up Acme"], 1)


def test_changed_narrows_a_trigger_to_some_fields(ws):
    save(ws, on("record.updated", model="deals", changed="Stage, due"), enabled=True)
    deal = add_record(ws, name="Acme", stage="lead")
    update(ws, deal, name="Acme Ltd", stage="lead")
    update(ws, deal, stage="won")
    (run,) = stored_runs(ws)
    assert run.payload["changed"] == ["stage"]
    assert [run.payload[side]["data"]["stage"] for side in ("before", "record")] == ["lead", "won"]


def test_any_entry_of_the_activity_log_can_be_a_trigger(ws, builder):
    save(ws, on("activity.logged", action="model.created"), enabled=True)
    make_model(ws, "leads")
    add_record(ws, name="Acme")
    assert [(run.payload["action"], run.payload["title"]) for run in stored_runs(ws)] == [
        ("model.created", "Leads")
    ]
    save(ws, on("activity.logged"), user=builder, enabled=True)
    ws.add_user("hidden")
    add_record(ws, name="Globex", email="buyer@example.com")
    *_, enabled, created = (run.payload for run in stored_runs(ws))
    assert (enabled["action"], created["after"]) == ("automation.enabled", {"name": "Globex"})


def test_a_change_that_is_rolled_back_starts_nothing(ws):
    save(ws, on("record.created"), enabled=True)
    with pytest.raises(Invalid):
        ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": [{"name": "A"}, {}]})
    assert (stored_runs(ws), ws.run_jobs()) == ([], 0)


def test_a_trigger_that_raises_never_fails_the_write(ws, monkeypatch):
    save(ws, on("record.created"), enabled=True)
    with ws.context():
        events = registry().events

    def fail(*_arguments):
        db.session.execute(text("NO SQL"))

    broken = replace(events["record.created"], payload=fail, payloads=fail)
    monkeypatch.setitem(events, "record.created", broken)
    add_record(ws, name="Kept")
    assert titles(ws, ws.admin) == ["Kept"]
    assert [run.status for run in stored_runs(ws)] == ["failed"]
    assert len(inbox(ws, ws.admin)) == 1
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": [{"name": "Also"}] * 2})
    assert len(titles(ws, ws.admin)) == len(stored_runs(ws)) == 3


@pytest.mark.one_database
def test_what_triggers_and_runs_cost_in_queries(ws):
    def automation_queries(action):
        with ws.queries() as statements:
            action()
        return sum("automation" in one or "jobs" in one for one in statements)

    add_record(ws, name="Warm")
    assert automation_queries(lambda: add_record(ws, name="Unheard")) == 0
    check = node("check", "condition", left="{{ trigger.record.title }}", op="present")
    save(ws, on("record.created", model="deals"), check, FOLLOW_UP, enabled=True)
    add_record(ws, name="Warm")
    ws.run_jobs()
    assert automation_queries(lambda: add_record(ws, name="Heard")) == 2
    # Look, take, load, write the steps, save, delete the job, and look once more.
    assert automation_queries(ws.run_jobs) == 7


def test_the_records_of_one_write_share_their_labels_and_keep_their_own_values(ws):
    parent = {"key": "parent", "type": "relation", "target": "deals"}
    twice = {"key": "twice", "type": "formula", "formula": "size * 2"}
    make_model(ws, "parts", [{"key": "name"}, {"key": "size", "type": "integer"}, parent, twice])
    deal = add_record(ws, name="Acme")["id"]
    new = [{"name": f"Part {size}", "size": size, "parent": deal} for size in range(20)]
    ws.call(ws.admin, "monark_write_records", {"key": "parts", "create": new})
    save(ws, on("record.updated", model="parts", changed="twice"), enabled=True)
    change = {"key": "parts", "where": "true", "set": {"size": "size * 3", "name": "upper(name)"}}
    with ws.queries() as statements:
        ws.call(ws.admin, "monark_update_records", change)
    deals = f"FROM records_{deal.split('_')[1]}"
    assert sum(deals in one for one in statements) == 1
    told = [run.payload for run in stored_runs(ws)]
    assert {
        one["record"]["title"]: (one["before"]["data"]["twice"], one["record"]["data"]["twice"])
        for one in told
    } == {f"PART {size}": (size * 2, size * 6) for size in range(1, 20)}
    assert all(one["record"]["labels"] == {deal: "Acme"} for one in told)


def test_cycles_stop_with_a_visible_reason(ws):
    a = save(ws, on("record.created", model="deals"), FOLLOW_UP, name="A", enabled=True)
    save(
        ws,
        on("record.created", model="tasks"),
        create("back", "deals", name="Again"),
        name="B",
        enabled=True,
    )
    add_record(ws, name="Acme")
    ws.run_jobs()
    assert [run.status for run in stored_runs(ws)] == ["succeeded", "succeeded", "cancelled"]
    assert "A → B → A" in get_run(ws, stored_runs(ws)[-1].id, ws.viewer)["error"]
    assert "A → B → A" in ws.web(ws.viewer).get(f"/automation/{a}/runs").text


def test_an_automation_does_not_set_itself_off(ws):
    rename = node(
        "rename",
        "monark_update_record",
        id="{{ trigger.record.id }}",
        data={"name": "{{ trigger.record.title }}!"},
    )
    save(ws, on("record.updated", model="deals"), rename, name="A", enabled=True)
    update(ws, add_record(ws, name="Acme"), stage="won")
    ws.run_jobs()
    assert titles(ws, ws.admin) == ["Acme!"]
    assert "A → A" in stored_runs(ws)[-1].reason


def test_a_test_can_take_its_payload_from_a_record(ws):
    automation = save(ws, on("record.updated", model="deals"), FOLLOW_UP)
    run = start(ws, automation, recordId=add_record(ws, name="Acme")["id"])
    assert (run["status"], titles(ws, ws.admin, "tasks")) == ("succeeded", ["Follow up Acme"])


@pytest.fixture
def set_clock(monkeypatch):
    return lambda moment: monkeypatch.setattr(clock, "now", lambda: moment)


def look_at_schedules(ws):
    with ws.context():
        start_due_schedules()


def test_two_workers_start_one_run_and_none_once_it_is_off(ws, advance_clock):
    automation = save(ws, node("start", "trigger.schedule", cron="0 3 1 * *"), enabled=True)
    advance_clock(days=100)  # Three of its times have passed.
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(look_at_schedules, [ws] * 4))
    assert len(stored_runs(ws)) == 1
    ws.call(ws.admin, "automation_enable", {"id": automation, "enabled": False})
    advance_clock(days=100)
    look_at_schedules(ws)
    assert len(stored_runs(ws)) == 1


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("cron", "day_before", "times"),
    [
        (
            "30 2 * * *",
            (3, 13),
            ["03-13T02:30:00-05:00", "03-14T03:00:00-04:00", "03-15T02:30:00-04:00"],
        ),
        (
            "30 1 * * *",
            (11, 6),
            ["11-06T01:30:00-04:00", "11-07T01:30:00-04:00", "11-08T01:30:00-05:00"],
        ),
    ],
)
def test_one_run_a_day_when_the_clocks_change(ws, set_clock, cron, day_before, times):
    first = datetime(2027, *day_before, tzinfo=UTC)
    set_clock(first)
    save(
        ws, node("start", "trigger.schedule", cron=cron, timezone="America/New_York"), enabled=True
    )
    for quarter in range(3 * 24 * 4):
        set_clock(first + timedelta(minutes=15 * quarter))
        look_at_schedules(ws)
    assert [run.payload["scheduledAt"] for run in stored_runs(ws)] == [
        f"2027-{one}" for one in times
    ]


@pytest.fixture
def hook(ws):
    """The address and the secret of a webhook that is on."""
    automation = save(ws, node("start", "trigger.webhook"), enabled=True)
    with ws.acting_as(ws.admin) as actor:
        return f"/automation/hooks/{automation}", new_webhook_secret(actor, automation)


def test_a_webhook_takes_json_and_forms(ws, hook):
    (address, secret), client = hook, ws.app.test_client()
    answer = client.post(
        f"{address}?a=b", json={"n": 1}, headers={"Authorization": f"Bearer {secret}"}
    )
    assert (answer.status_code, answer.json) == (202, {"runId": stored_runs(ws)[0].id})
    client.post(f"{address}/{secret}", data={"n": "1", "tag": ["x", "y"]})
    client.post(
        f"{address}/{secret}", data='{"n": 1}', content_type="application/x-www-form-urlencoded"
    )
    client.post(f"{address}/{secret}", data="plain", content_type="text/plain")
    assert [run.payload["body"] for run in stored_runs(ws)] == [
        {"n": 1},
        {"n": "1", "tag": ["x", "y"]},
        {"n": 1},
        "plain",
    ]
    assert stored_runs(ws)[0].payload["query"] == {"a": "b"}


def test_a_webhook_refuses_wrong_secrets_and_bad_bodies(ws, hook):
    (address, secret), client = hook, ws.app.test_client()
    for path in (address, f"{address}/wrong", f"/automation/hooks/none/{secret}"):
        assert client.post(path, json={}).status_code == 401
    assert (
        client.post(f"{address}/{secret}", data="{", content_type="application/json").status_code
        == 400
    )
    automation = address.rpartition("/")[2]
    ws.call(ws.admin, "automation_enable", {"id": automation, "enabled": False})
    assert client.post(f"{address}/{secret}").status_code == 409
    assert ws.web(ws.member).post(f"/automation/{automation}/webhook").status_code == 403
    assert (
        "whk_"
        in ws.web(ws.admin).post(f"/automation/{automation}/webhook", follow_redirects=True).text
    )
    assert "whk_" not in ws.web(ws.admin).get(f"/automation/{automation}/webhook").text
    assert client.post(f"{address}/{secret}").status_code == 401
    assert stored_runs(ws) == []
