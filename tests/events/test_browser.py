import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support.mcp import expose, with_official_client
from tests.support.selling import PAID, make_event, make_plan, mine, register, statuses
from tests.support.stripe_account import WEBHOOK_SECRET
from tests.support.stripe_api import SECRET_KEY, stand_in


def test_an_agent_makes_an_event_a_member_registers_and_names_need_their_scope(ws, live, open_page):
    def call(token, tool, arguments):
        async def use(client):
            return (await client.call_tool(tool, arguments)).structured_content

        return with_official_client(f"{live}/mcp", use, token=token)

    expose(ws, "events")
    staff = ws.token(ws.admin, "events:manage")
    event = call(
        staff,
        "create-event",
        {
            "slug": "launch",
            "name": "Launch <b>party</b>",
            "startsAt": "2099-03-21T18:00:00Z",
            "status": "published",
            "ticketTypes": [
                {"key": "entry", "name": "Entry", "price": 0, "currency": "USD", "capacity": 50}
            ],
        },
    )
    page = open_page(ws.member, "/events")
    page.get_by_role("link", name="Launch <b>party</b>").click()
    page.get_by_role("button", name="Register").dblclick()
    expect(page.get_by_text("Show this code at the door")).to_be_visible()

    withheld = call(staff, "list-attendees", {"eventId": event["id"]})
    assert withheld["total"] == 1 and "events:pii" in withheld["notice"]
    assert not any(
        trace in str(withheld) for trace in (ws.member.name, ws.member.email, ws.member.id)
    )
    trusted = ws.token(ws.admin, "events:manage", "events:pii")
    assert call(trusted, "list-attendees", {"eventId": event["id"]})["items"][0]["name"] == "Member"


def test_staff_make_an_event_and_check_someone_in(ws, open_page):
    page = open_page(ws.admin, "/events")
    page.get_by_role("link", name="New event").click()
    page.get_by_label("Name", exact=True).fill("Open day")
    page.get_by_label("Starts").fill("2099-03-21T18:00")
    page.get_by_label("Ends").fill("2099-03-21T17:00")
    page.get_by_role("button", name="Create draft").click()
    expect(page.locator("#ends_at-notes")).to_contain_text("must be after the start")
    page.get_by_label("Ends").fill("")
    page.get_by_role("button", name="Create draft").click()
    page.get_by_role("link", name="Add a ticket type").click()
    page.get_by_label("Name", exact=True).fill("Visitor")
    page.get_by_label("Seats").fill("10")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("10 left")).to_be_visible()

    register(ws, ws.member, ws.call(ws.member, "get-event", {"slug": "open-day"}))
    page.get_by_role("link", name="Attendees").click()
    page.get_by_label("Find a ticket").fill(mine(ws, ws.member, "tickets")[0]["code"])
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("search="))
    page.get_by_role("button", name="Check in").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert statuses(ws, ws.member, "tickets") == ["checked_in"]


def test_a_ticket_and_a_plan_are_paid_by_card_at_the_stand_in(ws, open_page, monkeypatch):
    make_event(ws, PAID | {"capacity": 9, "limitPerPerson": 4})
    make_plan(ws)
    with stand_in(ws, monkeypatch) as api:
        page = open_page(ws.admin, "/admin/billing/settings")
        page.get_by_label("Secret key").fill(SECRET_KEY)
        page.get_by_label("Webhook signing secret").fill(WEBHOOK_SECRET)
        page.get_by_role("button", name="Connect Stripe").click()
        expect(page.get_by_text("Connected in test mode")).to_be_visible()

        page = open_page(ws.member, "/events/tasting")
        page.get_by_label("Seats").fill("2")
        page.get_by_role("button", name="Register").click()
        page.get_by_role("button", name="Pay $104.40 by card").click()
        expect(page.get_by_text("Stand-in checkout: 10440 usd")).to_be_visible()
        page.get_by_role("button", name="Pay").click()
        expect(page.get_by_text("Show this code at the door")).to_be_visible()

        page.goto("/account/subscriptions")
        page.get_by_role("button", name="Subscribe").click()
        page.get_by_role("button", name="Pay $24.00 by card").click()
        page.get_by_role("button", name="Pay", exact=True).click()
        expect(page.get_by_text("Renews on")).to_be_visible()
        page.get_by_role("button", name="Cancel subscription").click()
        page.get_by_role("dialog").get_by_role("button", name="Cancel subscription").click()
        expect(page.get_by_text("Ends on")).to_be_visible()

        page = open_page(ws.admin, "/admin/billing")
        page.get_by_role("link", name="Tasting: 2 × Paid").click()
        page.get_by_role("button", name="Refund").click()
        page.get_by_role("dialog").get_by_role("button", name="Refund").click()
        expect(page.get_by_text("Refund pending")).to_be_visible()
        with ThreadPoolExecutor(
            1
        ) as pool:  # Playwright keeps an event loop running in this thread.
            pool.submit(ws.run_jobs).result()
    assert [refund["amount"] for refund in api.all("refund")] == [10440]
    assert statuses(ws, ws.member, "payments") == ["paid", "refunded"]
