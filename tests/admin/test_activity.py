import csv
import html
import io
import re
from datetime import UTC, datetime

import pytest

from myapp.admin import activity
from myapp.core.util import clock
from tests.support.accounts import limit_to_own_deals, save_user, sign_in
from tests.support.deals import add_record, make_model

RECORDS = "/api/v1/models/deals/records"


def exported(browser, **filters):
    response = browser.get("/admin/activity/export", query_string=filters)
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


def actions(browser, **filters):
    return [row["Action"] for row in exported(browser, **filters)]


def test_each_kind_of_entry_is_found_by_its_filter(ws):
    make_model(ws)
    ws.with_token(ws.member).post(RECORDS, json={"data": {"name": "Open"}})
    ws.with_token(ws.viewer).post(RECORDS, json={"data": {"name": "Refused"}})
    add_record(ws, name="Personal", email="ana@example.com")
    ws.with_token(
        ws.teammate, "data-models.read-schema", "data-models.record-read", "data-models:pii"
    ).get(RECORDS)
    sign_in(ws, ws.member.email)
    admin = ws.web(ws.admin)
    save_user(admin, ws.outsider, "viewer")

    [denial] = exported(admin, kind="denials")
    assert (denial["User"], denial["Subject"]) == ("Viewer", "monark_create_record")
    [read] = exported(admin, kind="personal-data", user=ws.teammate.id)
    assert (read["Subject"], read["Client"]) == ("Deals", "API token")
    assert actions(admin, kind="sign-ins") == ["sign_in.succeeded"]
    assert exported(admin, kind="permissions")[0]["Changes"] == "Roles: viewer"
    assert actions(admin, kind="changes", channel="api") == ["record.created"]
    assert actions(admin, client="API token", user=ws.member.id) == ["record.created"]
    page = admin.get("/admin/activity").text
    assert '<option value="API token">' in page
    for path in set(re.findall(r'href="(/admin/activity/\d+)"', page)):
        assert admin.get(path).status_code == 200


def test_it_shows_no_value_that_its_viewer_could_not_otherwise_see(ws):
    make_model(ws)
    ws.set_role("auditor", "activity.read", "data-models.record-read")
    auditor = ws.add_user("auditor", ["auditor"])
    limit_to_own_deals(ws, "auditor")
    add_record(ws, name="Theirs", notes="Plain note", owner=auditor.id, email="ana@example.com")
    add_record(ws, name="Hidden merger")
    sign_in(ws, ws.member.email, address="192.0.2.7")

    def everything_shown_to(user):
        browser = ws.web(user)
        paths = ["", "/export", *(f"/{row.id}" for row in ws.activity())]
        return "".join(browser.get(f"/admin/activity{path}").text for path in paths)

    to_admin, to_auditor = everything_shown_to(ws.admin), everything_shown_to(auditor)
    assert "Plain note" in to_auditor
    for value in ("ana@example.com", "Hidden merger", ws.member.email, "192.0.2.7", "@me"):
        assert value in to_admin
        assert value not in to_auditor
    assert actions(ws.web(auditor)) == actions(ws.web(ws.admin))


def test_days_are_the_viewers_own(ws, monkeypatch):
    make_model(ws)
    # Not in order of time, as after a clock is put right.
    for name, day, hour in [("In", 20, 15), ("Late", 21, 15), ("Early", 20, 14), ("Also", 21, 14)]:
        moment = datetime(2024, 5, day, hour, tzinfo=UTC)
        with monkeypatch.context() as patch:
            patch.setattr(clock, "now", lambda moment=moment: moment)
            add_record(ws, name=name)
    admin = ws.web(ws.admin)
    admin.post("/account", data={"name": "Admin", "timezone": "Asia/Tokyo"})
    rows = exported(admin, since="2024-05-21", until="2024-05-21")
    assert [(row["Subject"], row["Time"]) for row in rows] == [
        ("Also", "2024-05-21T23:00:00+09:00"),
        ("In", "2024-05-21T00:00:00+09:00"),
    ]
    assert "Nothing matches" in admin.get("/admin/activity?until=2020-01-01").text


def test_pages_and_the_export_hold_each_entry_once(ws, monkeypatch):
    monkeypatch.setattr(activity, "_EXPORT_BATCH", 40)
    make_model(ws)
    records = [{"data": {"name": f"Deal {number}"}} for number in range(120)]
    ws.call(ws.member, "monark_write_records", {"key": "deals", "create": records})
    admin, path, seen = ws.web(ws.admin), f"/admin/activity?user={ws.member.id}", []
    admin.get(path)
    while path:
        with ws.queries() as statements:
            page = admin.get(path).text
        assert len(statements) <= 6
        seen += re.findall(r">(Deal \d+)</a>", page)
        following = re.search(r'href="([^"]+)" rel="next"', page)
        path = following and html.unescape(following[1])
    expected = [f"Deal {number}" for number in reversed(range(120))]
    assert seen == expected
    assert [row["Subject"] for row in exported(admin, user=ws.member.id)] == expected


def test_a_period_is_paged_by_time_and_costs_no_query_of_its_own(ws):
    make_model(ws)
    records = [{"data": {"name": f"Deal {number}"}} for number in range(60)]
    ws.call(ws.member, "monark_write_records", {"key": "deals", "create": records})
    admin = ws.web(ws.admin)
    admin.get("/admin/activity")
    with ws.queries() as unfiltered:
        admin.get("/admin/activity")
    with ws.queries() as filtered:
        first = admin.get("/admin/activity?since=2020-01-01").text
    assert len(filtered) == len(unfiltered)
    second = admin.get(html.unescape(re.search(r'href="([^"]+)" rel="next"', first)[1])).text
    assert re.findall(r">Deal (\d+)</a>", first + second) == list(map(str, range(59, -1, -1)))


@pytest.mark.one_database
def test_text_stays_text_on_the_page_and_in_a_spreadsheet(ws):
    make_model(ws)
    add_record(ws, name="=1+1 <script>")
    admin = ws.web(ws.admin)
    admin.post("/account", data={"name": "@SUM(A1)", "timezone": ""})
    row = exported(admin, kind="changes")[1]
    assert (row["User"], row["Subject"]) == ("'@SUM(A1)", "'=1+1 <script>")
    assert "1 <script>" not in admin.get("/admin/activity").text


@pytest.mark.parametrize(
    "query", ["since=soon", "until=9999-12-31", "kind=all", "channel=x", "cursor=x"]
)
@pytest.mark.one_database
def test_a_bad_filter_is_refused(ws, query):
    assert ws.web(ws.admin).get(f"/admin/activity?{query}").status_code == 400
