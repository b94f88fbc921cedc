import io
import os
import signal

import pytest
from playwright.sync_api import expect

from myapp.core.audit import previews
from myapp.core.db import db
from myapp.core.jobs.queue import Job
from myapp.data.importing import running
from myapp.data.importing.tasks import prune_uploads
from myapp.data.operations.fields import ChangeField, change_field
from myapp.data.operations.rules import set_row_rule
from myapp.data.schemas import Selection
from tests.support.deals import add_record, make_model, read_record, titles
from tests.support.programs import wait_for
from tests.support.servers import monark_process
from tests.support.transfers import (
    fields_of,
    import_in_browser,
    model_keys,
    stored,
    submit,
    upload,
)

WRITER = ("data-models.read-schema", "data-models.record-read", "data-models.record-write")


@pytest.fixture
def seller(ws):
    """Someone who reaches only the deals at the stage lead, and no personal field."""
    make_model(ws)
    role = ws.set_role("seller", *WRITER)
    with ws.acting_as(ws.admin) as actor:
        set_row_rule(
            actor, role, Selection(key="deals", filter=[{"field": "stage", "value": "lead"}])
        )
    return ws.add_user("seller", ["seller"])


def test_the_preview_changes_nothing_and_its_choices_are_followed(ws):
    browser = ws.web(ws.admin)
    content = "Code,Name,Price,Junk,Note\n12,<b>Nut</b>,1.5,x,hi\n"
    address = upload(ws, browser, content, name="spare_parts.csv")
    page = browser.get(address).text
    assert "1 row, CSV, comma-separated, utf-8" in page
    assert "&lt;b&gt;Nut" in page
    assert model_keys(ws) == []
    changes = {"use_0": "+text", "currency_2": "eur", "use_3": "-", "personal_4": "y"}
    assert submit(browser, address, title="Name", **changes).status_code == 302
    assert browser.get(f"{address}/progress").json["working"]
    ws.run_jobs()
    assert "1 record created" in browser.get(address).text
    assert stored(ws, "spare-parts") == [
        {"code": "12", "name": "<b>Nut</b>", "price": 1.5, "note": "hi"}
    ]
    fields = fields_of(ws, "spare-parts")
    assert (fields["price"]["currency"], fields["note"]["personal"]) == ("EUR", True)
    assert not list((ws.settings.data_dir / "files").iterdir())
    browser.post(address, data={"name": "Again"})
    assert (ws.run_jobs(), model_keys(ws)) == (0, ["spare-parts"])


def test_a_question_is_asked_beside_its_field_and_the_form_is_kept(ws):
    make_model(ws)
    page = import_in_browser(ws, ws.admin, "day,n\n01/02/2025,1\n", name="Days")
    assert (page.status_code, "could have the day or the month" in page.text) == (400, True)
    assert 'value="Days"' in page.text
    assert "exists already" in import_in_browser(ws, ws.admin, "a\n1\n", name="Deals").text
    assert "not a currency" in import_in_browser(ws, ws.admin, "a\n1.5\n", currency_0="XYZ").text


def test_bad_rows_are_shown_and_can_then_be_skipped(ws):
    make_model(ws)
    browser = ws.web(ws.member)
    address = upload(ws, browser, "Deal,Amount\nA,1\nB,lots\n", "deals")
    submit(browser, address, use_0="name")
    ws.run_jobs()
    assert "“lots” is not a number" in browser.get(address).text
    assert titles(ws, ws.member) == []
    submit(browser, address, skip_bad_rows="y")
    ws.run_jobs()
    assert "1 record created, 1 skipped" in browser.get(address).text
    assert titles(ws, ws.member) == ["A"]


def test_an_unreadable_file_can_be_read_again_another_way(ws):
    browser = ws.web(ws.admin)
    address = upload(ws, browser, "name\nΩ\n".encode("iso-8859-7"))
    for encoding, shown in (("utf-8", "is not utf-8 text"), ("iso-8859-7", "Ω")):
        browser.post(f"{address}/reading", data={"encoding": encoding})
        ws.run_jobs()
        assert shown in browser.get(address).text


def test_who_may_import_where(ws):
    make_model(ws)
    file = {"file": (io.BytesIO(b"name\nA\n"), "a.csv")}
    assert ws.web(ws.viewer).post("/data/deals/import", data=file).status_code == 403
    assert ws.web(ws.member).get("/data/-/import").status_code == 403
    assert ws.web(ws.member).post("/data/deals/import").status_code == 400
    assert (
        import_in_browser(ws, ws.member, "name,x\nA,1\n", "deals", use_1="+text").status_code == 400
    )
    address = upload(ws, ws.web(ws.member), "name\nA\n", "deals")
    other = ws.web(ws.admin)
    answers = [
        other.get(address),
        other.get(f"{address}/progress"),
        other.post(f"{address}/discard"),
    ]
    assert {answer.status_code for answer in answers} == {404}


def test_the_job_has_the_permissions_of_the_moment_it_runs(ws, seller):
    browser = ws.web(seller)
    submit(browser, upload(ws, browser, "name,stage\nA,lead\n", "deals"))
    ws.set_role("seller", *WRITER[:2])
    ws.run_jobs()
    assert titles(ws, ws.admin) == []


