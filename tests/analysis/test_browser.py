import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.dashboards import MINE, REVENUE, build, tile_addresses
from tests.support.deals import set_rule
from tests.support.models import Calls, stand_in_model

pytestmark = pytest.mark.one_database

IS_DRAWN = (
    "() => [...document.querySelectorAll('canvas')].some((one) => window.Chart?.getChart(one))"
)


def reading(page):
    return page.locator("result-figure > [role=status]")


def wait_for_chart(page):
    expect(page.locator("canvas[style]").first).to_be_visible()
    assert page.evaluate(IS_DRAWN)


def test_a_question_in_the_chat_becomes_a_tile_for_someone_under_a_row_rule(
    ws, shop, open_page, monkeypatch
):
    set_rule(ws, "member", MINE, "orders")
    with stand_in_model(ws, monkeypatch, "anthropic") as model:
        model.will(Calls(("monark_query", {"sql": REVENUE})), "The US leads.")
        page = open_page(ws.admin, "/chat", reduced_motion="reduce")
        assert not page.evaluate("window.Chart")
        page.get_by_role("textbox", name="Message").fill("Revenue by country?")
        page.keyboard.press("Enter")
        expect(page.get_by_role("group", name="Sources")).to_contain_text("Order lines")
    wait_for_chart(page)
    page.locator("canvas").press("ArrowDown")
    expect(reading(page)).to_have_text("DE, Revenue: $5.05")
    page.locator(".answer summary").click()
    expect(page.locator(".answer pre")).to_have_text(REVENUE)
    assert_usable(page)
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.path().read_text().splitlines()[1:] == ["US,20.5", "DE,5.05"]

    page.get_by_role("button", name="Shares").click()
    page.get_by_role("button", name="Add to dashboard").click()
    page.get_by_label("Name of the new dashboard").fill("Sales")
    expect(page.get_by_label("Show as")).to_have_value("shares")
    assert_usable(page)
    page.get_by_role("button", name="Add", exact=True).click()
    wait_for_chart(page)
    board = page.url
    page.goto(f"{board}/settings")
    page.get_by_label("Share with everyone").check()
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(board)

    theirs = open_page(ws.member, board)
    wait_for_chart(theirs)
    theirs.get_by_role("region", name="Revenue by country").get_by_role(
        "button", name="Table"
    ).click()
    expect(theirs.locator(".figure-table tbody tr")).to_have_text([re.compile(r"US\s+\$0.50")])


def test_the_words_under_a_tall_chart_are_in_view(ws, open_page, monkeypatch):
    tall = "select 'n' || range as name, range as size from range(30)"
    with stand_in_model(ws, monkeypatch) as model:
        model.will(Calls(("monark_query", {"sql": tall})), "The last leads.")
        page = open_page(ws.member, "/chat", reduced_motion="reduce")
        page.get_by_role("textbox", name="Message").fill("Which leads?")
        page.keyboard.press("Enter")
        words = page.get_by_role("log").get_by_text("The last leads.")
        expect(words).to_be_visible()
    for _ in ("answered", "reloaded"):
        wait_for_chart(page)
        expect(words).to_be_in_viewport()
        page.reload()


def test_tiles_are_arranged_by_keyboard_and_by_mouse(ws, shop, open_page):
    dated = "select count(*) from orders where placed between $from and $to"
    board = build(ws, ("A", "number", dated), ("B", "bars", REVENUE), ("C", "table", REVENUE))
    page = open_page(ws.admin, board, reduced_motion="reduce")
    expect(page.locator("result-figure")).to_have_count(3)
    assert_usable(page)
    with page.expect_response("**/move"):
        page.get_by_role("button", name="Move A").press("ArrowRight")
    expect(page.get_by_role("button", name="Move A")).to_be_focused()
    with page.expect_response("**/move"):
        page.get_by_role("button", name="Move C").drag_to(
            page.get_by_role("region", name="B", exact=True)
        )
    expect(page.locator(".tile h2")).to_have_text(["C", "B", "A"])
    assert list(tile_addresses(ws, ws.admin, board)) == ["C", "B", "A"]

    page.get_by_label("Date range").select_option("custom")
    page.get_by_label("First day").fill("2027-02-01")
    page.get_by_label("Last day").fill("2027-02-28")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("region", name="A", exact=True)).to_contain_text("-50%")


def test_the_query_page_runs_stops_and_teaches(ws, shop, open_page):
    page = open_page(ws.member, "/query", reduced_motion="reduce")
    editor = page.get_by_role("textbox", name="SQL")
    editor.fill("select sum(hash(range)) from range(1000000000000)")
    editor.press("Control+Enter")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator("#status")).to_have_text("Stopped.")
    editor.fill("select nme from ")
    page.locator(".query-tables summary", has_text="customers").click()
    page.get_by_role("button", name="Insert its name").first.click()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Columns of customers: name")
    editor.fill(REVENUE)
    editor.press("Control+Enter")
    wait_for_chart(page)
    assert_usable(page)
    page.reload()
    expect(page.locator("#status")).to_have_text("2 rows")


def test_a_summary_is_built_from_lists_and_leads_to_records(ws, shop, open_page):
    page = open_page(ws.member, "/data/order-lines/summary", reduced_motion="reduce")
    overall = page.locator("tfoot .numeric")
    page.get_by_label("Figure").select_option("sum:price")
    page.get_by_label("Times").select_option("qty")
    expect(overall).to_have_text("$25.55")
    page.locator("summary", has_text="Filter").click()
    panel = page.locator(".menu[open]")
    panel.get_by_label("Field").select_option("parent.customer.name")
    expect(panel.get_by_label("Test")).to_have_value("contains")
    panel.get_by_label("Value").fill("brot")
    panel.get_by_role("button", name="Apply").click()
    expect(overall).to_have_text("$5.05")
    page.get_by_role("button", name="Bars").click()
    wait_for_chart(page)
    assert_usable(page)

    page.goto("/data/orders/summary?groupBy=owner")
    wait_for_chart(page)
    page.locator("canvas").press("Enter")
    expect(page.locator("#records tr")).to_have_count(2)
