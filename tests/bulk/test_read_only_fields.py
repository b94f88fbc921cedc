"""A field that a role may see but not set, at every door."""

import pytest

from myapp.core.errors import Forbidden
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.conversion import convert_field
from myapp.data.operations.history import revert_record
from tests.support.deals import add_record, make_model, make_read_only, read_record, role_id
from tests.support.graphs import create, run_steps
from tests.support.html_forms import own_form_values
from tests.support.transfers import import_in_browser

FIELDS = [
    {"key": "name"},
    {"key": "price", "type": "integer", "required": True},
    {"key": "stage", "type": "select", "choices": ["new", "approved"], "default": "new"},
]
WRITING = ("data-models.read-schema", "data-models.record-read", "data-models.record-write")


@pytest.fixture
def deal(ws):
    make_model(ws, fields=FIELDS)
    make_read_only(ws, "member", "price", "stage")
    return add_record(ws, name="Acme", price=5)


def test_no_tool_sets_it(ws, deal):
    one, change = {"id": deal["id"]}, {"data": {"price": 6}}
    for tool, arguments in (
        ("monark_create_record", {"key": "deals"} | change),
        ("monark_update_record", one | change),
        ("monark_update_record", one | {"data": {"price": None}}),
        ("monark_update_record", one | {"set": {"price": "price + 1"}}),
        ("monark_update_records", {"key": "deals", "where": "true"} | change),
        ("monark_write_records", {"key": "deals", "update": [one | change]}),
        ("monark_write_records", {"key": "deals", "create": [change, change]}),
        (
            "monark_write_records",
            {"key": "deals", "matchOn": ["name"], "create": [{"name": "Acme", "price": 6}]},
        ),
    ):
        with pytest.raises(Forbidden, match="Price is read-only"):
            ws.call(ws.member, tool, arguments)
    assert read_record(ws, deal)["version"] == 1
    ws.call(ws.admin, "monark_update_record", one | change)


def test_the_rest_of_a_record_can_be_written(ws, deal):
    sent_back = {"id": deal["id"], "data": deal["data"] | {"name": "Renamed"}}
    assert ws.call(ws.member, "monark_update_record", sent_back)["title"] == "Renamed"
    new = ws.call(
        ws.member, "monark_create_record", {"key": "deals", "data": {"name": "B", "stage": None}}
    )
    assert new["data"] == {"name": "B", "price": None, "stage": "new"}
    fields = ws.call(ws.member, "monark_list_model_fields", {"key": "deals"})["items"]
    assert [field.get("readOnly") for field in fields] == [None, True, True]


def test_a_credential_that_only_writes_cannot_confirm_a_guess(ws, deal):
    guess = {"id": deal["id"], "data": {"price": 5}}
    with pytest.raises(Forbidden, match="read-only"):
        ws.call(ws.member, "monark_update_record", guess, scopes=["data-models.record-write"])


def test_only_another_role_that_writes_lifts_it(ws, deal):
    ws.set_role("pricing", *WRITING)
    change = {"id": deal["id"], "data": {"price": 6}}
    with pytest.raises(Forbidden):
        ws.call(ws.add_user("reader", ["member", "viewer"]), "monark_update_record", change)
    ws.call(ws.add_user("pricer", ["member", "pricing"]), "monark_update_record", change)


def test_undo_revert_and_merge_leave_it(ws, deal):
    make_read_only(ws, "member")
    done = ws.call(
        ws.member, "monark_update_records", {"key": "deals", "where": "true", "data": {"price": 6}}
    )
    make_read_only(ws, "member", "price")
    with pytest.raises(Forbidden, match="read-only"):
        ws.call(ws.member, "monark_undo_change", {"id": done["changeId"]})
    with ws.acting_as(ws.member) as actor, pytest.raises(Forbidden, match="read-only"):
        revert_record(actor, deal["id"], 1)
    blank = ws.call(ws.member, "monark_create_record", {"key": "deals", "data": {"name": "B"}})
    kept = ws.call(ws.member, "monark_merge_records", {"keep": blank["id"], "merge": [deal["id"]]})
    assert kept["data"]["price"] is None and "Price stays empty" in kept["notice"]


def test_pages_show_it_and_offer_no_input(ws, deal):
    web, path = ws.web(ws.member), f"/data/deals/{deal['id']}"
    for page in (web.get(path).text, web.get("/data/deals/new").text):
        assert 'name="data.name"' in page and 'name="data.price"' not in page
    assert "<dt>Price</dt>" in web.get(path).text.partition("About this record")[0]
    assert "Price is read-only for you" in web.get("/data/deals").text
    assert web.post(f"{path}/cells/price", data={"data.price": "6"}).status_code == 403
    selected = {"ids": deal["id"], "field": "price", "data.price": "6"}
    assert web.post("/data/deals/selected/change", data=selected).status_code == 403
    pasted = {
        "token": "t",
        "fields": ["price"],
        "rows": [{"id": deal["id"], "version": 1, "cells": ["6"]}],
    }
    assert "read-only" in web.post("/data/deals/grid/cells", json=pasted).text
    assert read_record(ws, deal)["version"] == 1


def test_an_import_cannot_fill_it(ws, deal):
    import_in_browser(ws, ws.member, "name\nPlain\n", "deals")
    import_in_browser(ws, ws.member, "name,price\nPriced,6\n", "deals")
    listed = ws.call(ws.admin, "monark_list_records", {"key": "deals"})["items"]
    prices = {record["title"]: record["data"]["price"] for record in listed}
    assert (prices["Plain"], prices.get("Priced")) == (None, None)


def test_an_automation_has_its_owners_limit(ws, deal):
    ws.set_role("builder", *WRITING, *(f"automation.{verb}" for verb in ("view", "create", "run")))
    make_read_only(ws, "builder", "price")
    builder = ws.add_user("builder", ["builder"])
    run = run_steps(ws, create("make", "deals", name="B", price=1), user=builder)
    assert "read-only" in run["steps"][-1]["error"]


def test_it_outlives_a_change_of_type_which_its_role_cannot_make(ws, deal):
    ws.set_role("designer", *WRITING, "data-models.manage-schema")
    make_read_only(ws, "designer", "price")
    designer = ws.add_user("designer", ["designer"])
    with ws.acting_as(designer) as actor, pytest.raises(Forbidden, match="read-only"):
        convert_field(actor, "deals", "price", TypeSpec(type="text"), accepted_losses=0)
    with pytest.raises(Forbidden, match="read-only"):
        ws.call(designer, "monark_update_field", {"key": "deals", "field": "price", "default": 1})
    with ws.acting_as(ws.admin) as actor:
        convert_field(actor, "deals", "price", TypeSpec(type="text"), accepted_losses=0)
    with pytest.raises(Forbidden, match="read-only"):
        ws.call(ws.member, "monark_update_record", {"id": deal["id"], "data": {"price": "6"}})


def test_it_is_chosen_on_the_access_page(ws, deal):
    web, path = ws.web(ws.admin), f"/data/deals/settings/access/{role_id(ws, 'member')}/fields"
    assert "Price, Stage" in web.get("/data/deals/settings/access").text
    sent = own_form_values(web.get(path).text, path)
    sent["fields"] = sent["fields"][1:]
    assert ws.web(ws.member).post(path, data={"fields": []}).status_code == 403
    web.post(path, data=sent)
    ws.call(ws.member, "monark_update_record", {"id": deal["id"], "data": {"price": 6}})
    assert ws.activity("model.access_changed")[-1].after == {"Read-only for Member": "Stage"}
