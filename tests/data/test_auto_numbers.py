"""Automatic numbers: given once, whatever becomes of their records."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.core.errors import Invalid, TooLarge
from myapp.data.model_schemas import FieldSpec
from myapp.data.operations import fields, models
from myapp.data.operations.undo import undo
from tests.support.deals import add_record, make_model, titles
from tests.support.long_work import treat_as_large
from tests.support.rollups import add_formula, column
from tests.support.transfers import run_import

NUMBER = {"key": "number", "type": "auto_number", "first": "INV-0042"}


@pytest.fixture
def invoices(ws):
    make_model(ws, "invoices", [{"key": "name"}, NUMBER])


def issue(ws, name="x"):
    return add_record(ws, "invoices", name=name)


def test_a_number_is_shown_found_and_never_set(ws, invoices):
    assert [issue(ws, name)["data"]["number"] for name in "ab"] == ["INV-0042", "INV-0043"]
    assert titles(ws, ws.admin, "invoices", search="INV-0043") == ["b"]
    for value in ("inv-0042", 42):
        assert titles(ws, ws.admin, "invoices", filter=[{"field": "number", "value": value}]) == [
            "a"
        ]
    assert titles(ws, ws.admin, "invoices", where="number = 'INV-0043'") == ["b"]
    found = ws.call(ws.admin, "monark_query", {"sql": "select max(number) from invoices"})
    assert found["rows"] == [["INV-0043"]]
    with pytest.raises(Invalid, match="worked out"):
        add_record(ws, "invoices", name="c", number="INV-0042")


def test_it_sorts_as_a_number_and_can_be_the_title(ws):
    make_model(ws, "invoices", [NUMBER | {"first": "A9"}])
    assert [add_record(ws, "invoices")["title"] for _ in range(2)] == ["A9", "A10"]
    assert titles(ws, ws.admin, "invoices", sort="number", where="len(number) > 1") == ["A9", "A10"]


def test_none_is_given_again_after_erasing_or_archiving(ws, invoices):
    ws.call(ws.admin, "monark_delete_record", {"id": issue(ws)["id"], "hard": True})
    trashed = issue(ws, "trashed")
    ws.call(ws.admin, "monark_delete_record", {"id": trashed["id"]})
    with ws.acting_as(ws.admin) as actor:
        fields.archive_field(actor, "invoices", "number")
    issue(ws, "meanwhile")
    with ws.acting_as(ws.admin) as actor:
        fields.restore_field(actor, "invoices", "number")
    ws.call(ws.admin, "monark_restore_record", {"id": trashed["id"]})
    assert column(ws, "invoices", "number") == {"trashed": "INV-0043", "meanwhile": "INV-0044"}


def test_records_that_were_there_are_numbered_oldest_first(ws):
    make_model(ws, "invoices", [{"key": "name"}])
    for name in "ab":
        issue(ws, name)
    ws.call(ws.admin, "monark_add_field", {"key": "invoices", "field": NUMBER})
    issue(ws, "c")
    assert column(ws, "invoices", "number") == {"a": "INV-0042", "b": "INV-0043", "c": "INV-0044"}
    assert titles(ws, ws.admin, "invoices", search="0042") == ["a"]


def test_writers_at_once_get_different_numbers(ws, invoices):
    with ThreadPoolExecutor(4) as pool:
        numbers = [record["data"]["number"] for record in pool.map(issue, [ws] * 20)]
    assert sorted(numbers) == [f"INV-{number:04}" for number in range(42, 62)]


@pytest.mark.parametrize("is_large", [False, True])
def test_an_import_is_numbered_and_titled(ws, invoices, monkeypatch, is_large):
    add_formula(ws, "invoices", "label", "number & ' ' & name")
    with ws.acting_as(ws.admin) as actor:
        models.change_model(actor, "invoices", models.ChangeModel(name="I", title_field="label"))
    issue(ws, "a")
    if is_large:
        treat_as_large(monkeypatch)
    said = run_import(ws, "name,number\nb,INV-0042\nc,\nd,\n", model="invoices").output
    assert "“number” is left out" in said
    issue(ws, "e")
    expected = [f"INV-{number:04} {name}" for number, name in enumerate("abcde", 42)]
    assert titles(ws, ws.admin, "invoices", sort="number") == expected


def test_a_large_model_is_numbered_and_retitled_in_steps(ws, monkeypatch):
    make_model(ws, "invoices", [{"key": "name"}])
    for name in "abcde":
        issue(ws, name)
    treat_as_large(monkeypatch)
    monkeypatch.setattr(fields, "MAX_NUMBERED_AT_ONCE", 2)
    with pytest.raises(TooLarge, match="settings"):
        ws.call(ws.admin, "monark_add_field", {"key": "invoices", "field": NUMBER})
    with ws.acting_as(ws.admin) as actor:
        fields.add_numbers(actor, "invoices", FieldSpec.parse(NUMBER))
    add_formula(ws, "invoices", "label", "name & right(number, 2)")
    with ws.acting_as(ws.admin) as actor:
        models.change_model(actor, "invoices", models.ChangeModel(name="I", title_field="label"))
    issue(ws, "f")
    assert titles(ws, ws.admin, "invoices", sort="title") == [
        "a42",
        "b43",
        "c44",
        "d45",
        "e46",
        "f47",
    ]


def test_undo_and_a_restored_backup_go_on_counting(ws, invoices, new_workspace, tmp_path):
    issue(ws, "undone")
    with ws.acting_as(ws.admin) as actor:
        undo(actor, ws.activity("record.created")[0].entry)
    assert ws.command("backup", tmp_path / "all.zip").exit_code == 0
    fresh = new_workspace(cast=False)
    assert fresh.command("restore", tmp_path / "all.zip").exit_code == 0
    fresh.admin = ws.admin
    issue(fresh, "later")
    assert column(fresh, "invoices", "number") == {"later": "INV-0043"}
