"""Submissions, attendees and payments are exported in the reader's zone, as real dates and numbers."""

import io
from datetime import date, datetime, timedelta

import pytest
from python_calamine import CalamineWorkbook

from myapp.core.util import clock
from tests.support.accounts import set_profile
from tests.support.selling import make_event


@pytest.fixture
def web(ws):
    web = ws.web(ws.admin)
    set_profile(web, timezone="Asia/Tokyo")
    return web


def only_row(web, address):
    """Of the workbook, by heading. The CSV must be in the same zone."""
    assert "+09:00" in web.get(f"{address}.csv").text
    book = CalamineWorkbook.from_filelike(io.BytesIO(web.get(f"{address}.xlsx").data))
    header, row = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return dict(zip(header, row, strict=True))


def is_now_in_tokyo(moment):
    return abs(clock.now().replace(tzinfo=None) + timedelta(hours=9) - moment).total_seconds() < 60


def test_submissions(ws, web):
    kinds = {"Day": "date", "Time": "datetime", "Fee": "decimal"}
    steps = [{"fields": [{"label": label, "type": kind} for label, kind in kinds.items()]}]
    form = ws.call(ws.admin, "create-form", {"name": "Poll", "status": "published", "steps": steps})
    answers = {"day": "2027-03-21", "time": "2027-03-21T23:30Z", "fee": 4900.5}
    ws.call(ws.member, "submit-form", {"slug": "poll", "answers": answers})
    row = only_row(web, f"/forms/manage/{form['id']}/submissions")
    in_tokyo = datetime.fromisoformat("2027-03-22T08:30")
    assert [row[label] for label in kinds] == [date(2027, 3, 21), in_tokyo, 4900.5]
    assert is_now_in_tokyo(row["Submitted at"])


def test_attendees(ws, web):
    event = make_event(ws, {"name": "Seat"})
    path = f"/events/manage/{event['id']}/attendees"
    added = {"email": ws.member.email, "ticket_type_id": event["ticketTypes"][0]["id"]}
    web.post(f"{path}/new", data=added | {"quantity": "1", "key": "k" * 20})
    assert is_now_in_tokyo(only_row(web, path)["Registered at"])
    assert ws.web(ws.member).get(f"{path}.xlsx").status_code == 403


def test_payments(ws, web):
    given = {"user_id": ws.member.id, "description": "Fee", "method": "cash", "key": "k" * 20}
    web.post("/admin/billing/payments/new", data=given | {"amount": "52.20", "currency": "USD"})
    row = only_row(web, "/admin/billing/payments")
    assert (row["Amount"], is_now_in_tokyo(row["Paid at"])) == (52.2, True)
    assert ws.web(ws.member).get("/admin/billing/payments.xlsx").status_code == 403
