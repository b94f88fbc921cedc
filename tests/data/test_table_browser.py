import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.deals import add_record, read_record, titles
from tests.support.record_pages import make_deals_and_firms, path_of


@pytest.fixture
def deals(ws):
    make_deals_and_firms(ws)
    acme = add_record(ws, "firms", name="Acme")
    add_record(ws, "firms", name="Bolt")
    return [
        add_record(ws, name="Alpha", stage="won", amount=10, firms=[acme["id"]], due="2020-01-05"),
        add_record(ws, name="Beta", stage="lost", amount=20, due="2020-01-06"),
        add_record(ws, name="Gamma", stage="lead", amount=30, owner=ws.member.id),
    ]


def names(page):
    return page.locator("#records th")


def cell(page, record, key):
    column = page.locator(f'th[data-field="{key}"]').evaluate("heading => heading.cellIndex")
    return page.locator(f'tr[data-id="{record["id"]}"] > *').nth(column)


def apply(page):
    with page.expect_navigation():
        page.locator(".menu[open]").get_by_role("button", name="Apply").click()


def test_search_filter_sort_columns_and_a_saved_view(ws, deals, open_page):
    page = open_page(ws.member, "/data/deals")
    page.get_by_role("searchbox", name="Search Deals").fill("gam")
    expect(names(page)).to_have_text(["Gamma"])
    expect(page.locator("a", has_text="Export as CSV")).to_have_attribute(
        "href", re.compile("search=gam")
    )
    page.get_by_role("searchbox", name="Search Deals").fill("")
    expect(names(page)).to_have_count(3)

    page.locator("summary", has_text="Filter").click()
    first, second = (page.locator("[data-condition]").nth(n) for n in range(2))
    first.get_by_label("Field").select_option("stage")
    expect(first.locator("select[name=value]")).to_be_visible()
    first.get_by_label("Test").select_option("in")
    first.get_by_label("won").check()
    first.get_by_label("lost").check()
    first.get_by_label("lead").uncheck()
    page.get_by_role("button", name="Add a condition").click()
    second.get_by_label("Field").select_option("due")
    expect(second.get_by_label("When")).to_be_visible()
    page.get_by_role("button", name="Apply").first.click()
    expect(second).to_contain_text("Give this a value")
    second.get_by_label("Test").select_option("lt")
    expect(second).not_to_contain_text("Give this a value")
    second.get_by_label("When").select_option(label="today")
    apply(page)
    expect(names(page)).to_have_text(["Beta", "Alpha"])
    assert json.loads(parse_qs(urlsplit(page.url).query)["filter"][0]) == [
        {"field": "stage", "op": "in", "values": ["won", "lost"]},
        {"field": "due", "op": "lt", "value": "@today"},
    ]

    page.locator("summary", has_text="Sort").click()
    page.get_by_label("Sort by").select_option("amount")
    apply(page)
    page.locator("summary", has_text="Columns").click()
    page.get_by_role("checkbox", name="Notes").uncheck()
    page.get_by_role("button", name="Move Stage").press("ArrowUp")
    apply(page)
    page.get_by_role("button", name="Save as a view").click()
    page.get_by_role("dialog").get_by_label("Name").fill("Closed")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_role("link", name="All records").click()
    expect(names(page)).to_have_count(3)
    page.get_by_role("link", name="Closed").click()
    expect(names(page)).to_have_text(["Alpha", "Beta"])
    expect(page.locator("thead th").nth(1)).to_have_text("Stage")

    with page.expect_navigation():  # Until its scripts have loaded.
        page.get_by_role("link", name="Summary").click()
    page.get_by_label("Figure").select_option("sum:amount")
    expect(page.locator(".figure-table .numeric")).to_have_text(
        ["Sum of Amount", "$10.00", "$20.00", "$30.00"]
    )


def test_cells_are_edited_by_keyboard_and_by_mouse(ws, deals, open_page):
    page, gamma = open_page(ws.member, "/data/deals"), deals[2]
    keyboard, editor = page.keyboard, page.locator(".cell-editor")
    names(page).first.focus()
    keyboard.press("ArrowRight")
    keyboard.press("ArrowRight")
    keyboard.type("lots\n")
    expect(editor).to_contain_text("“lots” is not a number")
    editor.get_by_label("Amount").fill("42.5")
    keyboard.press("Tab")
    expect(cell(page, gamma, "amount")).to_have_text("$42.50")
    expect(cell(page, gamma, "stage")).to_be_focused()
    keyboard.press("Enter")
    editor.get_by_label("Stage").select_option("won")
    keyboard.press("Escape")
    expect(cell(page, gamma, "stage")).to_be_focused()

    cell(page, gamma, "signed").dblclick()
    expect(cell(page, gamma, "signed").get_by_label("Yes")).to_be_visible()
    cell(page, gamma, "firms").dblclick()
    editor.get_by_role("combobox").fill("bo")
    expect(editor.get_by_role("option", selected=True)).to_have_text("Bolt")
    keyboard.press("Enter")
    keyboard.press("Enter")
    expect(cell(page, gamma, "firms")).to_have_text("Bolt")
    cell(page, gamma, "notes").dblclick()
    editor.get_by_label("Notes").fill("one\ntwo")
    page.locator("h1").click()
    expect(cell(page, gamma, "notes")).to_have_text("one two")

    saved = read_record(ws, gamma)
    edited = {"amount": 42.5, "signed": True, "notes": "one\ntwo", "firms": saved["data"]["firms"]}
    assert (saved["data"], saved["version"]) == (gamma["data"] | edited, 5)
    cell(page, gamma, "stage").click()
    keyboard.press("Shift+Enter")
    expect(page.locator("h1")).to_have_text("Gamma")


