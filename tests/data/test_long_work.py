"""Work whose time grows with a model shows all at once or not at all, and holds nobody up."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sqlalchemy import text

from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, ModelBusy, NotFound, TooLarge
from myapp.data import catalog
from myapp.data.long_work import follow_ups, steps, tasks
from myapp.data.long_work.follow_ups import finish_interrupted_work
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations import trash
from myapp.data.operations.choices import RenameChoice, rename_choice
from myapp.data.operations.conversion import convert_field
from myapp.data.operations.fields import ChangeField, archive_field, change_field
from myapp.data.operations.history import revert_record
from myapp.data.operations.models import delete_model, erase_model
from myapp.data.storage import leases
from myapp.forms.delivery.jobs import ATTEMPTS
from tests.support import transfers
from tests.support.deals import add_record, make_model, set_rule, titles
from tests.support.deliveries import Setup
from tests.support.forms import submit
from tests.support.html_forms import input_values, own_form_values, post_forms
from tests.support.long_work import between_steps, killed_after, leftovers, treat_as_large
from tests.support.transfers import PII, fields_of, model_keys, run_import

ROWS = 9
FIELDS = [
    {"key": "name"},
    {"key": "size"},
    {"key": "notes"},
    {"key": "stage", "type": "select", "choices": ["lead", "won"]},
    {"key": "firm", "type": "relation", "target": "firms"},
]


@pytest.fixture
def deals(ws, monkeypatch):
    make_model(ws, "firms", [{"key": "name"}])
    make_model(ws, "deals", FIELDS)
    firms = [add_record(ws, "firms", name=name)["id"] for name in ("Acme", "Bolt")]
    new = [
        {
            "data": {
                "name": f"D{n}",
                "size": str(n),
                "notes": "secret",
                "stage": "lead",
                "firm": firms[0],
            }
        }
        for n in range(ROWS)
    ]
    made = ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": new})["created"]
    treat_as_large(monkeypatch)
    return SimpleNamespace(ids=[one["id"] for one in made], firms=firms)


def as_admin(ws, operation, *arguments, **options):
    with ws.acting_as(ws.admin) as actor:
        return operation(actor, "deals", *arguments, **options)


def importing(ws, rows, *options, model="deals"):
    content = "name,size,firm\n" + "".join(f"D{n},big,Bolt\n" for n in rows)
    result = run_import(ws, content, "--type", "firm=relation:firms", *options, model=model)
    assert result.exit_code == 0, result.output
    return result.stdout


ACTIONS = {
    "new model": lambda ws: importing(ws, range(ROWS), model="things"),
    "append": lambda ws: importing(ws, range(20, 26)),
    "update": lambda ws: importing(ws, range(4, 12), "--key", "name"),
    "type": lambda ws: as_admin(
        ws, convert_field, "size", TypeSpec(type="integer"), accepted_losses=0
    ),
    "choice": lambda ws: as_admin(
        ws, rename_choice, "stage", RenameChoice(choice="lead", name="open")
    ),
    "archive": lambda ws: as_admin(ws, archive_field, "notes"),
    "unique": lambda ws: as_admin(ws, change_field, "size", ChangeField(unique=True)),
}


def seen(ws):
    """All that a member can tell: fields, values, versions, counts, links and search."""
    found = {}
    for key in set(model_keys(ws)) - {"firms"}:
        page = ws.call(ws.member, "monark_list_records", {"key": key, "limit": 100, "sort": "name"})
        linked = [{"field": "firm", "op": "eq", "value": "Bolt"}]
        found[key] = (
            ws.call(ws.member, "monark_list_model_fields", {"key": key}),
            page["total"],
            [(record["data"], record["version"]) for record in page["items"]],
            sorted(titles(ws, ws.member, key, filter=linked)),
            [sorted(titles(ws, ws.member, key, search=word)) for word in ("secret", "open", "big")],
        )
    return found


def elsewhere(function, *arguments):
    """As another request would, which holds no lease."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def tidied(ws):
    with ws.context():
        finish_interrupted_work()
        return leftovers()


