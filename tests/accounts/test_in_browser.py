from playwright.sync_api import expect

from myapp.accounts.operations.organization import issue_setup_link
from tests.support.servers import serving


def test_the_first_admin_sets_up_signs_out_and_signs_in_by_keyboard(new_workspace, open_page):
    ws = new_workspace(cast=False)
    with ws.context():
        path = issue_setup_link()
    with serving(ws.app) as url:
        page = open_page(None, url + path, timezone_id="Europe/Oslo")
        expect(page.get_by_label("Time zone")).to_have_value("Europe/Oslo")
        expect(page.get_by_label("Organization")).to_be_focused()
        page.keyboard.type("Acme\tAna\tana@example.com\ta long password\n")
        page.get_by_role("button", name="Ana", exact=True).click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Email")).to_be_focused()
        page.keyboard.type("ana@example.com\ta long password\n")
        expect(page.get_by_role("link", name="Admin", exact=True)).to_be_visible()
