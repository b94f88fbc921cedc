import hmac
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from myapp.automations.engine.schedules import start_due_schedules
from myapp.core.util import clock
from tests.support.deals import add_record, titles
from tests.support.graphs import MANUAL, create, graph, node, save
from tests.support.network import slow_down, stay_when_asked
from tests.support.workspace import PASSWORD

pytestmark = pytest.mark.usefixtures("models")


def settled(page):
    expect(page.locator("#editor[aria-busy]")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name).click()
    settled(page)


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)
    settled(page)


def add_step(page, when, search):
    page.get_by_role("button", name=f"{when}: add a step").click()
    page.keyboard.type(search)
    page.keyboard.press("Enter")
    settled(page)


def insert(page, label, search):
    page.get_by_label(label, exact=True).focus()
    page.keyboard.press("End")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type(search)
    page.keyboard.press("Enter")


def test_a_person_builds_tests_and_switches_on_an_automation(ws, open_page):
    add_record(ws, name="Sample", amount=5000)
    page = open_page(ws.admin, "/automation/new")
    page.get_by_label("Name", exact=True).fill("Large deals")
    choose(page, "Model", "Deals")
    add_step(page, "Then", "condition")
    insert(page, "Value", "amount")
    choose(page, "Test", "is more than")
    page.get_by_label("Compared with").fill("1000")
    expect(page.locator("#node-condition")).to_contain_text("‹amount› is more than 1000")
    add_step(page, "If true", "create a record")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not saved yet")
    choose(page, "Model", "Tasks")
    page.get_by_label("Title *").fill("Call ")
    insert(page, "Title *", "record title")
    page.keyboard.press("Control+s")
    expect(page.locator("#toasts")).to_contain_text("Saved")

    page.get_by_role("link", name="Test", exact=True).click()
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#run")).to_have_attribute("data-status", "pending")
    ws.run_jobs()
    expect(page.locator(".flow-succeeded")).to_have_count(3)
    page.get_by_role("link", name="Create a record").click()
    expect(page.locator(".run-step")).to_contain_text("Call Sample")

    page.get_by_role("switch").click()
    expect(page.locator("#toasts")).to_contain_text("is on")
    add_record(ws, name="Acme", amount=2000)
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks") == ["Call Acme"]


def test_steps_and_rows_are_added_removed_and_connected(ws, open_page):
    first = node("first", "set", values={"keep": [1, None], "drop": "x"})
    automation = save(ws, MANUAL, first, create("middle", title="A"), create("last", title="B"))
    page = open_page(ws.admin, f"/automation/{automation}")
    page.locator("#node-middle").press("Enter")
    press(page, "Remove this step")
    page.get_by_role("button", name="Remove Values 2", exact=True).click()
    settled(page)
    page.get_by_label("Values 2, name").fill("count")
    page.get_by_label("Values 2", exact=True).fill("12")
    page.get_by_role("button", name="Add another to Values", exact=True).click()
    expect(page.get_by_label("Values 3, name")).to_be_focused()
    add_step(page, "If it fails", "last")
    press(page, "Settings")
    page.get_by_label("personal fields in records").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toasts")).to_contain_text("Saved")
    saved = ws.call(ws.admin, "automation_get", {"id": automation})
    first["config"]["values"] = {"keep": [1, None], "count": 12}
    edges = "start first, first last, first:error last"
    assert saved["graph"] == graph(MANUAL, first, create("last", title="B"), edges=edges)
    assert saved["optIns"] == ["data-models:pii"]


def test_a_payload_is_typed_value_by_value(ws, open_page):
    loop = node("loop", "for_each", items="{{ trigger.names }}")
    automation = save(
        ws, MANUAL, loop, node("note", "notify", message="{{ trigger.a.b }} {{ item }}")
    )
    page = open_page(ws.admin, f"/automation/{automation}/test")
    page.get_by_label("trigger.names").fill("Ada\nBo")
    page.get_by_label("trigger.a.b").fill("Hello")
    page.get_by_role("button", name="Run for real").click()
    expect(page.locator("#run")).to_be_visible()
    ws.run_jobs()
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator(".inbox-note p")).to_have_text(["Hello Bo", "Hello Ada"])
    expect(page.get_by_role("link", name="Inbox")).to_contain_text("2")


def test_a_draft_outlasts_the_sign_in(ws, open_page):
    automation = save(ws, MANUAL, create("task", title="Old"))
    page = open_page(ws.admin, f"/automation/{automation}")
    page.get_by_label("Description").fill("An hour of work")
    page.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open a tab to sign in").click()
    opened.value.get_by_label("Email").fill(ws.admin.email)
    opened.value.locator("[name=password]").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    expect(opened.value.get_by_role("heading", name="Home")).to_be_visible()

    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert (
        ws.call(ws.admin, "automation_get", {"id": automation})["description"] == "An hour of work"
    )