def test_a_lease_that_someone_else_ends_first_is_passed_over(ws, monkeypatch, advance_clock):
    with ws.context(), transaction():
        taken = [leases.take(model_id, "a test").id for model_id in (901, 902)]
    advance_clock(minutes=1)
    end_one = leases.end

    def end_both(_lease_id):
        for one in taken:
            end_one(one)

    monkeypatch.setattr(leases, "end", end_both)
    assert not tidied(ws)


@pytest.mark.parametrize("action", ACTIONS)
def test_it_shows_all_at_once_while_other_models_are_written(ws, deals, action):
    before, states = seen(ws), []

    def look(step):
        if step % 3 == 1:
            states.append(seen(ws))
            ws.call(ws.admin, "monark_update_record", {"id": deals.firms[0], "data": {}})

    with between_steps(lambda step: elsewhere(look, step)):
        ACTIONS[action](ws)
    after = seen(ws)
    assert after != before
    assert 1 < states.count(before) < len(states)
    assert states == [before] * states.count(before) + [after] * states.count(after)
    with ws.context():
        assert leftovers() == []
    checked = ws.command("check").output
    assert "all there" in checked and "nothing left over" in checked


@pytest.mark.parametrize("action", ACTIONS)
def test_killed_at_any_step_it_is_all_or_nothing(ws, deals, action, advance_clock):
    before, draw = seen(ws), random.Random(action)
    step = 0
    while seen(ws) == before:
        step += draw.randint(1, 5)
        killed_after(step, lambda: ACTIONS[action](ws))
        shown = seen(ws)
        advance_clock(minutes=1)
        assert (tidied(ws), seen(ws)) == ([], shown)
    updates = ws.activity("record.updated")
    assert len(updates) == (5 if action == "update" else 0)
    assert step > 5 and add_record(ws, name="Next")


def test_long_and_short_ways_end_alike(ws, deals):
    ACTIONS["update"](ws)
    (_, total, records, linked, (secret, _, big)) = seen(ws)["deals"]
    changed = sorted(f"D{n}" for n in range(4, 12))
    assert (total, linked, big, len(secret)) == (12, changed, changed, ROWS)
    assert sorted(version for _, version in records) == [1] * 7 + [2] * 5
    with ws.acting_as(ws.admin) as actor:
        assert revert_record(actor, deals.ids[8], 1).data["firm"] == deals.firms[0]
    assert "D8" not in seen(ws)["deals"][3]


def test_its_own_writers_are_told_to_try_again(ws, deals, advance_clock):
    assert killed_after(2, lambda: ACTIONS["type"](ws))
    client = ws.with_token(ws.member)
    refused = client.patch(f"/api/v1/records/{deals.ids[0]}", json={"data": {"size": "x"}})
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
    assert "Deals is busy with a change of type" in refused.json["error"]["message"]
    assert client.get(f"/api/v1/records/{deals.ids[0]}").status_code == 200
    advance_clock(seconds=16)  # With no worker, the next writer ends the lease.
    assert "has been interrupted" in ws.command("check").output
    assert add_record(ws, name="Next")


def test_work_that_has_lost_its_lease_publishes_nothing(ws, deals, advance_clock):
    def overtake(step):
        if step == 2:
            advance_clock(seconds=16)
            elsewhere(lambda: add_record(ws, name="Next", size="7"))

    with between_steps(overtake), pytest.raises(ModelBusy, match="nothing was saved"):
        ACTIONS["type"](ws)
    assert "Next" in titles(ws, ws.member, filter=[{"field": "size", "op": "starts", "value": "7"}])
    assert tidied(ws) == []


def test_a_refusal_found_on_the_way_leaves_nothing(ws, deals):
    before = seen(ws)
    with pytest.raises(Invalid, match="same Notes"):
        as_admin(ws, change_field, "notes", ChangeField(unique=True))
    with pytest.raises(Conflict, match="9 values would not convert"):
        as_admin(ws, convert_field, "notes", TypeSpec(type="integer"), accepted_losses=0)
    with pytest.raises(Invalid, match="still have “lead”"):
        as_admin(ws, change_field, "stage", ChangeField(choices=["won"]))
    with ws.context():
        assert (leftovers(), catalog.model_by_key("deals").generation) == ([], 0)
    assert seen(ws) == before


