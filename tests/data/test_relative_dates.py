from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.errors import Invalid
from myapp.core.util import clock
from myapp.data.parsing.relative_dates import relative_days
from tests.support.accounts import set_profile
from tests.support.deals import add_record, make_model, set_rule, titles
from tests.support.fields import save_view, view_state

FIELDS = [{"key": "name"}, {"key": "due", "type": "date"}, {"key": "at", "type": "datetime"}]
PERIOD_OF = {
    "week": lambda day: day.isocalendar()[:2],
    "month": lambda day: (day.year, day.month),
    "quarter": lambda day: (day.year, (day.month - 1) // 3),
    "year": lambda day: day.year,
}


@given(st.dates(date(1990, 1, 1), date(2100, 1, 1)), st.sampled_from(sorted(PERIOD_OF)))
def test_periods_are_whole_and_follow_each_other(today, unit):
    spans = [relative_days(f"@{step}-{unit}", today) for step in ("last", "this", "next")]
    period, day = PERIOD_OF[unit], timedelta(days=1)
    assert spans[1].first <= today <= spans[1].last
    assert [one.last + day for one in spans[:2]] == [one.first for one in spans[1:]]
    for first, last in spans:
        assert period(first - day) != period(first) == period(last) != period(last + day)


@pytest.fixture
def set_time(ws, monkeypatch):
    make_model(ws, fields=FIELDS)

    def set_to(text):
        monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat(text).astimezone(UTC))

    return set_to


def found(ws, field, op, value, user=None):
    sent = {"values": value} if op == "in" else {"value": value}
    return sorted(titles(ws, user or ws.member, filter=[{"field": field, "op": op, **sent}]))


def test_a_period_is_a_range_for_every_operator(ws, set_time):
    set_time("2027-03-17T12:00Z")
    for name, day in zip("abcd", ("02-28", "03-01", "03-31", "04-01"), strict=True):
        add_record(ws, name=name, due=f"2027-{day}", at=f"2027-{day}T23:59:59Z")
    expected = {"eq": "bc", "ne": "ad", "lt": "a", "lte": "abc", "gt": "d", "gte": "bcd"}
    for field in ("due", "at"):
        assert {op: "".join(found(ws, field, op, "@this-month")) for op in expected} == expected
        assert found(ws, field, "in", ["@last-month", "@today+14"]) == ["a", "c"]
        assert found(ws, field, "eq", "@today-16") == ["b"]
        assert found(ws, field, "lt", "@now") == ["a", "b"]
    # An address in which the + was not escaped.
    asked = 'filter=[{"field":"due","value":"@today+15"}]'
    assert ws.with_token(ws.member).get(f"/api/v1/models/deals/records?{asked}").json["total"] == 1


@pytest.mark.parametrize(
    ("now", "first", "after"),
    [
        ("2027-03-29T10:00Z", "2027-03-27T23:00Z", "2027-03-28T22:00Z"),  # 23 hours.
        ("2027-11-01T10:00Z", "2027-10-30T22:00Z", "2027-10-31T23:00Z"),  # 25 hours.
    ],
)
def test_days_are_the_users_own_across_a_change_of_the_clocks(ws, set_time, now, first, after):
    set_time(now)
    user = ws.add_user("berliner", ["member"])
    set_profile(ws.web(user), timezone="Europe/Berlin")
    first, after, second = *map(datetime.fromisoformat, (first, after)), timedelta(seconds=1)
    for name, moment in zip("abcd", (first - second, first, after - second, after), strict=True):
        add_record(ws, name=name, at=moment.isoformat())
    assert found(ws, "at", "eq", "@today-1", user) == ["b", "c"]
    assert found(ws, "at", "eq", "@last-week", user) == ["a", "b", "c"]


def test_views_and_rules_move_with_the_clock(ws, set_time):
    set_time("2027-03-21T12:00Z")
    record = add_record(ws, name="a", due="2027-03-21", at="2027-03-21T12:30Z")
    view = save_view(ws, "This week", filter=[{"field": "due", "value": "@this-week"}])
    set_rule(ws, "member", [{"field": "at", "op": "gt", "value": "@now"}])
    rest = ws.with_token(ws.member)

    def seen():
        counted = rest.post("/api/v1/query", json={"sql": "select count(*) from deals"})
        status = rest.get(f"/api/v1/records/{record['id']}").status_code
        return titles(ws, ws.member), status, counted.json["rows"]

    assert seen() == (["a"], 200, [[1]])
    set_time("2027-03-21T12:31Z")
    assert seen() == ([], 404, [[0]])
    assert titles(ws, ws.admin, **view_state(ws, view)) == ["a"]
    set_time("2027-03-22T00:01Z")
    assert titles(ws, ws.admin, **view_state(ws, view)) == []


def test_a_value_can_be_one_relative_day_but_no_period(ws, set_time):
    set_time("2027-03-17T12:00Z")
    data = add_record(ws, name="a", due="@today+30", at="@now")["data"]
    assert (data["due"], data["at"]) == ("2027-04-16", "2027-03-17T12:00:00Z")
    for field in ("due", "at"):
        with pytest.raises(Invalid, match="several days"):
            add_record(ws, name="b", **{field: "@next-week"})
        with pytest.raises(Invalid, match="Valid: @now, @today"):
            found(ws, field, "eq", "@last-decade")