def test_the_trigger_keeps_its_settings_and_the_switch_stays_true(ws, open_page):
    schedule = node("start", "trigger.schedule", cron="0 7 * * 1")
    automation = save(ws, schedule)
    page = open_page(ws.admin, f"/automation/{automation}?node=start")
    slow_down(page)
    for kind in ("trigger.manual", "trigger.event", "trigger.schedule"):
        page.locator("#type").select_option(kind)
        settled(page)
    expect(page.locator('#config input[value="0 7 * * 1"]')).to_have_count(1)

    page.locator("#name").press("End")
    page.locator("#type").dispatch_event("change")
    page.keyboard.type(" typed meanwhile")
    expect(page.locator("#name")).to_have_value(re.compile(" typed meanwhile$"))

    stay_when_asked(page)
    with page.expect_event("dialog"):
        page.get_by_role("switch").click(no_wait_after=True)
    expect(page.get_by_role("switch")).not_to_be_checked()


def new_with_trigger(ws, open_page, starts):
    page = open_page(ws.admin, "/automation/new")
    choose(page, "Starts", starts)
    return page


def add_task_and_switch_on(page, when="Then", value="record title"):
    add_step(page, when, "create a record")
    choose(page, "Model", "Tasks")
    insert(page, "Title *", value)
    page.keyboard.press("Control+s")
    expect(page.locator("#toasts")).to_contain_text("Saved")
    page.get_by_role("switch").click()
    expect(page.locator("#toasts")).to_contain_text("is on")


def made_tasks(ws):
    with ws.context():
        start_due_schedules()
    ws.run_jobs()
    return titles(ws, ws.admin, "tasks")


def test_a_trigger_on_several_events_is_built_and_fires(ws, open_page):
    page = new_with_trigger(ws, open_page, "When something happens")
    choose(page, "Or 1", "A record is deleted")
    choose(page, "Model", "Deals")
    add_task_and_switch_on(page)
    ws.call(ws.admin, "monark_delete_record", {"id": add_record(ws, name="Acme")["id"]})
    assert made_tasks(ws) == ["Acme", "Acme"]


def test_a_trigger_on_a_filter_is_built_and_fires(ws, open_page):
    page = new_with_trigger(ws, open_page, "When a record starts to match")
    choose(page, "Model", "Deals")
    page.locator("#config summary").first.click()
    page.locator('[name="config.filter.0.field"]').fill("stage")
    page.locator('[name="config.filter.0.value"]').fill("won")
    add_task_and_switch_on(page)
    for stage in ("lead", "won"):
        add_record(ws, name=stage, stage=stage)
    assert made_tasks(ws) == ["won"]


def test_a_trigger_on_a_date_is_built_and_fires(ws, open_page):
    for days in (2, 3):
        add_record(ws, name=f"In {days}", due=str(clock.today("UTC") + timedelta(days=days)))
    page = new_with_trigger(ws, open_page, "Before or after a record’s date")
    choose(page, "Model", "Deals")
    choose(page, "Date", "Due")
    page.get_by_label("Time", exact=True).fill("00:00")
    add_task_and_switch_on(page)
    assert made_tasks(ws) == ["In 3"]


def test_a_button_is_built_pressed_and_approved(ws, open_page):
    page = new_with_trigger(ws, open_page, "From a button on a record")
    choose(page, "Model", "Deals")
    page.get_by_label("Label", exact=True).fill("Ask for a discount")
    add_step(page, "Then", "approval")
    page.get_by_label("Message", exact=True).fill("A discount on {{ trigger.record.data.amount }}?")
    add_task_and_switch_on(page, "If approved")
    theirs = open_page(ws.member, f"/data/deals/{add_record(ws, name='Acme', amount=200.5)['id']}")
    theirs.get_by_role("button", name="Ask for a discount").click()
    expect(theirs.locator("#toasts")).to_contain_text("has started")
    assert made_tasks(ws) == []
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator(".inbox-note")).to_contain_text("A discount on $200.50?")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".inbox-note")).to_contain_text("approved this")
    assert made_tasks(ws) == ["Acme"]


def test_a_signed_webhook_is_built_and_fires(ws, open_page):
    page = new_with_trigger(ws, open_page, "On a webhook")
    choose(page, "Signed by", "GitHub")
    page.get_by_label("Headers 1", exact=True).fill("X-GitHub-Event")
    add_task_and_switch_on(page, value="github-event")
    page.get_by_role("link", name="Webhook").click()
    page.get_by_label("Signing secret").fill(secret := "a long shared secret")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("It has a signing secret")).to_be_visible()
    signature = "sha256=" + hmac.new(secret.encode(), b"{}", "sha256").hexdigest()
    address = page.url.removesuffix("/webhook").replace("/automation/", "/automation/hooks/")
    headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": "push"}
    assert page.request.post(address, data="{}", headers=headers).status == 202
    assert made_tasks(ws) == ["push"]


def test_a_template_is_picked_for_a_model_and_saved(ws, open_page):
    page = open_page(ws.admin, "/automation")
    page.get_by_role("link", name="Templates").click()
    page.get_by_role("button", name="Use Monday report").click()
    page.locator("#node-mail").click()
    settled(page)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toasts")).to_contain_text("Saved")
    assert ws.call(ws.admin, "automation_list")["items"][0]["name"] == "Monday report: Deals"
