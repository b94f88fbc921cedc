from playwright.sync_api import expect

from myapp.accounts.operations.organization import issue_setup_link
from tests.support.company_sign_in import behind_https, from_set_up_to_consent
from tests.support.identity_provider import identity_provider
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


def test_single_sign_on_and_a_second_factor_lead_on_to_an_agents_consent(
    new_workspace, open_page, tmp_path
):
    def sign_in_there(page, name):
        page.get_by_label("Account").fill(provider.add(name, f"{name}@example.com"))
        page.keyboard.press("Enter")

    with identity_provider() as provider, behind_https(new_workspace, tmp_path) as (ws, base):
        from_set_up_to_consent(ws, base, open_page, provider.url, sign_in_there)
