"""Whom a run acts as, what it fires on, and who sees its data."""

import json
import re

import pytest

from myapp.accounts import directory
from myapp.accounts.operations.users import deactivate_user
from myapp.automations.operations.automations import delete_automation, save_in_browser
from myapp.automations.schemas import UpdateAutomation
from myapp.core.errors import Forbidden, Invalid
from myapp.data.operations.fields import ChangeField, change_field
from myapp.data.operations.models import delete_model, erase_model
from myapp.data.operations.rules import set_row_rule
from myapp.data.schemas import Selection
from myapp.inbox.tasks import prune
from myapp.wiki.operations.trash import erase_page
from tests.support.deals import add_record, titles
from tests.support.forms import add_form, submit
from tests.support.graphs import (
    MANUAL,
    create,
    get_run,
    graph,
    inbox,
    node,
    on,
    save,
    start,
    stored_runs,
)
from tests.support.pages import add_page

pytestmark = pytest.mark.usefixtures("models")

PII = "data-models:pii"
NEW_DEAL = on("record.created", model="deals")
COPY_EMAIL = node("copy", "set", values={"email": "{{ trigger.record.data.email }}"})
LIST_DEALS = node("deals", "monark_list_records", key="deals")


def tick(ws, user, automation_id, *opt_ins):
    with ws.acting_as(user) as actor:
        save_in_browser(actor, UpdateAutomation(id=automation_id), opt_ins)


def limit_to_won_deals(ws, role_key):
    with ws.acting_as(ws.admin) as actor:
        role = next(role for role in directory.roles().values() if role.key == role_key)
        rows = Selection.parse({"key": "deals", "filter": [{"field": "stage", "value": "won"}]})
        set_row_rule(actor, role.id, rows)


def last_run(ws, user=None, **options):
    ws.run_jobs()
    return get_run(ws, stored_runs(ws)[-1].id, user, **options)


def test_a_live_run_acts_as_whoever_last_saved_or_enabled_it(ws, builder):
    remove = node("remove", "monark_delete_record", id="{{ trigger.record.id }}")
    which = {"id": save(ws, NEW_DEAL, remove, enabled=True)}
    for user, tool, arguments, status in [
        (builder, "automation_update", {"name": "Only renamed"}, "succeeded"),
        (builder, "automation_update", {"graph": graph(NEW_DEAL, remove)}, "failed"),
        (ws.admin, "automation_enable", {"enabled": True}, "succeeded"),
        (builder, "automation_enable", {"enabled": True}, "failed"),
    ]:
        ws.call(user, tool, which | arguments)
        add_record(ws, name="Acme")
        assert last_run(ws)["status"] == status


def test_permissions_are_judged_at_each_step(ws, builder, advance_clock):
    steps = NEW_DEAL, node("wait", "delay", seconds=60), create("make", title="Late")
    save(ws, *steps, user=builder, enabled=True)
    add_record(ws, name="Acme")
    ws.run_jobs()
    ws.set_role("builder", "automation.view")
    advance_clock(seconds=61)
    assert "needs the permission" in last_run(ws)["steps"][-1]["error"]
    assert titles(ws, ws.admin, "tasks") == []


def test_a_deactivated_owner_runs_nothing_and_admins_are_told(ws, builder):
    save(ws, NEW_DEAL, create("make", title="Never"), user=builder, enabled=True)
    add_record(ws, name="Queued before")
    with ws.acting_as(ws.admin) as actor:
        deactivate_user(actor, builder.id)
    add_record(ws, name="After")
    assert (last_run(ws)["status"], len(stored_runs(ws))) == ("failed", 1)
    told = {note.title for note in inbox(ws, ws.admin)}
    assert (titles(ws, ws.admin, "tasks"), told) == ([], {"“Test” failed", "“Test” needs mending"})
    assert "owner is deactivated" in ws.web(ws.admin).get("/automation").text


def test_a_test_has_no_more_than_its_caller(ws, builder):
    deal = add_record(ws, name="Acme")
    automation = save(
        ws, MANUAL, node("remove", "monark_delete_record", id=deal["id"]), enabled=True
    )
    assert start(ws, automation, user=builder)["status"] == "failed"
    narrow = ["automation.run", "data-models.record-read", "data-models.tasks-record-delete"]
    ws.call(ws.admin, "automation_test", {"id": automation}, scopes=narrow)
    assert (last_run(ws)["status"], titles(ws, ws.admin)) == ("failed", ["Acme"])
    assert start(ws, automation)["status"] == "succeeded"


