"""Follows docs/tutorial.md: its commands as they stand, in bash, and its clicks in Chromium."""

import json
import os
import re
import shlex
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.programs import wait_for
from tests.support.servers import MONARK, ROOT, Server

PAGE = (ROOT / "docs" / "tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)\n```", PAGE, re.DOTALL)


class Terminal:
    """A shell in a stand-in for the checkout. Only the server's port differs from the page."""

    def __init__(self, folder, export):
        self.folder, self.export = folder, export
        (folder / "docs").symlink_to(ROOT / "docs")
        command = folder / ".venv" / "bin" / "monark"
        command.parent.mkdir(parents=True)
        command.write_text(
            f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.join(MONARK)} "$@"\n'
        )
        command.chmod(0o755)
        data = folder / re.search(r"MONARK_DATA_DIR=(\S+)", export)[1]
        self.server = Server({"MONARK_DATA_DIR": str(data)}, folder / "log", "--workers", 1)

    def run(self, commands):
        script = f"{self.export}\n{commands}".replace("http://127.0.0.1:8000", self.server.url)
        own = {name: value for name, value in os.environ.items() if not name.startswith("MONARK_")}
        done = subprocess.run(
            ["bash", "-ec", script], cwd=self.folder, env=own, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def serving(self):
        self.server.start()
        try:
            wait_for(self.server.is_up)
            yield self.server.url
        finally:
            self.server.stop()


def follow(page, folder, picture=lambda name: None):
    """`picture` is called wherever the tutorial shows one."""
    start, importing, shipping = blocks("sh")
    imported, waiting = blocks("text")
    export, add_user, serve = start.splitlines()
    assert serve == "monark serve"
    terminal = Terminal(folder, export)
    invitation = re.search(r"/password/\S+", terminal.run(add_user))[0]
    with terminal.serving() as url:
        page.goto(url + invitation)
        page.get_by_label("New password").fill("a sample password")
        press(page, "Join")

        printed = terminal.run(importing)
        assert [line for line in imported.splitlines() if line not in printed] == []
        go(page, "Data", "Orders")
        expect(page.get_by_role("row", name="Order 1020")).to_contain_text("Sample Bakery")
        picture("table")

        add_formula(page, picture)
        ask(page, picture)

        answer = terminal.run(shipping)
        assert waiting in answer
        approve(page, json.loads(answer)["url"], picture)
        automate(page, picture)


def go(page, *links):
    for name in links:
        with page.expect_navigation():
            page.get_by_role("link", name=re.compile(rf"^\W*{name}\b")).first.click()


def press(page, name):
    page.get_by_role("button", name=re.compile(rf"^\W*{name}\b")).first.click()


def add_formula(page, picture):
    press(page, "More")
    go(page, "Fields and settings", "Add a field")
    page.get_by_label("Label").fill("Total")
    page.get_by_label("Type", exact=True).select_option(label="Formula, lookup or rollup")
    page.get_by_label("Formula", exact=True).fill(*blocks("formula"))
    expect(page.locator("[data-formula-preview]")).to_contain_text("€37.00")
    picture("formula")
    press(page, "Add the field")
    expect(page.locator(".field-list")).to_contain_text("Total")


def ask(page, picture):
    go(page, "Query")
    page.get_by_role("textbox", name="SQL").fill(*blocks("sql"))
    press(page, "Run")
    expect(page.get_by_role("button", name="Add to dashboard")).to_be_visible()
    expect(page.locator("canvas[style]")).to_be_visible()
    picture("question")
    press(page, "Table")
    expect(page.get_by_role("row").nth(1)).to_have_text(re.compile(r"France\s*€1,561.50"))


def approve(page, url, picture):
    page.goto(url)
    for order in ("Order 1017", "Order 1018"):
        expect(page.get_by_role("main")).to_contain_text(order)
    picture("approval")
    press(page, "Approve")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()


def automate(page, picture):
    go(page, "Automations", "Templates")
    page.get_by_label("Model for Tell when a stage is reached").select_option(label="Orders")
    press(page, "Use Tell when a stage is reached")
    press(page, "Save")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    page.wait_for_load_state("networkidle")
    picture("automation")

    go(page, "Orders")
    expect(page.get_by_role("row", name="Order 1017")).to_contain_text("Shipped")
    order = page.get_by_role("row", name="Order 1020")
    order.get_by_role("gridcell", name="Open", exact=True).dblclick()
    page.get_by_role("combobox", name="Status").select_option("Shipped")
    with page.expect_response(lambda response: response.request.method != "GET"):
        page.keyboard.press("Enter")
    expect(order).to_contain_text("Shipped")
    go(page, "Inbox")

    def is_told():
        page.reload()
        return "Status is now Shipped." in page.get_by_role("main").inner_text()

    wait_for(is_told)