def test_a_row_rule_bounds_an_import_and_hidden_records_stay_hidden(ws, seller):
    hidden, mine = (
        add_record(ws, name=n, stage=s, amount=1) for n, s in (("H", "won"), ("M", "lead"))
    )
    add_record(ws, name="Leaving", stage="lead")
    content = "name,stage,amount\nH,lead,2\nM,lead,2\nLeaving,won,2\nOutside,lost,2\n"
    page = import_in_browser(ws, seller, content, "deals", key="name")
    assert page.text.count("outside what your row rule") == 2
    assert read_record(ws, mine)["version"] == 1
    page = import_in_browser(ws, seller, content, "deals", key="name", skip_bad_rows="y")
    assert "1 record created, 1 updated, 2 skipped" in page.text
    assert (read_record(ws, hidden)["version"], read_record(ws, mine)["version"]) == (1, 2)
    assert sorted(titles(ws, seller)) == ["H", "Leaving", "M"]
    entry = ws.activity("records.imported")[0].entry
    for user, sees in ((seller, True), (ws.admin, True), (ws.member, False)):
        with ws.acting_as(user) as actor:
            assert bool(previews.describe(actor, [entry])[0]) == sees


def test_personal_values_cannot_be_probed(ws, seller):
    content = "name,stage,email\nA,lead,a@example.com\n"
    assert "1 record created" in import_in_browser(ws, seller, content, "deals").text
    for key in ("email", "name"):
        assert import_in_browser(ws, seller, content, "deals", key=key).status_code == 403


def test_an_update_keeps_links_that_the_importer_cannot_see(ws, seller):
    seen, unseen, new = (
        add_record(ws, name=name, stage=stage)["id"]
        for name, stage in (("Seen", "lead"), ("Unseen", "won"), ("New", "lead"))
    )
    links = {"key": "deals", "type": "relation", "target": "deals", "multiple": True}
    make_model(ws, "things", [{"key": "name"}, links])
    add_record(ws, "things", name="T", deals=[seen, unseen])
    page = import_in_browser(ws, seller, "name,deals\nT,Unseen\n", "things", key="name")
    assert "No record “Unseen” was found" in page.text
    import_in_browser(ws, seller, "name,deals\nT,New\n", "things", key="name")
    assert stored(ws)[0]["deals"] == [new, unseen]


@pytest.mark.parametrize("meanwhile", ["stop", "change a field"])
def test_what_happens_while_rows_are_checked_stops_the_import(ws, monkeypatch, meanwhile):
    make_model(ws)
    browser = ws.web(ws.member)
    address = upload(ws, browser, "name,stage\nA,won\n", "deals")
    submit(browser, address)
    check_rows = running.check_rows

    def check_and_interfere(*arguments):
        check_rows(*arguments)
        with ws.acting_as(ws.admin) as actor:
            if meanwhile == "stop":
                browser.post(f"{address}/discard")
            else:
                change_field(actor, "deals", "stage", ChangeField(choices=["lead"]))

    monkeypatch.setattr(running, "check_rows", check_and_interfere)
    ws.run_jobs()
    assert titles(ws, ws.member) == []
    assert ("is gone" if meanwhile == "stop" else "was changed while") in browser.get(address).text


def test_an_upload_is_forgotten_after_a_day(ws, advance_clock):
    browser = ws.web(ws.admin)
    address = upload(ws, browser, "name\nA\n")
    advance_clock(days=1, seconds=1)
    with ws.context():
        prune_uploads()
    assert browser.get(address).status_code == 404


def test_a_worker_killed_while_writing_leaves_nothing_and_the_next_imports_once(ws, advance_clock):
    rows, browser = 40_000, ws.web(ws.admin)
    address = upload(ws, browser, "name\n" + "".join(f"row {n}\n" for n in range(rows)))
    submit(browser, address)
    with monark_process(ws.environment(), "worker") as worker:
        wait_for(lambda: browser.get(f"{address}/progress").json["stage"] == "Writing", 120)
        os.killpg(worker.pid, signal.SIGKILL)
    with ws.context():
        committed = not db.session.query(Job).filter_by(status="running").count()
    assert model_keys(ws) == ["things"] * committed
    advance_clock(minutes=5)
    ws.run_jobs()
    assert ws.call(ws.admin, "monark_list_records", {"key": "things"})["total"] == rows


def test_in_a_browser(ws, open_page):
    page = open_page(ws.admin, "/data/-/import")
    file = {"name": "rain.csv", "mimeType": "text/csv", "buffer": b"day;mm;by\n01/02/2025;1,5;\n"}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Reading rain.csv")).to_be_visible()
    ws.run_jobs()
    expect(page.get_by_label("Currency of mm")).to_be_visible()
    expect(page.get_by_label("Currency of day")).to_be_hidden()
    page.get_by_label("by", exact=True).select_option("Email")
    expect(page.get_by_label("by is personal")).to_be_checked()
    page.get_by_label("Dates").select_option("Day first")
    page.get_by_role("button", name="Import 1 row").click()
    expect(page.get_by_text("Importing rain.csv")).to_be_visible()
    ws.run_jobs()
    expect(page.get_by_role("link", name="Open Rain")).to_be_visible()
    assert stored(ws, "rain") == [{"day": "2025-02-01", "mm": 1.5, "by": None}]