def test_it_fires_only_on_what_its_owner_may_see(ws, builder):
    limit_to_won_deals(ws, "builder")
    save(ws, NEW_DEAL, user=builder, enabled=True)
    save(ws, on("record.updated", model="deals"), user=builder, enabled=True)
    add_record(ws, name="Hidden", stage="lead")
    seen = add_record(ws, name="Seen", stage="won", email="a@example.com")
    change = {"id": seen["id"], "data": {"email": "b@example.com"}}
    ws.call(ws.admin, "monark_update_record", change, opt_ins=[PII])
    (run,) = stored_runs(ws)
    assert run.payload["record"]["title"] == "Seen"
    assert "example.com" not in json.dumps(run.payload)


def test_opt_ins_are_ticked_in_the_browser_and_cleared_by_a_tool(ws):
    maybe = node("copy", "set", values={"email": "{{ trigger.record.data.email | default: null }}"})
    automation = save(ws, NEW_DEAL, maybe, enabled=True)

    def outcome():
        add_record(ws, name="Acme", email="a@example.com")
        return last_run(ws, opt_ins=[PII])["steps"][1]

    assert outcome()["output"] == {"email": None}
    tick(ws, ws.admin, automation, PII)
    ws.call(ws.admin, "automation_update", {"id": automation, "name": "Renamed"})
    assert outcome()["output"] == {"email": "a@example.com"}
    longer = graph(NEW_DEAL, maybe, create("make", title="x"))
    ws.call(ws.admin, "automation_update", {"id": automation, "graph": longer}, opt_ins=[PII])
    assert outcome()["output"] == {"email": None}
    with pytest.raises(Invalid, match="Email is personal"):
        ws.call(
            ws.admin, "automation_update", {"id": automation, "graph": graph(NEW_DEAL, COPY_EMAIL)}
        )


def test_only_someone_who_holds_an_opt_in_can_tick_it(ws, builder):
    automation = save(ws, MANUAL)
    with pytest.raises(Forbidden, match="forms:pii"):
        tick(ws, builder, automation, PII, "forms:pii")
    assert ws.call(ws.admin, "automation_get", {"id": automation})["optIns"] == []


@pytest.mark.parametrize(("ticked", "held", "seen"), [(1, 1, True), (1, 0, False), (0, 1, False)])
def test_a_test_has_an_opt_in_only_if_both_it_and_its_caller_do(ws, ticked, held, seen):
    deal = add_record(ws, name="Acme", email="a@example.com")
    automation = save(ws, NEW_DEAL, LIST_DEALS)
    tick(ws, ws.admin, automation, *[PII] * ticked)
    ws.call(
        ws.admin,
        "automation_test",
        {"id": automation, "recordId": deal["id"]},
        opt_ins=[PII] * held,
    )
    steps = last_run(ws, opt_ins=[PII])["steps"]
    assert ["a@example.com" in json.dumps(step) for step in steps] == [seen, seen]


def shows(ws, user, text, **options):
    """Whether the tool and the page show a text of the latest run. Both show its statuses."""
    run = last_run(ws, user, **options)
    page = ws.web(user).get(f"/automation/runs/{run['runId']}").text
    assert run["steps"][0]["status"] == "succeeded"
    assert "Succeeded" in page
    assert ("notice" in run) is (text not in json.dumps(run))
    return text in json.dumps(run), text in page


def test_step_data_is_for_its_own_user_and_admins(ws, builder):
    failing = create("make", title="x", size="{{ trigger.record.title }}")
    save(ws, NEW_DEAL, failing, user=builder, enabled=True)
    add_record(ws, name="Zephyr")
    assert shows(ws, builder, "Zephyr") == shows(ws, ws.admin, "Zephyr") == (True, True)
    assert shows(ws, ws.member, "Zephyr") == shows(ws, ws.viewer, "Zephyr") == (False, False)
    assert shows(ws, ws.admin, "Zephyr", scopes=["automation.view"]) == (False, True)
    with pytest.raises(Forbidden):
        last_run(ws, ws.outsider)


def test_personal_step_data_needs_the_scope_and_its_reading_is_logged(ws):
    tick(ws, ws.admin, automation := save(ws, NEW_DEAL, COPY_EMAIL), PII)
    ws.call(ws.admin, "automation_enable", {"id": automation})
    add_record(ws, name="Acme", email="buyer@example.com")
    assert shows(ws, ws.admin, "buyer@") == (False, True)
    assert shows(ws, ws.admin, "buyer@", opt_ins=[PII]) == (True, True)
    assert [read.subject_type for read in ws.activity("personal_data")].count("automation") == 1


