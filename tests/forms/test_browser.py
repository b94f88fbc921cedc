import json

from playwright.sync_api import expect

from myapp.forms.delivery.jobs import release_held
from tests.support.deliveries import Setup, add_guests
from tests.support.forms import STEPS, add_form, submissions, submit
from tests.support.mcp import Mcp, expose, with_official_client


def test_a_stepped_form_from_mcp_to_the_browser_and_back(ws, live, open_page):
    expose(ws, "forms")
    staff = Mcp(ws.with_token(ws.admin, "forms:manage"))
    form = staff.call("create-form", {"name": "Retreat", "status": "published", "steps": STEPS})

    page = open_page(ws.member, "/forms")
    page.get_by_role("link", name="Retreat").click()
    expect(page.get_by_label("Needs")).to_be_hidden()
    page.get_by_label("Diet").select_option("Special")
    page.get_by_label("Needs").fill("No nuts")
    page.get_by_label("Why").fill("Allergy")
    photo = {"name": "zelda.txt", "mimeType": "text/plain", "buffer": b"hello"}
    page.get_by_label("Photo").set_input_files(photo)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("This is required")).to_be_visible()
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("Zelda\n")
    page.get_by_label("Nights").fill("3")
    page.get_by_role("button", name="Back").click()
    expect(page.get_by_text("zelda.txt")).to_be_visible()
    page.get_by_label("Needs").fill("none")
    expect(page.get_by_label("Why")).to_be_hidden()
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Submit").dblclick()
    expect(page.get_by_text("Your answers have been submitted")).to_be_visible()

    listed = staff.call("list-submissions", {"formId": form["id"]})
    assert listed["total"] == 1
    assert "forms:pii" in listed["notice"]
    assert "zelda" not in str(listed).lower()
    trusted = with_official_client(
        f"{live}/mcp",
        lambda client: client.call_tool("list-submissions", {"formId": form["id"]}),
        token=ws.token(ws.admin, "forms:manage", "forms:pii"),
    )
    (item,) = json.loads(trusted.content[0].text)["items"]
    assert item["submitter"]["name"] == ws.member.name
    assert item["answers"] == {
        "name": "Zelda",
        "diet": "Special",
        "needs": "none",
        "photo": "zelda.txt",
        "nights": 3,
    }


def test_an_answer_can_add_a_step_and_a_lost_connection_loses_nothing(ws, open_page):
    coming = {"key": "coming", "type": "boolean", "required": True}
    later = {"showIf": {"field": "coming", "value": True}, "fields": [{"key": "guests"}]}
    form = add_form(ws, steps=[{"fields": [coming]}, later])
    page = open_page(None, "/forms/retreat")
    expect(page.get_by_role("button", name="Submit")).to_be_visible()
    page.get_by_label("Coming").select_option("Yes")
    page.get_by_role("button", name="Next").click()
    page.get_by_label("Guests").fill("Two")
    page.context.set_offline(True)
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("could not be reached")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_label("Guests").press("Enter")
    expect(page.get_by_text("Thank you")).to_be_visible()
    assert submissions(ws, form)[0]["answers"] == {"coming": True, "guests": "Two"}


def test_building_a_form(ws, open_page):
    page = open_page(ws.admin, "/forms/manage/new")
    page.get_by_label("Name", exact=True).fill("Lunch")
    page.keyboard.press("Enter")
    rows, preview = page.locator(".builder-row"), page.locator("#preview")

    def add(what, label):
        page.get_by_role("button", name=f"Add a {what}").click()
        page.keyboard.type(label)
        return rows.last

    row = add("question", "Meal")
    row.get_by_label("Type").select_option("select")
    expect(row.get_by_text("from 1 to 500 choices")).to_be_visible()
    row.get_by_label("Choices").fill("Soup\nSteak")
    row.get_by_label("Required").check()
    row = add("question", "How done?")
    row.get_by_label("Show if").select_option(label="Meal")
    row.get_by_label("Answer", exact=True).select_option("Steak")
    expect(preview.get_by_label("How done?")).to_be_hidden()
    preview.get_by_label("Meal").select_option("Steak")
    expect(preview.get_by_label("How done?")).to_be_visible()

    rows.last.locator("[data-grip]").press("ArrowUp")
    expect(rows.first.get_by_text("needs a question that comes before")).to_be_visible()
    page.keyboard.press("ArrowDown")
    add("step", "Details")
    for unfolded in (0, 1):
        rows.nth(unfolded).get_by_role("button", name="Details").click()
    rows.last.locator("[data-grip]").drag_to(rows.nth(1).locator("[data-grip]"))
    expect(preview.get_by_text("Details")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Questions saved")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published. Members")).to_be_visible()

    form = ws.call(ws.member, "get-form", {"slug": "lunch"})
    first, second = form["steps"]
    assert form["version"] == 3
    assert (first["fields"][0]["choices"], second["title"]) == (["Soup", "Steak"], "Details")
    assert second["fields"][0]["showIf"] == {"field": "meal", "op": "eq", "value": "Steak"}


def test_the_browsers_back_and_forward_move_between_steps_and_keep_the_answers(ws, open_page):
    add_form(ws, steps=[{"fields": [{"key": key}]} for key in ("name", "town", "pet")])
    page = open_page(None, "/forms/retreat")
    for label in ("Name", "Town"):
        page.get_by_label(label).fill(f"My {label}")
        page.get_by_role("button", name="Next").click()
    page.get_by_label("Pet").fill("My Pet")
    for move, label in (("go(-2)", "Name"), ("forward()", "Town"), ("forward()", "Pet")):
        page.evaluate(f"history.{move}")
        expect(page.get_by_label(label)).to_be_visible()
        expect(page.get_by_label(label)).to_have_value(f"My {label}")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Your answers have been submitted")).to_be_visible()


def test_a_held_delivery_goes_on_once_its_model_is_limited(ws, open_page):
    add_guests(ws)
    setup = Setup(ws)
    setup.route(field_name="who", readers=[])
    submit(ws)
    ws.run_jobs()
    page = open_page(ws.admin, "/inbox")
    page.get_by_role("link", name="Open", exact=True).click()
    expect(page.locator(".destinations")).to_contain_text("Would be read by Member (2 people)")
    page.get_by_role("link", name="Limit the model").click()
    expect(page.get_by_role("checkbox", name="Viewer")).to_be_hidden()
    page.get_by_label("Only admins and these roles").check()
    expect(page.get_by_role("checkbox", name="Viewer")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved who this model is for.")).to_be_visible()
    with ws.context():
        release_held()
    assert len(setup.guests()) == 1
    assert ws.web(ws.member).get("/data/guests").status_code == 404
