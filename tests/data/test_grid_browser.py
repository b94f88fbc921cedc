"""The grid as a spreadsheet, with the browser's real clipboard."""

import random
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.deals import add_record, make_model
from tests.support.network import lose_answers, slow_down
from tests.support.record_pages import path_of
from tests.support.rollups import column, make_shop

LINES = "/data/lines?sort=createdAt&fields=price,quantity,total,order"
QUANTITIES = {"cheese": 12, "noodles": 10, "mozzarella": 5, "tofu": 9, "apples": 40}
CLIPBOARD = ["clipboard-read", "clipboard-write"]
# Beside a cell's link.
EDGE = {"x": 3, "y": 3}


@pytest.fixture
def shop(ws):
    return make_shop(ws)


@pytest.fixture
def page(ws, shop, open_page):
    return open_page(ws.member, LINES, permissions=CLIPBOARD)


def cell(page, record, key):
    place = page.locator(f'th[data-key="{key}"]').evaluate("heading => heading.cellIndex")
    return page.locator(f'tr[data-id="{record["id"]}"] > *').nth(place)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    press(page, "Control+v")


def copied(page):
    press(page, "Control+c")
    return page.evaluate("navigator.clipboard.readText()")


def said(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def test_a_range_goes_to_a_spreadsheet_and_comes_back(ws, shop, page):
    cell(page, shop.apples, "name").click(position=EDGE)
    paste(page, '=1+1\t$1,000.50\t2\t9\r\n"Two\nlines, ""quoted"""\t3\t4\t9\r\n5" nail\t\t1\t\r\n')
    said(page, "Pasted 9 cells, and added 2 rows. Left alone, as Monark works them out: Total.")
    expect(page.locator("[data-totals]")).to_contain_text("$2,595.29")
    expect(page.locator("[data-count-of]")).to_have_text("7 records")
    press(page, *["Shift+ArrowDown"] * 2, *["Shift+ArrowRight"] * 2)
    assert copied(page) == '\'=1+1\t1000.5\t2\n"Two\nlines, ""quoted"""\t3\t4\n5" nail\t\t1'
    press(page, "Control+z")
    expect(page.locator("#records th")).to_have_text(list(QUANTITIES))
    assert column(ws, "lines", "quantity") == QUANTITIES


def test_any_table_survives_the_clipboards_notation(page):
    pick = random.Random(17)

    def text():
        return "".join(pick.choices('a \t\n"', k=pick.randrange(4)))

    sizes = [(pick.randint(1, 3), pick.randint(1, 3)) for _ in range(500)]
    tables = [[[text() for _ in range(width)] for _ in range(rows)] for rows, width in sizes]
    there_and_back = """async (tables) => {
      const main = document.querySelector('script[src*="grid/main"]').src;
      const { readTable, writeTable } = await import(new URL("tabbed-text.js", main));
      return tables.map((table) => readTable(writeTable(table)));
    }"""
    assert page.evaluate(there_and_back, tables) == tables


def test_bad_cells_are_marked_and_nothing_is_pasted(ws, shop, page):
    cell(page, shop.apples, "price").click()
    paste(page, "1\tmany\nfree\t2\n")
    expect(page.locator(".grid-problems")).to_contain_text("because of 2 problems")
    expect(page.locator("[data-refused]")).to_have_text(["40", "free"])
    assert_usable(page)
    assert column(ws, "lines", "quantity") == QUANTITIES
    press(page, "Escape")
    expect(page.locator(".grid-problems, [data-refused]")).to_have_count(0)


def test_typing_filling_clearing_and_undoing_keep_their_order_when_slow(ws, shop, page):
    slow_down(page)
    cell(page, shop.cheese, "quantity").click()
    page.keyboard.type("77\n")
    press(page, "Shift+ArrowDown", "Shift+ArrowDown", "Control+d")
    press(page, *["ArrowDown"] * 3, "Delete", "ArrowDown")
    page.keyboard.type("123\n")
    expect(cell(page, shop.apples, "total")).to_have_text("$5,215.20")
    wanted = {"cheese": 77, "noodles": 77, "mozzarella": 77, "tofu": None, "apples": 123}
    assert column(ws, "lines", "quantity") == wanted
    press(page, *["Control+z"] * 4)
    expect(cell(page, shop.cheese, "quantity")).to_have_text("12")
    assert column(ws, "lines", "quantity") == QUANTITIES


def test_a_paste_whose_answer_was_lost_is_not_repeated(ws, shop, page):
    cell(page, shop.apples, "name").click(position=EDGE)
    with lose_answers(page, "**/grid/cells"):
        paste(page, "pears\nplums")
        expect(page.locator(".grid-problems")).to_contain_text("was not confirmed")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#records th")).to_have_text([*list(QUANTITIES)[:4], "pears", "plums"])
    assert ws.call(ws.admin, "monark_list_records", {"key": "lines"})["total"] == 6


def test_a_new_row_that_is_edited_after_a_lost_answer_is_one_record(ws, shop, page):
    page.locator("[data-add-row]").click()
    with lose_answers(page, "**/grid/cells"):
        page.keyboard.type("pears\t2\t3\n")
        expect(page.locator(".new-row-note")).to_contain_text("Not confirmed")
    inputs = page.locator("[data-new-row]").first.locator("input")
    inputs.nth(2).fill("")
    inputs.first.fill("plums")
    press(page, "Enter")
    expect(page.locator("#records th")).to_have_text([*QUANTITIES, "plums"])
    assert column(ws, "lines", "quantity") == QUANTITIES | {"plums": None}
    press(page, "Control+z")
    expect(page.locator("#records th")).to_have_text(list(QUANTITIES))


def test_a_colleagues_newer_value_is_shown_before_it_is_replaced(ws, shop, page):
    ws.call(ws.admin, "monark_update_record", {"id": shop.tofu["id"], "data": {"quantity": 8}})
    cell(page, shop.tofu, "quantity").click()
    paste(page, "1")
    expect(page.locator("[data-refused]")).to_have_text("8")
    paste(page, "1")
    expect(cell(page, shop.tofu, "quantity")).to_have_text("1")


def test_an_orders_lines_are_edited_and_added_on_its_page(ws, shop, open_page):
    page = open_page(ws.member, path_of(shop.o1))
    footer = page.locator("[data-totals]")
    expect(footer).to_contain_text("$440.00")
    slow_down(page)
    cell(page, shop.cheese, "quantity").click()
    page.keyboard.type("2\n")
    press(page, "Control+Enter")
    for name, price, quantity in (("tea", "3", "4"), ("coffee", "free", "1")):
        press(page, *name, "Tab", *price, "Tab", *quantity, "Enter")
    expect(page.locator(".new-row-note")).to_contain_text("Not saved. Price: ")
    expect(cell(page, shop.cheese, "total")).to_have_text("$28.00")
    assert_usable(page)
    page.locator("[data-new-row] [aria-invalid]").fill("5")
    press(page, "Enter")
    expect(footer).to_contain_text("$317.00")
    assert column(ws, "orders", "total")["o1"] == 317


@pytest.mark.parametrize("writing", ["lines-record-write", "record-write"])
def test_an_orders_own_total_follows_its_lines(ws, shop, open_page, writing):
    rights = ("read-schema", "record-read", writing)
    ws.set_role("member", *(f"data-models.{right}" for right in rights))
    page = open_page(ws.member, path_of(shop.o1))
    cell(page, shop.cheese, "quantity").click()
    page.keyboard.type("2\n")
    expect(page.locator(".facts-values")).to_contain_text("$300.00")


def test_an_empty_table_takes_its_first_rows_from_the_clipboard(ws, open_page):
    make_model(ws, "parts", [{"key": "name"}, {"key": "stock", "type": "integer"}])
    page = open_page(ws.member, "/data/parts", permissions=CLIPBOARD)
    page.get_by_role("button", name="Add a row").click()
    paste(page, "bolt\t1\nnut\t2\n")
    expect(page.locator("#records th")).to_have_text(["bolt", "nut"])
    expect(page.get_by_text("No records yet")).to_be_hidden()


def test_a_rollup_in_another_row_follows_an_edit(ws, open_page):
    make_model(ws, "parts", [{"key": "name"}, {"key": "cost", "type": "integer"}])
    for field in (
        {"key": "within", "type": "relation", "target": "parts"},
        {"key": "all", "type": "formula", "formula": "sum(parts.cost)"},
    ):
        ws.call(ws.admin, "monark_add_field", {"key": "parts", "field": field})
    bike = add_record(ws, "parts", name="bike")
    wheel = add_record(ws, "parts", name="wheel", cost=1, within="bike")
    page = open_page(ws.member, "/data/parts")
    cell(page, wheel, "cost").click()
    page.keyboard.type("25\n")
    expect(cell(page, bike, "all")).to_have_text("25")


def test_groups_totals_widths_and_frozen_columns_are_saved_in_a_view(ws, shop, page):
    page.locator("summary", has_text="Group").click()
    page.get_by_label("Group rows by").select_option("order")
    with page.expect_navigation():
        page.locator(".menu[open]").get_by_role("button", name="Apply").click()
    headings = page.locator("[data-group-heading]")
    expect(headings).to_contain_text(["$440.00", "$142.29", "$1,696.00"])
    cell(page, shop.tofu, "order").click(position=EDGE)
    paste(page, "o1")
    expect(headings).to_contain_text(["$582.29", "$1,696.00"])

    edge = page.locator('[data-key="order"] [data-resize]').bounding_box()
    page.mouse.move(edge["x"] + 4, edge["y"] + 4)
    page.mouse.down()
    page.mouse.move(edge["x"] + 404, edge["y"] + 4)
    page.mouse.up()
    page.locator('[data-key="price"] [data-resize]').press("ArrowRight")
    with page.expect_response(lambda answer: "view-bar" in answer.text() and "max" in answer.url):
        page.get_by_label("Total under this column").first.select_option("max")
    expect(page.locator("[data-totals]")).to_contain_text("$42.40")
    width = cell(page, shop.tofu, "order").bounding_box()["width"]
    page.get_by_role("button", name="Save as a view").click()
    page.get_by_role("dialog").get_by_label("Name").fill("By order")
    with page.expect_navigation():
        press(page, "Enter")
    page.get_by_role("link", name="By order").click()
    expect(headings).to_have_count(2)
    assert "totals=price:max" in unquote(page.url)
    assert cell(page, shop.tofu, "order").bounding_box()["width"] == width > 400
    assert_usable(page)

    page.set_viewport_size({"width": 900, "height": 800})
    left = cell(page, shop.tofu, "name").bounding_box()["x"]
    assert page.locator("[data-scroller]").evaluate("one => (one.scrollLeft = 99, one.scrollLeft)")
    assert cell(page, shop.tofu, "name").bounding_box()["x"] == left