def test_step_data_follows_later_row_rules_and_personal_fields(ws, builder):
    add_record(ws, name="Acme", stage="lead", notes="Zephyr")
    start(ws, save(ws, MANUAL, LIST_DEALS), user=builder)
    assert shows(ws, builder, "Zephyr") == (True, True)
    with ws.acting_as(ws.admin) as actor:
        change_field(actor, "deals", "notes", ChangeField.parse({"personal": True}))
    assert shows(ws, builder, "Zephyr") == (False, True)
    limit_to_won_deals(ws, "builder")
    assert shows(ws, builder, "Zephyr") == (False, False)


def test_erasing_a_record_erases_it_from_runs(ws, advance_clock):
    note = node("note", "notify", message="{{ trigger.record.title }}")
    save(ws, NEW_DEAL, node("wait", "delay", seconds=60), note, enabled=True)
    erased, _ = (add_record(ws, name=name) for name in ("Zephyr", "Other"))
    ws.call(ws.admin, "monark_delete_record", {"id": erased["id"], "hard": True})
    for minutes in (0, 2, 11):
        advance_clock(minutes=minutes)
        ws.run_jobs()
    first, second = (get_run(ws, run.id) for run in stored_runs(ws))
    assert (first["status"], "Zephyr" in json.dumps(first)) == ("succeeded", False)
    assert "Other" in json.dumps(second)
    assert [note.message for note in inbox(ws, ws.admin)] == ["Other"]


def test_erasing_a_submission_erases_its_answers_from_runs(ws):
    form = add_form(ws)
    note = node("note", "notify", message="{{ trigger.submission.answers.name }}")
    tick(ws, ws.admin, save(ws, on("form.submitted"), note, enabled=True), "forms:pii")
    erased, _ = (submit(ws, {"name": name, "nights": 1}) for name in ("Zephyr", "Other"))
    ws.run_jobs()
    assert len(inbox(ws, ws.admin)) == 2
    path = f"/forms/manage/{form['id']}/submissions/erase"
    ws.web(ws.admin).post(path, data={"id": erased["id"]})
    ws.run_jobs()
    assert [run.payload is None for run in stored_runs(ws)] == [True, False]
    assert [note.message for note in inbox(ws, ws.admin)] == ["Other"]


def test_erasing_a_page_erases_it_and_those_under_it_from_runs(ws):
    save(ws, on("page.created"), enabled=True)
    top = add_page(ws, "Top")
    add_page(ws, "Under", under=top)
    add_page(ws, "Other")
    ws.run_jobs()
    ws.call(ws.admin, "wiki_delete_page", {"id": top})
    with ws.acting_as(ws.admin) as actor:
        erase_page(actor, top)
    ws.run_jobs()
    assert [run.payload is None for run in stored_runs(ws)] == [True, True, False]


def test_the_event_for_any_activity_carries_no_personal_data(ws):
    add_form(ws)
    automation = save(ws, on("activity.logged"), enabled=True)
    tick(ws, ws.admin, automation, "data-models:pii", "forms:pii")
    add_record(ws, name="Acme", email="buyer@example.com")
    submit(ws, {"name": "Zephyr", "nights": 1})
    payloads = json.dumps([run.payload for run in stored_runs(ws)])
    assert "Acme" in payloads
    assert not re.search("buyer|Zephyr|form.submitted", payloads)


def test_erasing_a_model_erases_its_records_from_runs(ws):
    save(ws, on("record.created"), enabled=True)
    add_record(ws, name="Zephyr")
    add_record(ws, "tasks", title="Other")
    ws.run_jobs()
    with ws.acting_as(ws.admin) as actor:
        delete_model(actor, "deals")
        erase_model(actor, "deals")
    ws.run_jobs()
    assert [run.payload is None for run in stored_runs(ws)] == [True, False]


def test_notifications_outlast_their_automation_until_erased_or_old(ws, advance_clock):
    note = node("note", "notify", message="{{ trigger.record.title }}")
    automation = save(ws, NEW_DEAL, note, enabled=True)
    erased, _ = (add_record(ws, name=name) for name in ("Zephyr", "Other"))
    ws.run_jobs()
    with ws.acting_as(ws.admin) as actor:
        delete_automation(actor, automation)
    assert "Zephyr" in ws.web(ws.admin).get("/inbox").text
    ws.call(ws.admin, "monark_delete_record", {"id": erased["id"], "hard": True})
    ws.run_jobs()
    assert [note.message for note in inbox(ws, ws.admin)] == ["Other"]
    for days, left in ((29, 1), (2, 0)):
        advance_clock(days=days)
        with ws.context():
            prune()
        assert len(inbox(ws, ws.admin)) == left
