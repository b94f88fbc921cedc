"""The formula editor, and computed fields on the pages."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.deals import limit_model
from tests.support.rollups import add_formula, column, make_shop


@pytest.fixture
def shop(ws):
    return make_shop(ws)


def start_formula(ws, open_page, model, label):
    page = open_page(ws.admin, f"/data/{model}/settings/new-field")
    page.get_by_label("Label").fill(label)
    page.get_by_label("Type", exact=True).select_option("formula")
    return page


def test_names_are_completed_and_a_mistake_is_pointed_at(ws, shop, open_page):
    page = start_formula(ws, open_page, "lines", "Share")
    formula, preview = (
        page.get_by_label("Formula", exact=True),
        page.locator("[data-formula-preview]"),
    )
    for typed, key in (("tot", "Tab"), (" / ord", "Tab"), (".to", "Enter"), (" * pirce", "End")):
        formula.press_sequentially(typed)
        formula.press(key)
    expect(formula).to_have_value("total / order.total * pirce")
    expect(preview.locator("mark")).to_have_text("pirce")
    formula.fill("round(total / order.total * 100)")
    expect(preview.get_by_role("row", name="cheese")).to_contain_text("38")
    page.get_by_role("button", name="Add the field").click()
    expect(page.locator(".field-list")).to_contain_text("Share")
    assert column(ws, "lines", "share")["tofu"] == 100


def test_a_filtered_rollup_is_made_by_picking(ws, shop, open_page):
    page = start_formula(ws, open_page, "orders", "Bulk")
    page.get_by_label("Field of linked records").select_option("customer.tier")
    expect(page.locator("[data-formula-preview]")).to_contain_text("Gold")
    page.get_by_label("Field of linked records").select_option("lines.total")
    page.get_by_label("How to combine them").select_option("max")
    page.get_by_label("Only the records where").select_option("lines.quantity")
    page.get_by_label("Test").select_option(">")
    page.get_by_label("Value", exact=True).fill("9")
    page.get_by_role("button", name="Add the field").click()
    expect(page.locator(".field-list")).to_contain_text("Bulk")
    assert column(ws, "orders", "bulk") == {"o1": 168, "o2": None, "o3": 1696}


def test_every_page_shows_them_and_none_offers_an_input(ws, shop):
    add_formula(ws, "orders", "tier", "customer.tier")
    add_formula(ws, "orders", "due", "date(2027, 3, count(lines))")
    browser = ws.web(ws.member)
    record = browser.get(f"/data/orders/{shop.o1['id']}").text
    assert "$440.00" in record
    assert 'name="data.total"' not in record + browser.get("/data/orders/new").text
    table = browser.get("/data/customers?sort=-revenue").text
    assert table.index("$1,696.00") < table.index("$582.29")
    assert "o2" in browser.get("/kanban/orders?by=tier").text
    assert "o1" in browser.get("/calendar/orders?by=due&date=2027-03-01").text
    export = browser.get("/data/orders/export.csv").data.decode("utf-8-sig")
    assert "o1,Ann,440.00,France,Gold,2027-03-03" in export
    assert browser.get("/data/orders/export.xlsx").status_code == 200


def test_the_preview_is_for_managers_and_shows_only_what_they_see(ws, shop):
    address, sent = "/data/orders/settings/formula-preview", {"formula": "customer.country"}
    assert ws.web(ws.member).post(address, data=sent).status_code == 403
    ws.set_role("builder", "data-models.manage-schema", "data-models.record-read")
    builder = ws.web(ws.add_user("builder", ["builder"]))
    assert "France" in builder.post(address, data=sent).json["html"]
    limit_model(ws, "customers", [])
    assert builder.post(address, data=sent).json["failed"]
    assert "customer.country" not in builder.get("/data/orders/settings/fields/country").text


def test_half_a_cent_is_shown_as_round_gives_it_and_a_lookup_keeps_its_percent(ws, shop):
    rate = {"key": "rate", "type": "decimal", "percent": True}
    ws.call(ws.admin, "monark_add_field", {"key": "customers", "field": rate})
    ws.call(ws.admin, "monark_update_record", {"id": shop.Ann["id"], "data": {"rate": 0.05}})
    add_formula(ws, "orders", "rate", "customer.rate")
    add_formula(ws, "orders", "more", "total + 0.005")
    add_formula(ws, "orders", "ratio", "customer.rate * 3")
    record = ws.web(ws.member).get(f"/data/orders/{shop.o1['id']}").text
    assert [text for text in ("$440.01", ">5%", ">0.15") if text not in record] == []


def test_a_board_is_arranged_by_a_path_that_is_picked(ws, shop, open_page):
    add_formula(ws, "orders", "level", "customer.tier")
    page = open_page(ws.member, "/kanban/orders")
    with page.expect_navigation():
        page.get_by_label("Field").select_option(label="By Customer › Tier")
    expect(page.locator("#layout")).to_contain_text(
        re.compile(r"Gold\s*2.*o2.*Plain\s*1.*o3", re.S)
    )
    assert_usable(page)
