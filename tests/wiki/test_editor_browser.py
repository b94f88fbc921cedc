"""The editor loses no text to a slow or broken connection, another tab, or a reload."""

from playwright.sync_api import expect

from tests.support.network import lose_answers, slow_down
from tests.support.pages import add_page, edit_page, outline, read_page

FILE = {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"A plan."}


def text_box(page):
    return page.locator("textarea[name=content]")


def test_typing_goes_on_after_an_upload_a_link_and_a_save(ws, open_page):
    guide, other = add_page(ws, "Guide"), add_page(ws, "Prices")
    page = open_page(ws.member, f"/wiki/{guide}/edit")
    slow_down(page)
    page.locator("#choose-file").set_input_files(FILE)
    expect(page.locator("#preview a")).to_have_text("plan.txt")
    page.keyboard.type(" and [[pri\n too")
    expect(page.locator("#preview")).to_have_text("plan.txt and Prices too")
    with page.expect_request("**/edit"):
        page.keyboard.press("Control+s")
    page.keyboard.type(", later")
    page.get_by_role("link", name="Continue editing").click()
    expect(page.locator("#preview")).to_have_text("plan.txt and Prices too, later")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#has-draft")).to_be_hidden()
    expect(page.locator("#wiki-page")).to_contain_text("too, later")
    assert read_page(ws, guide)["content"].endswith(f"(/wiki/{other}) too, later")


def test_a_save_whose_answer_was_lost_keeps_the_text_and_is_made_once(ws, open_page):
    page = open_page(ws.member, "/wiki/new")
    page.get_by_label("Title").fill("Plan")
    text_box(page).fill("An hour of work")
    with lose_answers(page, "**/wiki/new"):
        page.keyboard.press("Control+s")
        expect(page.locator("#toasts")).to_contain_text("could not be reached")
    page.reload()
    expect(text_box(page)).to_have_value("An hour of work")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#wiki-page .prose")).to_have_text("An hour of work")
    assert outline(ws) == ["Plan"]


def test_signing_out_asks_and_leaves_no_draft_behind(ws, open_page):
    page = open_page(ws.member, "/wiki/new")
    text_box(page).fill("Salaries")
    expect(page.locator("#preview")).to_have_text("Salaries")
    for answer, is_kept in (("Cancel", True), ("Discard and sign out", False)):
        page.get_by_role("complementary", name="Sections").get_by_role("button").last.click()
        page.get_by_role("button", name="Sign out", exact=True).click()
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        page.wait_for_url("**/wiki/new" if is_kept else "**/login")
        assert ("Salaries" in page.evaluate("JSON.stringify(localStorage)")) == is_kept


def test_a_second_tab_leaves_the_first_ones_draft_alone(ws, open_page):
    first = open_page(ws.member, "/wiki/new")
    text_box(first).fill("First")
    expect(first.locator("#preview")).to_have_text("First")
    second = first.context.new_page()
    second.goto("/wiki/new")
    expect(second.get_by_role("button", name="Bring it here")).to_be_visible()
    expect(text_box(second)).to_have_value("")
    text_box(second).fill("Second")
    for page, text in ((first, "First"), (second, "Second")):
        page.reload()
        expect(text_box(page)).to_have_value(text)


def test_the_warning_of_a_conflict_is_there_after_a_reload(ws, open_page):
    guide = add_page(ws, "Guide", "Old")
    page = open_page(ws.member, f"/wiki/{guide}/edit")
    text_box(page).fill("Mine")
    edit_page(ws, guide, find="Old", replace="<b>Theirs</b>")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#preview")).to_have_text("Mine")
    expect(page.locator(".wiki-clash")).to_be_visible()
    page.reload()
    expect(page.locator(".wiki-clash pre")).to_have_text(["<b>Theirs</b>", "Mine"])
    page.get_by_role("button", name="Discard them").click()
    expect(page.locator(".wiki-clash")).to_have_count(0)
    expect(text_box(page)).to_have_value("<b>Theirs</b>")
