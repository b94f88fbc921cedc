"""Exporting, editing and importing again, and taking an import back."""

import pytest

from myapp.data.operations.rules import set_row_rule
from myapp.data.schemas import Selection
from tests.support.deals import add_record, make_model, titles
from tests.support.html_forms import OpenForm
from tests.support.long_work import leftovers
from tests.support.transfers import (
    SHOP,
    exported,
    fields_of,
    import_in_browser,
    imported,
    model_keys,
    refusal,
    run_import,
    run_import_of,
    stored,
    submit,
    upload,
    zip_of,
)

FIELDS = [{"key": "name", "unique": True}, {"key": "n", "type": "integer"}, {"key": "note"}]


@pytest.fixture
def things(ws):
    make_model(ws, "things", FIELDS)
    return [add_record(ws, "things", name=name, n=1, note="old")["id"] for name in "ABC"]


def change(ws, record, **data):
    ws.call(ws.member, "monark_update_record", {"id": record, "data": data})


def values(ws):
    return [tuple(row.values()) for row in stored(ws)]


def undoing(ws, result):
    return ws.command("import", "--undo", result.stdout.split()[-1])


def test_only_edited_cells_change_and_both_changing_one_is_a_conflict(ws, things, either_size):
    file = exported(ws, "things", "--versions").replace(b"A,1", b"A,2").replace(b"B,1", b"B,2")
    change(ws, things[0], note="newer")
    change(ws, things[1], n=5)
    change(ws, things[1], n=7)
    change(ws, things[2], n=9)
    assert "Row 3, column n: Since the export this was changed to “7”" in refusal(ws, file)
    assert (
        "1 updated, 2 unchanged, with 1 conflict"
        in run_import(ws, file, "--on-conflict=keep").stdout
    )
    assert values(ws) == [("A", 2, "newer"), ("B", 7, "old"), ("C", 9, "old")]
    imported(ws, file, "--on-conflict=overwrite")
    assert values(ws) == [("A", 2, "newer"), ("B", 2, "old"), ("C", 9, "old")]


@pytest.mark.one_database
def test_an_export_fills_another_model_without_its_ids(ws, things):
    imported(ws, exported(ws, "things", "--versions"), model="copies")
    assert list(fields_of(ws, "copies")) == ["name", "n", "note"]


def test_an_export_finds_its_model_whatever_the_file_is_called(ws, things):
    file = exported(ws, "things", "--versions")
    run_import_of(ws, {"things (1).csv": file.replace(b"A,1", b"A,2")})
    import_in_browser(ws, ws.admin, file.replace(b"B,1", b"B,3"))
    assert values(ws) == [("A", 2, "old"), ("B", 3, "old"), ("C", 1, "old")]
    assert model_keys(ws) == ["things"]
    for record in things:  # As another workspace's would be.
        file = file.replace(record.encode(), record[:-6].encode() + b"000000")
    run_import_of(ws, {"theirs.csv": file})
    assert len(stored(ws, "theirs")) == 3


def test_the_button_counts_the_changes_before_any_is_made(ws, things):
    browser = ws.web(ws.member)
    assert "export.csv?versions=true" in browser.get("/data/things").text
    file = browser.get("/data/things/export.csv?versions=true").data
    address = upload(ws, browser, file.replace(b"A,1", b"A,2") + b",,D,4,\r\n", "things")
    page = browser.get(address).text
    assert ("Import: 1 new, 1 changed, 2 unchanged" in page, "<ins>2</ins>" in page) == (True, True)
    submit(browser, address, use_3="-")
    ws.run_jobs()
    assert "Import: 1 new, 0 changed, 3 unchanged" in browser.get(address).text
    assert len(stored(ws)) == 3
    submit(browser, address)
    ws.run_jobs()
    assert values(ws)[::3] == [("A", 1, "old"), ("D", None, None)]


