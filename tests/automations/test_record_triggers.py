"""Several events, a filter, a date and a button as triggers, and the templates that use them."""

from datetime import timedelta

import pytest

from myapp.automations.editor.templates import TEMPLATES
from myapp.automations.engine.schedules import start_due_schedules
from myapp.core.errors import Forbidden, Invalid
from myapp.core.util import clock
from myapp.data import catalog
from tests.support.deals import add_record, make_model, set_rule, titles
from tests.support.fields import FieldPages
from tests.support.graphs import create, inbox, node, on, save, start, stored_runs
from tests.support.smtp import mail_server
from tests.support.workspace import Workspace
from tests.upgrades.test_kept_workspaces import restore

pytestmark = pytest.mark.usefixtures("models")

TASK = create("make", title="{{ trigger.record.title }}")
WON = [{"field": "stage", "value": "won"}]
WHEN_WON = node("start", "trigger.match", model="deals", filter=WON)


def change(ws, record, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": data})


def fired(ws):
    with ws.context():
        start_due_schedules()
    ws.run_jobs()
    return titles(ws, ws.admin, "tasks", sort="title")


def day(offset):
    return str(clock.today("UTC") + timedelta(days=offset))


def test_one_trigger_takes_several_events(ws):
    events = on(["record.created", "record.deleted"], model="deals")
    save(ws, events, create("make", title="{{ trigger.eventName }}"), enabled=True)
    deal = add_record(ws, name="A")
    change(ws, deal, name="B")
    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"]})
    assert fired(ws) == ["record.created", "record.deleted"]


def test_a_record_fires_each_time_that_it_starts_to_match(ws):
    old, deal = add_record(ws, name="Old", stage="won"), add_record(ws, name="Deal", stage="lead")
    save(ws, WHEN_WON, TASK, enabled=True)
    change(ws, old, amount=1)
    change(ws, deal, stage="won")
    change(ws, deal, amount=1)
    add_record(ws, name="New", stage="won")
    assert fired(ws) == ["Deal", "New"]
    assert FieldPages(ws, "stage").rename_choice("won", "closed").status_code == 302
    change(ws, old, amount=2)
    change(ws, deal, stage="lost")
    change(ws, deal, stage="closed")
    assert fired(ws) == ["Deal", "Deal", "New"]


def test_it_matches_only_what_its_owner_may_read(ws, builder):
    set_rule(ws, "builder", [{"field": "amount", "op": "lt", "value": 10}])
    save(ws, WHEN_WON, TASK, user=builder, enabled=True)
    add_record(ws, name="Seen", stage="won", amount=1)
    add_record(ws, name="Hidden", stage="won", amount=99)
    set_rule(ws, "builder", [])
    assert fired(ws) == ["Seen"]


def test_time_and_linked_records_make_a_record_match_too(ws, advance_clock):
    make_model(
        ws, "lines", [{"key": "name"}, {"key": "deal", "type": "relation", "target": "deals"}]
    )
    deal = add_record(ws, name="Late", due=day(0))
    add_record(ws, "lines", name="Line", deal=deal["id"])
    late = [{"field": "due", "op": "lt", "value": "@today"}]
    save(ws, node("start", "trigger.match", model="deals", filter=late), TASK, enabled=True)
    linked = [{"field": "deal.stage", "value": "won"}]
    save(ws, node("start", "trigger.match", model="lines", filter=linked), TASK, enabled=True)
    assert fired(ws) == []
    change(ws, deal, stage="won")
    for _ in range(2):
        advance_clock(days=1)
        assert fired(ws) == ["Late", "Line"]


def test_a_bulk_change_fires_once_for_each_and_an_import_only_if_asked(ws, tmp_path):
    save(ws, WHEN_WON, TASK, enabled=True)
    file = tmp_path / "deals.csv"
    file.write_text(
        "name,stage\n" + "".join(f"D{n},{'won' if n < 5 else 'lead'}\n" for n in range(230))
    )
    assert ws.command("import", str(file), "--model", "deals").exit_code == 0
    everything = {"key": "deals", "where": "true", "data": {"stage": "won", "amount": 1}}
    assert ws.call(ws.admin, "monark_update_records", everything)["changed"] == 230
    assert stored_runs(ws) == []
    ws.run_jobs()
    assert [run.status for run in stored_runs(ws)] == ["succeeded"] * 225


def test_a_date_fires_once_at_its_time_and_catches_up(ws, advance_clock):
    now = clock.now()
    advance_clock(seconds=(now.replace(hour=8, minute=0) + timedelta(days=1) - now).total_seconds())
    deals = {n: add_record(ws, name=f"In {n}", due=day(n), stage="lead") for n in (2, 3, 4, 5, 9)}
    add_record(ws, name="Lost", due=day(3), stage="lost")
    still_open = [{"field": "stage", "value": "lead"}]
    soon = node("start", "trigger.date", model="deals", field="due", days=3, filter=still_open)
    save(ws, soon, TASK, enabled=True)
    assert fired(ws) == []
    for _ in range(3):
        advance_clock(hours=1)
        assert fired(ws) == ["In 3"]
    change(ws, deals[3], due=day(7))
    advance_clock(minutes=2)
    fired(ws)
    advance_clock(days=4)
    assert fired(ws) == ["In 3", "In 3", "In 4", "In 5"]
    with pytest.raises(Invalid, match="not a date"):
        save(ws, node("start", "trigger.date", model="deals", field="name"))


def test_a_button_is_for_those_who_may_change_a_matching_record(ws):
    button = node("start", "trigger.button", model="deals", label="Invoice <it>", filter=WON)
    automation = save(ws, button, create("make", title="{{ trigger.by }}"), enabled=True)
    won, lead = (add_record(ws, name=stage, stage=stage) for stage in ("won", "lead"))
    for user, deal, offered in (
        (ws.viewer, won, False),
        (ws.member, lead, False),
        (ws.member, won, True),
    ):
        assert (
            "Invoice &lt;it&gt;" in ws.web(user).get(f"/data/deals/{deal['id']}").text
        ) == offered
        ws.web(user).post(f"/automation/{automation}/press", data={"record": deal["id"]})
        assert fired(ws) == [ws.member.id] * offered


def test_a_test_takes_an_earlier_payload_or_the_time(ws, builder):
    automation = save(ws, on("record.created", model="deals"), TASK, enabled=True)
    change(ws, add_record(ws, name="As it was"), name="Renamed")
    ws.run_jobs()
    earlier = stored_runs(ws)[0].id
    assert earlier in ws.web(ws.admin).get(f"/automation/{automation}/test").text
    with pytest.raises(Forbidden):
        start(ws, automation, user=builder, runId=earlier)
    ws.web(ws.admin).post(f"/automation/{automation}/test", data={"run": earlier, "mode": "real"})
    assert fired(ws) == ["As it was"] * 2
    daily = node("start", "trigger.schedule", cron="@daily")
    automation = save(ws, daily, create("make", title="{{ trigger.date }}"))
    ws.web(ws.admin).post(f"/automation/{automation}/test", data={"mode": "real"})
    assert day(0) in fired(ws)


@pytest.mark.parametrize("key", TEMPLATES)
@pytest.mark.one_database
def test_a_template_fits_the_model_and_runs(ws, key):
    deal = add_record(ws, name="Acme", stage="lead", due=day(3), owner=ws.member.id)
    assert f'value="{key}"' in ws.web(ws.admin).get("/automation/templates").text
    page = ws.web(ws.admin).get(f"/automation/new?template={key}&model=deals")
    assert (page.status_code, "to fix" in page.text) == (200, False)
    with ws.context():
        graph = TEMPLATES[key].graph(catalog.model_by_key("deals")).as_json()
    made = ws.call(ws.admin, "automation_create", {"name": "T", "graph": graph})
    about = {} if key == "report" else {"recordId": deal["id"]}
    assert start(ws, made["id"], dryRun=True, **about)["status"] == "succeeded"
    assert ("warnings" in made, inbox(ws, ws.member)) == (False, [])


def test_the_monday_report_has_last_weeks_records(ws, advance_clock):
    add_record(ws, name="Acme", amount=1200.5)
    with ws.context():
        graph = TEMPLATES["report"].graph(catalog.model_by_key("deals")).as_json()
    made = ws.call(ws.admin, "automation_create", {"name": "T", "graph": graph})
    advance_clock(days=7)
    with mail_server(ws.settings) as mailbox:
        start(ws, made["id"])
    html = mailbox.messages[0].get_body(["html"]).get_content()
    assert "adding up to <strong>$1,200.50</strong>" in html
    assert ">Acme</a>" in html


def test_a_restored_backup_knows_which_records_matched(
    ws, new_settings, database, tmp_path, request
):
    save(ws, node("start", "trigger.match", model="deals", filter=WON), TASK, enabled=True)
    old = add_record(ws, name="Old", stage="won")
    assert ws.command("backup", tmp_path / "backup.zip").exit_code == 0
    restore(tmp_path, settings := new_settings(database))
    restored = Workspace(settings)
    request.addfinalizer(restored.engine.dispose)
    restored.admin = ws.admin
    change(restored, old, amount=1)
    add_record(restored, name="New", stage="won")
    assert sorted(fired(restored)) == ["New", "Old"]
