"""No keystroke is dropped, on a slow connection or a broken one."""

import pytest
from playwright.sync_api import expect

from tests.support.deals import add_record, make_model, read_record
from tests.support.network import lose_answers, slow_down, stay_when_asked
from tests.support.record_pages import path_of

NUMBERS = [{"key": key, "type": "integer"} for key in "abc"]
FIELDS = [
    {"key": "name"},
    *NUMBERS,
    {"key": "stage", "type": "select", "choices": ["lead", "lost", "open", "won"]},
    {"key": "due", "type": "date"},
    {"key": "firm", "type": "relation", "target": "firms"},
    {"key": "note"},
]


@pytest.fixture
def firms(ws):
    make_model(ws, "firms", [{"key": "name"}])
    return {name: add_record(ws, "firms", name=name)["id"] for name in ("Acme", "Acme Two", "Bolt")}


@pytest.fixture
def deal(ws, firms):
    make_model(ws, fields=FIELDS)
    return add_record(ws, name="Alpha")


@pytest.fixture
def grid(ws, deal, open_page):
    page = open_page(ws.member, "/data/deals")
    slow_down(page)
    page.locator("#records th").focus()
    page.keyboard.press("ArrowRight")
    return page


def filled(ws, deal):
    return {key: value for key, value in read_record(ws, deal)["data"].items() if value}


def saved(page, last):
    expect(page.locator("#records")).to_contain_text(last)
    expect(page.locator("[data-unsaved], .cell-editor")).to_have_count(0)


def tab_through(page, *texts, delay=30):
    for text in texts:
        page.keyboard.type(text, delay=delay)
        page.keyboard.press("Tab")


@pytest.mark.parametrize("delay", [0, 70])
def test_a_row_is_typed_ahead_of_the_server(ws, deal, firms, grid, delay):
    tab_through(grid, "12", "345", "678", "won", "2027-03-21", "acme", delay=delay)
    grid.keyboard.type("At tex", delay=delay)
    grid.keyboard.press("Backspace")
    grid.keyboard.type("a\n")
    saved(grid, "At tea")
    assert filled(ws, deal) == {
        "name": "Alpha",
        "a": 12,
        "b": 345,
        "c": 678,
        "stage": "won",
        "due": "2027-03-21",
        "firm": firms["Acme"],
        "note": "At tea",
    }


def test_a_refused_cell_keeps_its_text_while_the_next_ones_are_saved(ws, deal, grid):
    tab_through(grid, "12x", "", "678")
    expect(grid.locator("#toasts")).to_contain_text("“12x” is not saved")
    expect(grid.locator("[data-unsaved]")).to_have_text(["12x"])
    assert filled(ws, deal) == {"name": "Alpha", "c": 678}
    grid.locator("[data-unsaved]").dblclick()
    expect(grid.locator(".cell-editor input[type=text]")).to_have_value("12x")
    grid.keyboard.press("Escape")
    saved(grid, "678")


def test_a_link_waits_for_the_cell_and_is_not_followed_past_a_refusal(ws, deal, grid):
    grid.keyboard.type("lots")
    grid.get_by_role("link", name="Alpha").click()
    expect(grid.locator(".cell-editor .field-error")).to_contain_text("lots")
    assert grid.url.endswith("/data/deals")
    grid.locator(".cell-editor input[type=text]").fill("7")
    grid.get_by_role("link", name="Alpha").click()
    expect(grid.locator("h1")).to_have_text("Alpha")
    assert filled(ws, deal)["a"] == 7


def test_cells_outlast_a_lost_answer_and_a_cut_connection(ws, deal, grid):
    failed, asked = grid.locator('[data-unsaved="failed"]'), stay_when_asked(grid)
    with lose_answers(grid, "**/cells/a"):
        tab_through(grid, "12")
        expect(failed).to_have_text(["12"])
    grid.route("**/cells/*", lambda route: route.abort())
    tab_through(grid, "345", "678")
    expect(failed).to_have_text(["12", "345", "678"])
    grid.unroute("**/cells/*")
    with grid.expect_event("dialog"):
        grid.get_by_role("link", name="Alpha").click(no_wait_after=True)
    assert asked == ["beforeunload"]
    failed.first.click()
    for _ in NUMBERS:
        grid.keyboard.press("Enter")
        grid.keyboard.press("Tab")
    saved(grid, "678")
    assert filled(ws, deal) == {"name": "Alpha", "a": 12, "b": 345, "c": 678}


def test_a_name_that_was_typed_and_not_picked_is_taken_or_refused(ws, deal, firms, open_page):
    page = open_page(ws.member, path_of(deal))
    slow_down(page)
    box, save = (
        page.get_by_role("combobox", name="Firm"),
        page.get_by_role("button", name="Save").first,
    )
    for typed, problem in (("Zeta", "Nothing matches “Zeta”"), ("Ac", "Pick “Ac” from the list")):
        box.fill(typed)
        save.dispatch_event("click")
        expect(page.locator("[data-unpicked]")).to_contain_text(problem)
        expect(box).to_have_value(typed)
    box.fill("acme")
    save.dispatch_event("click")
    expect(page.locator("#toasts")).to_contain_text("Saved.")
    assert filled(ws, deal)["firm"] == firms["Acme"]

    box.focus()
    page.keyboard.type("bol\n")
    tab_through(page, "")
    page.keyboard.type("Next")
    expect(page.get_by_label("Note")).to_have_value("Next")
    expect(page.locator(".chip")).to_have_text("Bolt")


def test_a_card_that_could_not_be_moved_goes_back(ws, deal, open_page):
    ws.call(ws.admin, "monark_update_record", {"id": deal["id"], "data": {"stage": "lead"}})
    page = open_page(ws.member, "/kanban/deals")
    page.context.set_offline(True)
    page.locator("[data-record] a").focus()
    for _ in "12":
        page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("#toasts")).to_contain_text("the card is back")
    expect(page.get_by_role("region", name="lead").locator("[data-record]")).to_have_count(1)


def test_an_order_of_fields_that_could_not_be_saved_goes_back(ws, deal, open_page):
    page = open_page(ws.admin, "/data/deals/settings")
    page.context.set_offline(True)
    page.get_by_role("button", name="Move Name").press("ArrowDown")
    expect(page.locator("#toasts")).to_contain_text("could not be reached")
    expect(page.locator("[data-grip]").first).to_have_accessible_name("Move Name")


def test_a_stale_page_does_not_take_back_an_order_of_fields(ws, deal, open_page):
    mine, stale = (open_page(ws.admin, "/data/deals/settings") for _ in range(2))
    for _ in range(2):
        with mine.expect_response("**/order") as answer:
            mine.get_by_role("button", name="Move Name").press("ArrowDown")
        assert answer.value.ok
    stale.get_by_role("button", name="Move Note").press("ArrowUp")
    expect(stale.locator("#toasts")).to_contain_text("changed meanwhile")
    fields = ws.call(ws.admin, "monark_get_model", {"key": "deals"})["fields"]
    assert [field["key"] for field in fields] == [
        "a",
        "b",
        "name",
        "c",
        "stage",
        "due",
        "firm",
        "note",
    ]