def test_little_to_write_copies_nothing_and_a_dry_run_takes_no_lease(ws, deals):
    importing(ws, [0], "--key", "name")
    as_admin(ws, change_field, "notes", ChangeField(label="Remarks"))
    with ws.queries() as statements, between_steps(pytest.fail):
        assert "3 records created, 8 updated" in importing(
            ws, range(12), "--key", "name", "--dry-run"
        )
    with ws.context():
        assert catalog.model_by_key("deals").generation == 0
    assert not any("data_leases" in one and one.startswith("INSERT") for one in statements)


def test_a_field_is_personal_before_its_terms_have_moved(ws, deals, advance_clock):
    assert killed_after(1, lambda: as_admin(ws, change_field, "notes", ChangeField(personal=True)))
    assert "notes" not in ws.call(ws.member, "monark_get_record", {"id": deals.ids[8]})["data"]
    with pytest.raises(ModelBusy, match="cannot be searched"):
        titles(ws, ws.member, search="secret")
    (notice,) = ws.call(ws.member, "workspace_search", {"query": "secret"})["items"]
    assert "cannot be searched" in notice["snippet"]
    search = {"key": "deals", "search": "secret"}
    assert ws.call(ws.admin, "monark_list_records", search, opt_ins=PII)["total"] == ROWS
    advance_clock(minutes=1)
    assert (tidied(ws), titles(ws, ws.member, search="secret")) == ([], [])


def test_an_erasure_is_completed_by_whoever_comes_next(ws, deals, advance_clock):
    as_admin(ws, delete_model)
    assert killed_after(1, lambda: as_admin(ws, erase_model))
    with pytest.raises(NotFound):
        as_admin(ws, erase_model)
    advance_clock(minutes=1)
    assert ws.command("call", ws.admin.email, "monark_list_models").exit_code == 0
    with ws.context():
        assert leftovers() == []
    assert [one.after for one in ws.activity("record.") if one.subject_id in deals.ids] == [
        None
    ] * ROWS


@pytest.mark.parametrize("published", [False, True])
def test_a_backup_meanwhile_holds_one_state(
    ws, deals, new_workspace, tmp_path, advance_clock, published
):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(follow_ups, "finish", lambda *_lease, **_options: None)
        assert killed_after(None if published else 5, lambda: ACTIONS["update"](ws)) != published
    assert ws.command("backup", tmp_path / "backup.zip").exit_code == 0
    other = new_workspace(cast=False)
    assert other.command("restore", tmp_path / "backup.zip").exit_code == 0
    other.admin, other.member = ws.admin, ws.member
    advance_clock(minutes=1)
    assert (tidied(other), seen(other)) == ([], seen(ws))
    assert len(other.activity("record.updated")) == 5 * published


def test_pages_show_progress_and_then_how_it_ended(ws, deals):
    web, page = ws.web(ws.admin), "/data/deals/settings/fields/notes/type"
    waiting = web.post(page, data={"type": "integer"}).location
    assert "Deals is busy with a preview" in web.get(waiting).text
    assert ws.web(ws.add_user("other", ["admin"])).get(waiting).status_code == 404
    ws.run_jobs()
    preview = web.get(waiting, follow_redirects=True).text
    assert "9 do not" in preview and "D8" in preview
    confirm = input_values(preview.partition('id="preview"')[2])

    waiting = web.post(page, data=confirm | {"accepted_losses": 8}).location
    ws.run_jobs()
    assert "Nothing was changed" in web.get(waiting).text and "9 values" in web.get(waiting).text
    assert "Not done: a change of type in deals" in web.get("/inbox").text

    waiting = web.post(page, data={"type": "long_text", "accepted_losses": 0}).location
    assert web.get(f"{waiting}/progress").json == {
        "working": True,
        "stage": "Waiting",
        "percent": None,
    }
    ws.run_jobs()
    assert "Changed. The values" in web.get(waiting, follow_redirects=True).text


