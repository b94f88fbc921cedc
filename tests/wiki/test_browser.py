import re

from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.deals import add_record, make_model
from tests.support.pages import add_many, add_page, edit_page, outline, read_page
from tests.support.workspace import PASSWORD

PASTE_IMAGE = """async (area) => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 7, height: 7 });
  const blob = await new Promise((done) => canvas.toBlob(done));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([blob], "shot.png", { type: "image/png" }));
  area.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def text_box(page):
    return page.get_by_role("textbox", name="Text", exact=True)


def test_a_page_is_written_with_the_toolbar_links_and_an_image(ws, open_page):
    make_model(ws)
    record, other = add_record(ws, name="Big order"), add_page(ws, "Price [list]")
    page = open_page(ws.member, "/wiki/new")
    page.get_by_label("Title").fill("Plan")
    page.get_by_role("button", name="Icon").click()
    page.get_by_role("button", name="🚀").click()
    page.get_by_role("button", name="Task list").click()
    page.keyboard.press("Control+b")
    page.keyboard.type("Call")
    page.keyboard.press("End")
    for words, title in (("big", "Big order"), ("pri", "Price [list]")):
        page.keyboard.type("\n[[")
        page.get_by_role("combobox").fill(words)
        page.keyboard.press("Enter")
        expect(page.locator("#preview").get_by_role("link", name=title)).to_be_visible()
    page.keyboard.type("\n\n")
    text_box(page).evaluate(PASTE_IMAGE)
    page.keyboard.press("Control+s")

    expect(page.locator("#wiki-page img")).to_have_js_property("naturalWidth", 7)
    expect(page.locator("#has-draft")).to_be_hidden()
    with page.expect_response("**/tasks"):
        page.get_by_role("checkbox", name="Call").check()
    saved = read_page(ws, page.locator("main").get_attribute("data-subject"))
    assert saved["icon"] == "🚀"
    assert saved["content"].startswith(
        f"- [x] **Call**\n- [ ] [](/data/deals/{record['id']})\n"
        f"- [ ] [](/wiki/{other})\n\n![shot.png](/wiki/files/"
    )
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('wiki'))") == []


def test_the_text_is_there_after_signing_in_again(ws, open_page):
    guide = add_page(ws, "Guide", "Old")
    page = open_page(ws.member, f"/wiki/{guide}/edit")
    text_box(page).fill("An hour of work")
    page.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Email").fill(ws.member.email)
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")

    expect(text_box(page)).to_have_value("An hour of work")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#wiki-page .prose")).to_have_text("An hour of work")


def test_a_draft_outlives_its_tab_and_merges_with_later_edits(ws, open_page):
    guide = add_page(ws, "Guide", "one\n\ntwo")
    first = open_page(ws.member, f"/wiki/{guide}/edit")
    page = first.context.new_page()
    text_box(first).fill("ONE\n\ntwo")
    first.close(run_before_unload=True)
    edit_page(ws, guide, find="two", replace="TWO")

    page.goto(f"/wiki/{guide}")
    page.get_by_role("link", name="Continue editing").click()
    expect(page.get_by_text("Your unsaved changes are back")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#wiki-page .prose")).to_have_text("ONE TWO")


def test_pages_move_by_dragging_by_keyboard_and_from_the_menu(ws, open_page):
    a, _, _ = (add_page(ws, title) for title in ("Apple", "Berry", "Cherry"))
    page = open_page(ws.member, f"/wiki/{a}")
    tree = page.locator("#wiki-tree")

    def moved(*expected):
        page.locator(".toast-note").click()
        assert outline(ws) == list(expected)

    tree.get_by_role("link", name="Cherry").drag_to(tree.get_by_role("link", name="Apple"))
    moved("Apple", "Apple/Cherry", "Berry")
    top_edge = {"x": 30, "y": 2}
    tree.get_by_role("link", name="Berry").drag_to(
        tree.get_by_role("link", name="Cherry"), target_position=top_edge
    )
    moved("Apple", "Apple/Berry", "Apple/Cherry")
    for key, expected in (
        ("Down", ("Apple", "Apple/Cherry", "Apple/Berry")),
        ("Right", ("Apple", "Apple/Cherry", "Apple/Cherry/Berry")),
        ("Left", ("Apple", "Apple/Cherry", "Apple/Berry")),
        ("Left", ("Apple", "Apple/Cherry", "Berry")),
        ("Up", ("Berry", "Apple", "Apple/Cherry")),
    ):
        tree.get_by_role("link", name="Berry").press(f"Alt+Shift+Arrow{key}")
        moved(*expected)
    page.get_by_role("button", name="More", exact=True).click()
    page.get_by_role("button", name="Move under").click()
    page.get_by_role("option", name="Berry").click()
    moved("Berry", "Berry/Apple", "Berry/Apple/Cherry")
    expect(page.locator(".crumbs")).to_have_text(re.compile(r"Wiki\s*Berry\s*Apple"))


def test_a_large_tree_loads_on_demand(ws, open_page):
    ids = add_many(ws, 60)
    add_page(ws, "Inner", under=ids[0])
    page = open_page(ws.viewer, f"/wiki/{ids[55]}")
    links = page.locator("#wiki-tree a")
    expect(links).to_have_count(51)
    page.get_by_role("button", name="Show more").click()
    expect(links).to_have_text([f"Page {n}" for n in range(60)])
    links.first.press("ArrowRight")
    expect(links.nth(1)).to_have_text("Inner")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".wiki-title")).to_have_text("Inner")


def test_work_after_a_conflict_survives_a_reload(ws, open_page):
    guide = add_page(ws, "Guide", "Old")
    page = open_page(ws.member, f"/wiki/{guide}/edit")
    text_box(page).fill("Mine")
    edit_page(ws, guide, find="Old", replace="Theirs")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".wiki-clash pre")).to_have_text(["Theirs", "Mine"])
    expect(page.locator("#preview")).to_have_text("Mine")
    text_box(page).fill("Mine and theirs")
    page.reload()

    expect(text_box(page)).to_have_value("Mine and theirs")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#wiki-page .prose")).to_have_text("Mine and theirs")


def test_a_page_is_made_private_and_moving_one_out_asks_first(ws, open_page):
    private = add_page(ws, "HR")
    child = add_page(ws, "Salaries", under=private)
    page = open_page(ws.member, f"/wiki/{private}")
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Access").click()
    page.get_by_label("Has no access").check()
    page.get_by_label("Add a person").select_option(label="Viewer")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toasts")).to_contain_text("Loses access: Teammate.")
    assert_usable(page)

    page.locator("#wiki-tree").get_by_role("link", name="Salaries").click()
    for answer, paths in (("Cancel", ["HR", "HR/Salaries"]), ("Move", ["HR", "Salaries"])):
        page.get_by_role("button", name="More").click()
        page.get_by_role("button", name="Move to the top level").click()
        question = page.locator("#confirm-dialog")
        expect(question).to_contain_text("Gains access to read and edit: Teammate.")
        question.get_by_role("button", name=answer).click()
        expect(page.locator(".wiki-byline").get_by_role("link")).to_have_count(
            2 if answer == "Cancel" else 1
        )
        assert outline(ws) == paths
    assert ws.call(ws.teammate, "wiki_get_page", {"id": child})["breadcrumb"] == []


def test_the_tool_picker_searches_for_a_page(ws, open_page):
    add_page(ws, "Handbook", "The rules.")
    add_many(ws, 30)
    page = open_page(ws.member, "/chat")
    page.keyboard.type("/read a wiki page")
    page.get_by_role("option", name="Read a wiki page").click()
    page.get_by_role("combobox", name="Page").fill("hand")
    page.get_by_role("option", name="Handbook").click()
    assert_usable(page)
    page.locator(".tool-form .call-actions button").first.click()
    expect(page.get_by_text("The rules.")).to_be_visible()
