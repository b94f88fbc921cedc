"""The table's selection bar: a change by formula, a merge, and their Undo."""

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.deals import set_rule, titles
from tests.support.html_forms import input_values
from tests.support.shop import make_shop, rows


@pytest.fixture
def shop(ws):
    return make_shop(ws)


def test_a_formula_is_previewed_applied_and_undone(ws, shop, open_page):
    page = open_page(ws.member, "/data/order-lines")
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Field to set").select_option("price")
    page.get_by_label("A formula").check()
    page.get_by_label("Formula for Price").fill("price * 1.05")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("No record was changed")
    page.get_by_label("Formula for Price").fill("price * 2")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("[data-preview]")).to_contain_text("4 of 4 would change")
    assert_usable(page)
    assert ws.activity("record.updated") == []
    page.get_by_role("button", name="Change them").click()
    expect(page.locator("#undoable")).to_contain_text("Price is set in 4 records")
    assert rows(ws, ws.admin, "select max(price) from order_lines") == [[20]]
    page.locator("#undoable").get_by_role("button", name="Undo").click()
    expect(page.locator("#toasts")).to_contain_text("Undone")
    assert rows(ws, ws.admin, "select max(price) from order_lines") == [[10]]


def test_records_are_compared_merged_and_brought_back(ws, shop, open_page):
    page = open_page(ws.member, "/data/customers")
    page.get_by_label("Select Acme").check()
    expect(page.get_by_role("button", name="Merge")).to_be_hidden()
    page.get_by_label("Select Brot").check()
    page.get_by_role("button", name="Merge").click()
    page.get_by_role("link", name="Keep this one").click()
    expect(page.locator("main")).to_contain_text("Moves the links from 2 records in Orders")
    assert_usable(page)
    page.get_by_role("button", name="Merge them").click()
    expect(page.locator("#undoable")).to_contain_text("Merged 2 records")
    assert titles(ws, ws.admin, "customers") == ["Brot"]
    page.locator("#undoable").get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Select Acme")).to_be_visible()


def test_a_deletion_is_undone_from_the_table(ws, shop):
    web, ids = ws.web(ws.member), f"{shop['Acme']['id']} {shop['Brot']['id']}"
    page = web.post("/data/customers/selected/delete", data={"ids": ids}, follow_redirects=True)
    assert "Moved 2 records to the trash. Links to them from 3 records" in page.text
    assert titles(ws, ws.admin, "customers") == []
    web.post("/account/changes/undo", data={"change": input_values(page.text)["change"]})
    assert titles(ws, ws.admin, "customers", sort="name") == ["Acme", "Brot"]


def test_a_merge_is_only_what_its_page_showed(ws, shop):
    web, path = ws.web(ws.member), "/data/customers/selected/merge"
    both = {"ids": f"{shop['Acme']['id']} {shop['Brot']['id']}"}
    shown = input_values(web.get(path, query_string=both).text)
    sent = {name: shown[name] for name in ("ids", "keep", "fingerprint")}
    ws.call(
        ws.teammate, "monark_update_record", {"id": shop["1"]["id"], "data": {"customer": "Brot"}}
    )
    assert web.post(path, data=sent).status_code == 409
    assert ws.web(ws.viewer).post(path, data=sent).status_code == 403
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}], "orders")
    assert "not yours to change" in web.get(path, query_string=both).text
    assert len(titles(ws, ws.admin, "customers")) == 2