def test_a_page_makes_a_field_personal_without_waiting_for_a_worker(ws, deals):
    web, page = ws.web(ws.admin), "/data/deals/settings/fields/notes"
    values = own_form_values(web.get(page).text, page) | {"personal": "y"}
    waiting = web.post(page, data=values).location
    assert "notes" not in ws.call(ws.member, "monark_get_record", {"id": deals.ids[0]})["data"]
    assert web.get(f"{waiting}/progress").json["stage"] == "Finishing"
    ws.run_jobs()
    assert "Saved." in web.get(waiting, follow_redirects=True).text
    assert titles(ws, ws.member, search="secret") == []


def test_an_automation_waits_for_as_long_as_it_takes(ws, deals, advance_clock, monkeypatch):
    step = {"key": "deals", "data": {"name": "Late"}}
    nodes = [
        {"id": "t", "type": "trigger.manual", "config": {}},
        {"id": "c", "type": "monark_create_record", "config": step},
    ]
    graph = {"nodes": nodes, "edges": [{"source": "t", "target": "c"}]}
    made = ws.call(ws.admin, "automation_create", {"name": "Add", "graph": graph})
    monkeypatch.setattr(leases, "DURATION", timedelta(hours=1))
    assert killed_after(1, lambda: ACTIONS["archive"](ws))
    run = ws.call(ws.admin, "automation_test", {"id": made["id"]})
    for _ in range(30):
        assert ws.run_jobs() == 1
        advance_clock(seconds=6)
    assert ws.call(ws.admin, "automation_get_run", {"runId": run["runId"]})["status"] == "pending"
    advance_clock(hours=1)
    ws.run_jobs()
    assert titles(ws, ws.member, search="late") == ["Late"]


def test_a_forms_delivery_waits_too(ws, advance_clock):
    setup = Setup(ws)
    setup.add(name="Guests")
    with ws.context(), transaction():
        lease = leases.take(catalog.model_by_key("guests").id, "an import")
        lease.expires_at += timedelta(hours=1)
    submit(ws)
    for _ in range(ATTEMPTS + 1):
        assert ws.run_jobs() == 1
        advance_clock(seconds=6)
    assert "1 on the way" in setup.page
    advance_clock(hours=1)
    ws.run_jobs()
    assert len(setup.guests()) == 1


def test_stopping_an_import_frees_its_model_at_once(ws, deals):
    web = ws.web(ws.admin)
    content = "name\n" + "".join(f"New {n}\n" for n in range(20))
    transfers.submit(web, address := transfers.upload(ws, web, content, "deals"))

    def stop(step):
        if step == 2:
            elsewhere(web.post, f"{address}/discard")

    before = seen(ws)
    with between_steps(stop):
        ws.run_jobs()
    assert (seen(ws), tidied(ws)) == (before, [])


def test_steps_shrink_until_they_are_short(ws, monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(steps, "time", SimpleNamespace(monotonic=lambda: seconds[0], sleep=abs))
    pace, sizes = steps.Pace(), []
    with ws.context():
        for part in pace.slices(range(6000)):
            with pace.step():
                seconds[0] += len(part) * (0.0001 if sum(sizes) < 5000 else 0.001)
            sizes.append(len(part))
    assert sum(sizes) == 6000 and max(sizes) == pytest.approx(500, abs=1)
    assert sizes[-2] == pytest.approx(50, abs=1)


def test_the_trash_is_emptied_of_what_the_person_saw_and_may_erase(ws, deals, monkeypatch):
    monkeypatch.setattr(trash, "_RECORDS_A_STEP", 2)
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "delete": deals.ids[:7]})
    set_rule(ws, "member", [{"field": "name", "op": "ne", "value": "D0"}])
    web, page = ws.web(ws.member), "/data/deals/trash"

    def button():
        return next(to for to, _ in post_forms(web.get(page).text, page) if "/empty" in to)

    stale = button()
    ws.call(ws.admin, "monark_delete_record", {"id": deals.ids[7]})
    assert "More has been put" in web.post(stale, follow_redirects=True).text
    assert ws.web(ws.viewer).post(button()).status_code == 403
    assert ws.activity("record.erased") == []

    waiting = web.post(button()).location
    with pytest.raises(ModelBusy):
        ws.call(ws.admin, "monark_restore_record", {"id": deals.ids[7]})
    ws.run_jobs()
    assert "has been emptied" in web.get(waiting, follow_redirects=True).text
    assert {entry.subject_id for entry in ws.activity("record.erased")} == set(deals.ids[1:8])
    assert "D0" in ws.web(ws.admin).get(page).text and titles(ws, ws.admin) == ["D8"]


