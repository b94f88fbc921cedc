"""`make screenshots`: retakes docs/images, from the tutorial and from the demo."""

import io
import tempfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from myapp.accounts.directory import person_by_email
from myapp.core.settings import Settings
from myapp.demo import seed_demo
from tests.manual.tutorial import follow, go
from tests.support.models import Calls, stand_in_model
from tests.support.programs import find_chromium
from tests.support.servers import ROOT, serving
from tests.support.workspace import Workspace


def save(page, name):
    """In 256 colours, which is a third of the size."""
    page.mouse.move(0, 0)
    shot = page.screenshot(animations="disabled", style="#toasts { display: none }")
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    small = picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


def show_demo(page, folder):
    ws = Workspace(Settings.model_construct(data_dir=folder, rate_limit=0))
    with ws.context():
        seed_demo()
        ws.admin = person_by_email("admin@example.com")
    ws.run_jobs()
    with serving(ws.app) as url, pytest.MonkeyPatch.context() as monkeypatch:
        cookie = {"name": "monark_session", "value": ws.session_for(ws.admin)[0], "url": url}
        page.context.add_cookies([cookie])
        page.goto(url)
        go(page, "Dashboards", "Sales")
        expect(page.locator("canvas[style]").first).to_be_visible()
        page.wait_for_load_state("networkidle")
        save(page, "dashboard")

        with stand_in_model(ws, monkeypatch) as model:
            raise_prices = {
                "key": "deals",
                "where": "stage = 'Proposal' and amount > 10000",
                "set": {"amount": "round(amount * 1.05, 2)"},
            }
            model.will(Calls(("monark_update_records", raise_prices)))
            page.goto(f"{url}/data/deals?sort=-amount&fields=customer,stage,amount")
            page.keyboard.press("Control+j")
            page.get_by_role("textbox", name="Message").fill("Raise proposals over $10,000 by 5%.")
            page.keyboard.press("Enter")
            expect(page.get_by_role("button", name="Confirm")).to_be_visible()
        save(page, "screenshot")


def new_page(browser, width, height):
    viewport = {"width": width, "height": height}
    return browser.new_page(viewport=viewport, reduced_motion="reduce", bypass_csp=True)


if __name__ == "__main__":
    expect.set_options(timeout=20_000)
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as practice,
        tempfile.TemporaryDirectory() as demo,
    ):
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-lcd-text"]
        )
        page = new_page(browser, 1200, 680)
        follow(page, Path(practice), lambda name: save(page, f"tutorial-{name}"))
        show_demo(new_page(browser, 1400, 820), Path(demo))