def test_more_rows_are_shown_selected_changed_and_deleted(ws, deals, open_page):
    rows = [{"name": f"Row {n}"} for n in range(50)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": rows})
    page = open_page(ws.member, "/data/deals")
    page.locator(".grid-scroll").evaluate("list => list.scrollTo(0, list.scrollHeight)")
    expect(names(page)).to_have_count(53)
    page.get_by_label("Select Gamma").check()
    page.get_by_label("Select Alpha").click(modifiers=["Shift"])
    expect(page.locator("#selection")).to_contain_text("3 selected")
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Field to set").select_option("seats")
    page.get_by_role("dialog").get_by_role("textbox").fill("7")
    page.get_by_role("button", name="Change them").click()
    expect(page.locator("#undoable")).to_contain_text("Seats is set in 3 records")
    assert len(titles(ws, ws.admin, filter=[{"field": "seats", "value": 7}])) == 3

    page.get_by_label("Select all").check()
    page.get_by_label("Select Alpha").uncheck()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Moved 49 records")).to_be_visible()
    expect(names(page)).to_have_count(4)

    page.goto("/data/deals/trash")
    page.get_by_label("Select all").check()
    page.locator("#selection").get_by_role("button", name="Restore").click()
    expect(page.locator("#toasts")).to_contain_text("Restored 49 records")


def test_the_form_saves_only_what_was_edited(ws, deals, open_page):
    awkward = {"name": "two\nlines", "notes": "\na\r\nb", "met": "2027-03-21T09:30:15.5Z"}
    record = add_record(ws, **awkward, email="zoë@bücher.example", tags=["a, b"])
    page = open_page(ws.member, path_of(record))
    page.get_by_role("button", name="Save").first.click()
    expect(page.locator("#toasts")).to_contain_text("Nothing had changed")

    page.get_by_label("Due").press("1")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Due")).to_be_focused()
    page.keyboard.press("Backspace")
    page.get_by_label("Firms").click()
    page.get_by_role("option", name="Acme").click()
    terms = {"name": "terms.txt", "mimeType": "text/plain", "buffer": b"Agreed."}
    page.get_by_label("Contract").set_input_files(terms)
    expect(page.locator(".upload .chip")).to_have_text("terms.txt")
    page.get_by_label("Seats").press("Control+Enter")
    expect(page.locator("#history")).to_contain_text("terms.txt")
    saved = read_record(ws, record)
    changed = {key for key, value in saved["data"].items() if value != record["data"][key]}
    assert (changed, saved["version"]) == ({"firms", "contract"}, 2)
    with page.expect_download() as download:
        page.get_by_role("link", name="terms.txt").click()
    assert download.value.path().read_bytes() == b"Agreed."


def test_fields_are_added_and_ordered_and_a_rule_is_built(ws, deals, open_page):
    page = open_page(ws.admin, "/data/firms/settings/new-field")
    page.get_by_label("Label").fill("Size")
    page.get_by_label("Type").select_option("email")
    expect(page.get_by_label("Personal")).to_be_checked()
    expect(page.get_by_label("Choices")).to_be_hidden()
    page.get_by_label("Type").select_option("select")
    page.get_by_label("Choices").fill("Small\nLarge")
    page.get_by_role("button", name="Add the field").click()

    def order():
        return list(ws.call(ws.admin, "monark_list_records", {"key": "firms"})["items"][0]["data"])

    with page.expect_response("**/order"):
        page.get_by_role("button", name="Move Size").drag_to(
            page.get_by_role("button", name="Move Name")
        )
    assert order() == ["size", "name", "owner"]
    with page.expect_response("**/order"):
        page.get_by_role("button", name="Move Owner").press("ArrowUp")
    assert order() == ["size", "owner", "name"]

    page.goto("/data/deals/settings/access")
    page.get_by_role("link", name="Add a rule for Member").click()
    page.get_by_role("button", name="Add a condition").click()
    page.get_by_label("Field").select_option("firms")
    page.locator("[data-picker] > input").fill("ac")
    page.get_by_role("option", name="Acme").click()
    page.get_by_role("button", name="Save the rule").click()
    expect(page.get_by_role("table").first).to_contain_text("Firms has Acme")
    assert titles(ws, ws.member) == ["Alpha"]


def test_all_that_match_are_selected_beyond_the_rows_on_screen(ws, deals, open_page):
    rows = [{"name": f"Row {n}"} for n in range(60)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": rows})
    page = open_page(ws.member, "/data/deals")
    page.get_by_label("Search Deals").fill("row")
    expect(page.locator(".grid-foot")).to_contain_text("60 records")
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Select all 60").click()
    expect(page.locator("#selection")).to_contain_text("60 selected")
    add_record(ws, name="Row that came later")
    page.get_by_label("Select Row 59").uncheck()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Moved 59 records")).to_be_visible()
    assert titles(ws, ws.admin, search="row") == ["Row that came later", "Row 59"]