@pytest.mark.parametrize("large", [False, True])
def test_an_archived_field_can_be_emptied(ws, deals, monkeypatch, large):
    if not large:
        monkeypatch.undo()
    web, address = ws.web(ws.admin), "/data/deals/settings/fields/firm"
    assert web.post(f"{address}/empty").status_code == 404
    web.post(f"{address}/archive")
    assert ws.web(ws.member).post(f"{address}/empty").status_code == 403
    for step in ("empty", "restore"):
        web.post(f"{address}/{step}")
        ws.run_jobs()
    assert titles(ws, ws.member, filter=[{"field": "firm", "op": "present"}]) == []
    assert [data["firm"] for data, _ in seen(ws)["deals"][2]] == [None] * ROWS
    assert tidied(ws) == []


@pytest.fixture
def on_postgresql(ws):
    if ws.engine.dialect.name == "sqlite":
        pytest.skip("SQLite has no such limit.")


@pytest.mark.usefixtures("on_postgresql")
def test_a_record_too_wide_for_postgresql_is_refused_with_a_way_out(ws):
    make_model(ws, "deals", [{"key": f"c{n}"} for n in range(300)])
    add_record(ws, **{f"c{n}": f"{n:023}" for n in range(300)})

    def convert(number):
        as_admin(ws, convert_field, f"c{number}", TypeSpec(type="long_text"), accepted_losses=0)

    with pytest.raises(TooLarge, match="Empty some archived fields"):
        for number in range(1, 50):
            convert(number)
    for emptied in (1, 2):
        ws.web(ws.admin).post(f"/data/deals/settings/fields/c{emptied}_as_text/empty")
    convert(number)


@pytest.mark.usefixtures("on_postgresql")
def test_a_long_reader_makes_nobody_queue_and_keeps_the_table_that_it_may_read(
    ws, deals, advance_clock
):
    with ws.context():
        table = catalog.model_by_key("deals").table.name
    with ws.engine.connect() as reader:
        reader.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
        reader.exec_driver_sql("SELECT 1")
        ACTIONS["archive"](ws)
        assert reader.scalar(text(f"SELECT count(*) FROM {table}")) == ROWS
        with ws.context():
            reader.execute(catalog.model_by_key("deals").table.select())
        with pytest.raises(ModelBusy):
            ws.call(ws.admin, "monark_add_field", {"key": "deals", "field": {"key": "more"}})
        reader.exec_driver_sql("ROLLBACK")
    advance_clock(minutes=1)
    assert tidied(ws) == []


@pytest.mark.one_database
def test_a_worker_knows_every_kind_of_work(ws):
    """It loads no views, through which a test's own process knows them."""
    listing = (
        "from myapp.factory import create_app; from myapp.core.settings import Settings; "
        "create_app(Settings(), views=False); from myapp.data.long_work import follow_ups, tasks; "
        "print(*sorted(follow_ups._kinds | tasks._declared), sep=',')"
    )
    environment = os.environ | ws.environment()
    known = subprocess.check_output([sys.executable, "-c", listing], env=environment, text=True)
    assert known.strip().split(",") == sorted(follow_ups._kinds | tasks._declared)


def test_in_a_browser(ws, deals, open_page):
    page = open_page(ws.admin, "/data/deals/settings/fields/size/type")
    page.get_by_label("Type", exact=True).select_option("decimal")
    page.get_by_label("Decimal places").fill("0")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("Deals is busy with a preview")).to_be_visible()
    ws.run_jobs()
    expect(page.get_by_text("9 values convert")).to_be_visible()
    page.get_by_role("button", name="Change to decimal").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    ws.run_jobs()
    expect(page.get_by_text("Size (as text)")).to_be_visible()
    assert fields_of(ws, "deals")["size"]["decimals"] == 0
