from playwright.sync_api import expect

from tests.support.selling import make_event, register, statuses


def test_the_second_tap_of_a_double_tap_does_not_undo_a_check_in(ws, open_page):
    event = make_event(ws)
    register(ws, ws.member, event)
    page = open_page(ws.admin, f"/events/manage/{event['id']}/attendees")
    box = page.get_by_role("button", name="Check in").bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    with page.expect_navigation():
        page.mouse.click(*spot)
    page.mouse.click(*spot)
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert statuses(ws, ws.member, "tickets") == ["checked_in"]

    page.get_by_role("button", name="Undo").click()
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    assert statuses(ws, ws.member, "tickets") == ["confirmed"]


def test_a_double_click_does_not_carry_over_to_the_next_page(ws, open_page):
    event = make_event(ws, status="draft")
    page = open_page(ws.admin, f"/events/manage/{event['id']}")
    button = page.get_by_role("button", name="Publish")
    button.hover()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    assert posts == []
    with page.expect_navigation():
        button.dblclick()
    assert len(posts) == 1
