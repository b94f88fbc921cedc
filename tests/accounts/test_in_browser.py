from playwright.sync_api import expect

from myapp.accounts.operations.organization import issue_setup_link
from tests.support.servers import serving


def fill_in(page, *values):
    for position, value in enumerate(values, 1):
        page.keyboard.type(value)
        page.keyboard.press("Tab" if position < len(values) else "Enter")


def test_the_first_admin_sets_up_signs_out_and_signs_in_by_keyboard(new_workspace, open_page):
    ws = new_workspace(cast=False)
    with ws.context():
        path = issue_setup_link()
    with serving(ws.app) as url:
        page = open_page(None, url + path, timezone_id="Europe/Oslo")
        expect(page.get_by_label("Time zone")).to_have_value("Europe/Oslo")
        expect(page.get_by_label("Organization")).to_be_focused()
        fill_in(page, "Acme", "Ana", "ana@example.com", "a long password")
        page.get_by_role("button", name="Ana", exact=True).click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Email")).to_be_focused()
        fill_in(page, "ana@example.com", "a long password")
        expect(page.get_by_role("button", name="Ana", exact=True)).to_be_visible()
