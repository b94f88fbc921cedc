"""Automatic numbers: given once, whatever becomes of their records."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.core.errors import Invalid
from myapp.data.operations import fields
from tests.support.deals import add_record, make_model, titles
from tests.support.rollups import column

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
