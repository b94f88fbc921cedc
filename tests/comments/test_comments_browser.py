"""Writing comments and reading the Inbox in Chromium, by keyboard."""

from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.comments import add_comment, comments_on, path_of
from tests.support.deals import add_record, make_model, read_record
from tests.support.pages import add_page


def test_a_discussion_leaves_the_records_unsaved_edits_alone(ws, open_page, tmp_path):
    make_model(ws)
    deal = add_record(ws, name="Harbour")
    page = open_page(ws.member, path_of(deal))
    keys, box = page.keyboard, page.get_by_label("Write a comment")
    page.get_by_label("Notes").fill("Unsaved")
    (tmp_path / "plan.txt").write_text("x")
    page.get_by_label("Attach").set_input_files(tmp_path / "plan.txt")
    box.press_sequentially("Ask @Outsider and @tea")
    expect(page.get_by_role("listbox", name="People")).to_have_text("Teammate")
    assert_usable(page)
    keys.press("Enter")
    keys.press("Control+Enter")
    expect(page.locator(".comment-text")).to_have_text("Ask @Outsider and @Teammate")
    expect(page.locator(".comment-files")).to_have_text("plan.txt")
    expect(page.locator("#timeline-notice")).to_contain_text("Outsider cannot see this")
    expect(box).to_have_value("")
    expect(box).to_be_focused()
    expect(page.get_by_role("button", name="Unfollow")).to_be_visible()

    for _ in range(2):
        page.locator("[data-reply-to]").press("Enter")
        keys.type("Same")
        keys.press("Control+Enter")
        expect(page.locator("[data-reply-to]")).to_be_focused()
    expect(page.locator(".comment")).to_have_count(3)
    page.get_by_label("Edit this comment").last.press("Enter")
    page.get_by_label("Edit the comment").fill(" ")
    keys.press("Control+Enter")
    expect(page.locator(".comment [role=alert]")).to_contain_text("Not saved.")
    assert_usable(page)
    page.get_by_label("Edit the comment").fill("Better")
    keys.press("Control+Enter")
    expect(page.locator(".comment-text").last).to_have_text("Better")
    page.get_by_role("button", name="Delete this comment").nth(1).press("Enter")
    page.locator("#confirm-dialog [value=yes]").press("Enter")
    expect(page.locator(".comment")).to_have_count(2)
    page.get_by_role("button", name="Resolve").press("Enter")
    expect(page.get_by_text("Resolved by Member")).to_be_focused()
    expect(page.locator(".comment").first).to_be_hidden()
    expect(page.get_by_label("Notes")).to_have_value("Unsaved")
    assert (len(comments_on(ws, ws.member, deal)), read_record(ws, deal)["version"]) == (2, 1)


def test_the_inbox_leads_to_a_comment_on_a_page(ws, open_page):
    page = open_page(ws.teammate, "/inbox")
    for path, words in (
        ("following", "You follow nothing"),
        ("settings", "no mail server"),
        ("", "Nothing new"),
    ):
        page.goto(f"/inbox/{path}")
        expect(page.locator("main")).to_contain_text(words)
        assert_usable(page)
    add_comment(
        ws, ws.member, add_page(ws, "Guide", "Text"), "See [this](https://example.com), @Teammate"
    )
    page.reload()
    assert_usable(page)
    page.get_by_role("link", name="Open").press("Enter")
    expect(page.locator(".comment:target")).to_contain_text("See this")
    assert_usable(page)
