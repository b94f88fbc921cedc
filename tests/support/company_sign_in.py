"""A company's whole way in, in Chromium, for any provider."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.accounts import Authenticator
from tests.support.identity_provider import CLIENT_SECRET
from tests.support.oauth import App, listening_for_redirects, serving_tls
from tests.support.workspace import PASSWORD


@contextmanager
def behind_https(new_workspace, folder):
    """Yields a workspace and its address, which has a path prefix."""
    with serving_tls(lambda *request: ws.app(*request), folder) as (origin, _):
        ws = new_workspace(base_url=f"{origin}/team")
        yield ws, ws.settings.base_url


def from_set_up_to_consent(ws, base, open_page, issuer, sign_in_there):
    """`sign_in_there(page, name)` signs in at the provider as `name`@example.com."""
    admin = open_page(None, "about:blank", ignore_https_errors=True)
    admin.goto(f"{base}/admin/sign-in")
    admin.get_by_label("Email").fill(ws.admin.email)
    admin.get_by_label("Password").fill(PASSWORD)
    admin.keyboard.press("Enter")
    expect(admin.get_by_text(f"{base}/sso/callback")).to_be_visible()
    admin.get_by_label("Issuer").fill(issuer)
    admin.get_by_label("Client ID").fill("monark")
    admin.get_by_label("Client secret").fill(CLIENT_SECRET)
    admin.get_by_label("Domains that may join").fill("example.com")
    admin.keyboard.press("Enter")
    admin.get_by_role("link", name="Try it now").click()
    sign_in_there(admin, "admin")
    admin.get_by_label("Single sign-on only").check()
    admin.get_by_role("button", name="Save", exact=True).click()
    expect(admin.locator("#toasts")).to_have_text("Saved.")
    admin.get_by_label("Everyone, also after single sign-on").check()
    admin.get_by_role("button", name="Save the rule").click()
    expect(admin.get_by_role("link", name="Use single sign-on")).to_be_visible()

    with listening_for_redirects() as (port, arrived):
        client = App(ws, redirect_uri=f"http://127.0.0.1:{port}/callback", resource=f"{base}/mcp")
        page = open_page(None, base + client.address(), ignore_https_errors=True)
        page.get_by_role("link", name="Use single sign-on").click()
        sign_in_there(page, "newcomer")
        expect(page.get_by_alt_text("QR code")).to_have_js_property("complete", True)
        page.get_by_label("Code that the app shows").fill(Authenticator(page.content()).code())
        page.keyboard.press("Enter")
        with page.expect_download() as saved:
            page.get_by_role("link", name="Download").click()
        assert len(saved.value.path().read_text().split()) == 10
        page.get_by_role("link", name="I have saved them").click()
        page.get_by_role("button", name="Allow").click()
        page.get_by_text("You can close this window.").wait_for()
        assert client.works(client.exchange(arrived.get_nowait()["code"]).json)
