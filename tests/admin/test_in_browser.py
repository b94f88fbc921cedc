from playwright.sync_api import expect

from tests.support.accounts import link_in
from tests.support.deals import make_model


def test_an_admin_makes_a_role_and_invites_someone_who_joins_by_keyboard(ws, open_page):
    make_model(ws)
    page = open_page(ws.admin, "/admin/roles")
    page.get_by_role("link", name="New role").click()
    page.get_by_label("Name").fill("Sales")
    page.keyboard.press("Enter")
    all_models, deals = (
        page.get_by_label("Read records in all models"),
        page.get_by_label("Read records in Deals"),
    )
    deals.check()
    all_models.check()
    expect(deals).to_be_disabled()
    all_models.uncheck()
    expect(deals).to_be_checked()
    page.get_by_label("See the models and their fields").check()
    page.get_by_label("Manage their own API tokens").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved")).to_be_visible()

    page.goto("/admin/users/new")
    page.get_by_label("Email").fill("new@example.com")
    page.get_by_label("Member").uncheck()
    page.get_by_label("Sales").check()
    page.get_by_role("button", name="Create invitation").click()
    joiner = open_page(None, link_in(page.locator(".copy-box pre").inner_text()))
    expect(joiner.get_by_label("New password")).to_be_focused()
    joiner.keyboard.type("a long password\n")
    expect(joiner.get_by_role("link", name="Deals").first).to_be_visible()

    joiner.goto("/account/tokens/new")
    joiner.get_by_label("Name", exact=True).fill("Sync")
    joiner.keyboard.press("Enter")
    headers = {"Authorization": f"Bearer {joiner.locator('.copy-box pre').first.inner_text()}"}
    client = ws.app.test_client()
    assert client.get("/api/v1/models/deals/records", headers=headers).status_code == 200
    joiner.get_by_role("button", name="Revoke").click()
    joiner.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(joiner.get_by_text("No tokens yet")).to_be_visible()
    assert client.get("/api/v1/me", headers=headers).status_code == 401
