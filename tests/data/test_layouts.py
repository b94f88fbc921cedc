"""The board and the calendar."""

import html
import re
from datetime import UTC, date, datetime

import pytest
from icalendar import Calendar
from playwright.sync_api import expect

from myapp.core.db.transactions import transaction
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from tests.support.deals import DEAL_FIELDS, add_record, make_model, read_record, set_rule

MARCH = "/calendar/deals?date=2027-03-10"


@pytest.fixture
def deal(ws):
    make_model(ws, fields=[*DEAL_FIELDS, {"key": "call", "type": "datetime"}])
    with ws.context(), transaction():
        ORGANIZATION_TIMEZONE.set("America/New_York")
    add_record(ws, name="Hidden", stage="won", due="2027-03-11")
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}])
    values = {
        "stage": "lead",
        "due": "2027-03-10",
        "call": "2027-03-13 23:30",
        "owner": ws.member.id,
    }
    return add_record(ws, name="Acme; <b>Inc</b>", email="buyer@example.com", **values)


def move(client, address, record, to, version=1):
    return client.post(address, json={"id": record["id"], "version": version, "to": to})


def test_both_show_only_what_the_viewer_may_see(ws, deal):
    member, viewer = ws.web(ws.member), ws.web(ws.viewer)
    for address in (
        "/kanban/deals",
        MARCH,
        f"{MARCH}&view=week",
        f"{MARCH}&view=agenda",
        "/calendar/deals",
    ):
        page = member.get(address).text
        assert "Acme; &lt;b&gt;Inc" in page and "Hidden" not in page
        page = viewer.get(address).text
        assert "Hidden" in page and "buyer@" not in page and 'draggable="true"' not in page
    assert re.findall(r"data-count>(\d+)", member.get("/kanban/deals").text) == ["1", "0", "0", "0"]
    assert "Hidden" not in member.get("/kanban/deals/cards?value=won").text
    assert "Acme" not in viewer.get("/kanban/deals?search=hid").text
    won = viewer.get("/kanban/deals", query_string={"filter": '[{"field":"stage","value":"won"}]'})
    table = viewer.get(html.unescape(re.findall(r'href="(/data/deals\?[^"]+)"', won.text)[0])).text
    assert "Hidden" in table and "Acme" not in table
    assert viewer.get("/kanban/deals?by=email").status_code == 403
    for address in (
        "/kanban/deals?by=due",
        "/calendar/deals?date=soon",
        "/calendar/deals?view=year",
    ):
        assert viewer.get(address).status_code == 400
    assert ws.web(ws.outsider).get("/kanban/deals").status_code == 403


def test_a_move_obeys_permissions_and_never_undoes_an_unseen_one(ws, deal):
    assert move(ws.web(ws.viewer), "/kanban/deals", deal, "won").status_code == 403
    assert move(ws.web(ws.teammate), "/kanban/deals", deal, "won").status_code == 404
    assert move(ws.web(ws.member), "/kanban/deals", deal, "gone").status_code == 400
    assert move(ws.web(ws.member), "/kanban/deals", deal, "won").json == {"version": 2}
    assert move(ws.web(ws.admin), "/kanban/deals", deal, "lost").status_code == 409
    assert read_record(ws, deal)["data"]["stage"] == "won"


def test_a_time_keeps_its_place_on_the_clock_across_a_change_to_summer_time(ws, deal):
    member = ws.web(ws.member)
    assert re.search(
        r'(?s)data-place="2027-03-13"((?!</section>).)*23:30', member.get(f"{MARCH}&by=call").text
    )
    move(member, "/calendar/deals?by=call", deal, "2027-03-15")
    assert read_record(ws, deal)["data"]["call"] == "2027-03-16T03:30:00Z"


def test_the_icalendar_file_has_an_event_for_each_visible_record(ws, deal):
    for field, start in (
        ("due", date(2027, 3, 10)),
        ("call", datetime(2027, 3, 14, 4, 30, tzinfo=UTC)),
    ):
        file = ws.web(ws.member).get(f"/calendar/deals/export.ics?by={field}")
        (event,) = Calendar.from_ical(file.data).events
        assert (event["SUMMARY"], event.start) == (deal["title"], start)
        assert event["URL"].endswith(deal["id"])
    assert file.content_type == "text/calendar; charset=utf-8"
    assert file.headers["Content-Disposition"] == "attachment; filename=deals.ics"
    misspelt = {"filter": '[{"field": "stgae", "value": "won"}]'}
    assert (
        ws.web(ws.member).get("/calendar/deals/export.ics", query_string=misspelt).status_code
        == 400
    )


def test_more_records_cost_no_more_queries(ws, deal):
    admin = ws.web(ws.admin)

    def costs():
        for address in ("/kanban/deals", MARCH):
            admin.get(address)
            with ws.queries() as statements:
                page = admin.get(address).text
            yield len(statements), page

    before = [count for count, _ in costs()]
    many = [{"name": f"Deal {number}", "stage": "won", "due": "2027-03-11"} for number in range(60)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": many})
    (board_count, board), (calendar_count, calendar) = costs()
    assert [board_count, calendar_count] == before
    assert "data-more=" in board and "57 more" in calendar


def test_cards_move_by_dragging_by_keys_and_by_a_dialog(ws, deal, open_page):
    def saved(page, name, field, value):
        expect(page.locator("#toasts")).to_contain_text(f"Moved to {name}")
        assert read_record(ws, deal)["data"][field] == value

    page = open_page(ws.member, "/kanban/deals")
    page.locator("[data-record]").drag_to(page.get_by_role("region", name="won"))
    saved(page, "won", "stage", "won")
    expect(page.get_by_role("region", name="won").locator("[data-count]")).to_have_text("1")
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("Shift+ArrowRight")
    saved(page, "No stage", "stage", None)

    page.goto(MARCH)
    page.locator("[data-record]").drag_to(page.get_by_role("region", name="18 Mar 2027"))
    saved(page, "18 Mar 2027", "due", "2027-03-18")
    page.keyboard.press("Shift+ArrowDown")
    saved(page, "25 Mar 2027", "due", "2027-03-25")
    page.keyboard.press("m")
    page.locator("#move-to").fill("2027-06-01")
    page.keyboard.press("Enter")
    saved(page, "2027-06-01", "due", "2027-06-01")
    expect(page.locator("[data-record]")).to_have_count(0)


def test_a_long_column_loads_as_it_is_scrolled(ws, deal, open_page):
    many = [{"name": f"Deal {number}", "stage": "lost"} for number in range(30)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": many})
    column = open_page(ws.admin, "/kanban/deals").get_by_role("region", name="lost")
    column.locator("ul").evaluate("list => list.scrollTo(0, list.scrollHeight)")
    expect(column.locator("[data-record]")).to_have_count(30)
