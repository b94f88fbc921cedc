"""Others' changes arriving in Chromium, around whatever the reader is doing."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.comments import add_comment, path_of
from tests.support.dashboards import add_dashboard
from tests.support.deals import add_record, make_model, read_record
from tests.support.pages import add_page
from tests.support.smtp import mail_server

# The texts of what has been highlighted so far.
NOTE_MARKS = """() => {
    window.marked = [];
    const animate = Element.prototype.animate;
    Element.prototype.animate = function (...given) {
        marked.push(this.textContent.trim());
        return animate.apply(this, given);
    };
}"""


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Harbour", stage="lead", amount=10, due="@today")


def change(ws, record, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": data})


def add_many(ws, count, **data):
    records = [{"name": f"No. {n:02}", **data} for n in range(count)]
    return ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": records})["created"]


def test_two_people_discuss_a_record_and_one_is_assigned(ws, deal, open_page):
    one, other = open_page(ws.member, path_of(deal)), open_page(ws.teammate, path_of(deal))
    inbox = open_page(ws.teammate, "/inbox")
    other.get_by_label("Notes").fill("Half a thou")
    one.get_by_label("Write a comment").fill("Can you take this, @Teammate?")
    one.keyboard.press("Control+Enter")
    expect(other.locator(".comment-text")).to_have_text("Can you take this, @Teammate?")
    expect(other.get_by_label("Notes")).to_be_focused()
    expect(other.get_by_title("Unread")).to_have_text("1")
    one.locator("[data-reply-to]").click()
    one.keyboard.type("Meanwhile")
    other.locator("[data-reply-to]").click()
    other.keyboard.type("Yes")
    other.keyboard.press("Control+Enter")
    expect(one.locator(".comment-text").last).to_have_text("Yes")
    one.keyboard.type(", thanks")
    one.keyboard.press("Control+Enter")
    expect(other.locator(".comment-text").last).to_have_text("Meanwhile, thanks")

    with mail_server(ws.settings) as mailbox:
        one.get_by_label("Owner").select_option(label="Teammate")
        one.get_by_label("Notes").fill("Mine")
        one.get_by_role("button", name="Save").first.click()
        expect(inbox.locator(".inbox-note").first).to_contain_text("Member assigned you Harbour")
        ws.run_jobs()
    (mail,) = mailbox.messages
    assert "Member assigned you Harbour" in mail.get_content()
    expect(other.get_by_label("Owner")).to_have_value(ws.teammate.id)
    expect(other.get_by_text("changed this meanwhile, to “Mine”")).to_be_visible()
    expect(other.get_by_label("Notes")).to_have_value("Half a thou")
    assert_usable(other)
    other.get_by_role("button", name="Save").first.click()
    expect(other.get_by_text("Save again to replace their value")).to_be_visible()
    assert read_record(ws, deal)["data"]["notes"] == "Mine"


def test_a_value_that_has_arrived_can_be_edited_and_leaves_nothing_unsaved(ws, deal, open_page):
    page = open_page(ws.member, path_of(deal))
    page.get_by_label("Name").focus()
    change(ws, deal, name="Quay", amount=20)
    expect(page.get_by_label("Amount")).to_have_value(re.compile("^20"))
    expect(page.get_by_label("Name")).to_have_value("Harbour")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Name")).to_have_value("Quay")
    assert page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")
    page.get_by_label("Amount").fill("30")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Saved.")).to_be_visible()


def test_the_table_keeps_the_focus_the_range_the_scroll_and_what_is_typed(ws, deal, open_page):
    records = add_many(ws, 45, stage="lead", amount=1)
    page = open_page(ws.member, '/data/deals?sort=name&filter=[{"field":"stage","value":"lead"}]')
    page.evaluate(NOTE_MARKS)

    def row(name):
        return page.locator("#records > tr", has_text=name)

    row("No. 40").locator("td").nth(2).click()
    page.keyboard.press("Shift+ArrowDown")
    top = row("No. 40").bounding_box()["y"]
    for name in ("First", "No. 40b"):
        add_record(ws, name=name, stage="lead")
    change(ws, records[41], amount=77)
    change(ws, records[3], stage="won")
    for gone in (records[2], records[40]):
        ws.call(ws.admin, "monark_delete_record", {"id": gone["id"]})
    kept = page.locator(f'[data-id="{records[40]["id"]}"]')
    expect(kept).to_have_attribute("data-gone", "")
    expect(row("No. 41")).to_contain_text("$77.00")
    expect(page.locator("#records > tr")).to_have_count(46)
    expect(page.locator("[data-totals]")).to_contain_text("$128.00")
    expect(kept.locator("td").nth(2)).to_be_focused()
    expect(page.locator("#records [aria-selected]")).to_have_count(2)
    assert abs(kept.bounding_box()["y"] - top) < 1.5
    assert "$77.00" in page.evaluate("marked") and "$1.00" not in page.evaluate("marked")

    row("No. 42").locator("td").nth(2).click()
    expect(kept).to_have_count(0)
    page.keyboard.type("55")
    editor = page.locator(".cell-editor input[type=text]")
    expect(editor).to_have_value("55")
    change(ws, records[42], notes="Theirs")
    add_record(ws, name="Later", stage="lead")
    expect(row("No. 42")).to_contain_text("Theirs")
    expect(editor).to_be_focused()
    expect(row("Later")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(row("Later")).to_have_count(1)
    expect(row("No. 42")).to_contain_text("$55.00")
    page.get_by_role("button", name="Add a row").click()
    page.keyboard.type("Draf")
    change(ws, records[43], notes="Again")
    expect(row("No. 43")).to_contain_text("Again")
    page.keyboard.type("t")
    expect(page.get_by_label("Name of the new row")).to_have_value("Draft")


def test_a_board_a_calendar_a_dashboard_and_an_empty_table(ws, deal, open_page):
    add_many(ws, 30, stage="lost")
    board, calendar = open_page(ws.member, "/kanban/deals"), open_page(ws.viewer, "/calendar/deals")
    table = open_page(ws.viewer, "/data/deals?search=quay")
    dashboard = open_page(
        ws.viewer, f"/dashboards/{add_dashboard(ws, 'select sum(amount) from deals')}"
    )
    expect(dashboard.locator(".figure-number")).to_contain_text("10")
    lost = board.locator('[data-place="lost"] ul')
    lost.locator("[data-more]").scroll_into_view_if_needed()
    expect(lost.locator("[data-record]")).to_have_count(30)
    scrolled = lost.evaluate("(list) => list.scrollTop")
    board.get_by_role("link", name="Harbour", exact=True).focus()
    change(ws, deal, name="Quay", stage="won", amount=25)
    expect(board.locator('[data-place="won"]').get_by_role("link", name="Quay")).to_be_focused()
    expect(lost.locator("[data-record]")).to_have_count(30)
    assert lost.evaluate("(list) => list.scrollTop") == scrolled > 0
    expect(calendar.locator(".day-today")).to_contain_text("Quay")
    expect(table.locator("#records")).to_contain_text("Quay")
    expect(dashboard.locator(".figure-number")).to_contain_text("25")


def test_the_wikis_editor_says_who_else_is_editing(ws, open_page):
    path = f"/wiki/{add_page(ws, 'Guide')}/edit"
    one, other = open_page(ws.member, path), open_page(ws.teammate, path)
    expect(one.locator("#other-editors")).to_have_text("Teammate is editing too")
    assert_usable(one)
    other.goto("/")
    expect(one.locator("#other-editors")).to_be_empty()


def test_a_deleted_comment_stays_only_while_a_reply_to_it_is_open(ws, deal, open_page):
    comment = add_comment(ws, ws.teammate, deal, "Wrong record")
    page = open_page(ws.member, path_of(deal))
    page.locator("[data-reply-to]").click()
    page.keyboard.type("Half a rep")
    ws.web(ws.teammate).post(f"/comments/{comment['id']}/delete")
    add_comment(ws, ws.teammate, deal, "Later")
    expect(page.locator(".comment-thread")).to_have_count(2)
    expect(page.get_by_label("Write a reply")).to_have_value("Half a rep")
    page.locator("[data-close-composer]").click()
    expect(page.locator(".comment-text")).to_have_text(["Later"])