def test_an_import_is_undone_as_a_whole_and_once(ws, things, either_size):
    before = values(ws)
    first = run_import(ws, "name,n\nA,2\nD,3\nE,4\n", "--key", "name")
    second = run_import(ws, "name,n\nD,5\n")
    change(ws, things[0], note="newer")
    assert "“D”: It has been changed since" in undoing(ws, first).stderr
    assert (undoing(ws, second).exit_code, undoing(ws, first).exit_code) == (0, 0)
    assert values(ws) == [("A", 1, "newer"), *before[1:]]
    assert ws.call(ws.admin, "monark_list_records", {"key": "things"})["total"] == 3
    assert "undone already" in undoing(ws, first).stderr
    with ws.context():
        assert leftovers() == []


def test_undo_loses_no_later_work(ws, things):
    result = run_import(ws, "name,n\nA,2\nD,3\n", "--key", "name")
    change(ws, things[0], n=3)
    assert "Nothing was undone. “A”: N has been changed" in undoing(ws, result).stderr
    change(ws, things[0], n=2)
    make_model(ws, "notes", [{"key": "on", "type": "relation", "target": "things"}])
    add_record(ws, "notes", on="D")
    assert "A record in Notes has been linked" in undoing(ws, result).stderr
    assert len(stored(ws)) == 4


def test_the_fields_that_an_import_added_go_too_unless_they_are_in_use(ws, things, either_size):
    file = "name,code,size,kind\nA,501,1,x\nD,502,2,y\n"
    result = run_import(ws, file, "--key", "name", "--add-fields")
    change(ws, things[1], size=3)
    shout = {"key": "shout", "type": "formula", "formula": "upper(kind)"}
    ws.call(ws.admin, "monark_add_field", {"key": "things", "field": shout})
    assert undoing(ws, result).output.endswith("need an admin: Size, Kind.\n")
    assert list(fields_of(ws)) == ["name", "n", "note", "size", "kind", "shout"]
    assert [row["size"] for row in stored(ws)] == [None, 3, None]
    assert (
        run_import(ws, file.replace(",50", ",0050"), "--key", "name", "--add-fields").exit_code == 0
    )
    assert stored(ws)[0]["code"] == "00501"


def test_the_models_that_an_import_made_go_too_and_can_be_made_again(ws, either_size):
    result = run_import_of(ws, SHOP, "--link", "--empty", "NULL")
    add_record(ws, "shippers", company_name="Later")
    assert undoing(ws, result).exit_code == 0
    assert (model_keys(ws), titles(ws, ws.admin, "shippers")) == (["shippers"], ["Later"])
    assert run_import_of(ws, SHOP, "--link", "--empty", "NULL").exit_code == 0


def test_undo_in_the_browser_is_the_importers_and_within_their_reach(ws, things):
    permissions = [f"data-models.record-{action}" for action in ("read", "write", "delete")]
    role = ws.set_role("clerk", "data-models.read-schema", *permissions)
    clerk, path = ws.add_user("clerk", ["clerk"]), "/data/things/import"
    import_in_browser(ws, clerk, "name,n\nA,2\nD,3\n", "things", key="name")
    form = OpenForm(ws.web(clerk), path, f"{path}/undo")
    assert "Earlier imports" not in ws.web(ws.member).get(path).text
    assert (
        ws.web(ws.member).post(f"{path}/undo", data={"change": form.values["change"]}).status_code
        == 404
    )

    def limit_to(least):
        with ws.acting_as(ws.admin) as actor:
            rule = Selection(key="things", filter=[{"field": "n", "op": "gte", "value": least}])
            set_row_rule(actor, role, rule)

    limit_to(2)
    assert "outside what your row rule" in form.send(follow_redirects=True).text
    limit_to(1)
    assert "Undone" in form.send(follow_redirects=True).text
    assert values(ws) == [(name, 1, "old") for name in "ABC"]


def test_columns_that_fill_no_field_are_named_before_the_import(ws, things):
    file, browser = "name,Remark,n\nD,new,1\n", ws.web(ws.admin)
    assert "for them below: Remark." in browser.get(upload(ws, browser, file, "things")).text
    both = zip_of({"things.csv": file, "others.csv": "name\nX\n"})
    page = browser.get(upload(ws, browser, both, name="week.zip")).text
    assert page.count("These columns are left out") == page.count("left out: Remark.") == 1
