import re

import pytest
from playwright.sync_api import expect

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
