from datetime import UTC, datetime, timedelta

import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given
from hypothesis import strategies as st

from myapp.billing.periods import period_end_after
from myapp.core.util import clock
from myapp.core.util.ids import new_secret
from tests.support.selling import make_plan, mine, press, statuses, subscribe

moments = st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))


def pay(ws, subscription_id, key=None):
    form = {"method": "transfer", "key": key or new_secret()}
    return ws.web(ws.admin).post(f"/admin/billing/subscriptions/{subscription_id}", data=form)


def period_end(ws):
    return datetime.fromisoformat(mine(ws, ws.member, "subscriptions")[0]["currentPeriodEnd"])


def history(ws):
    return [row.action.partition(".")[2] for row in ws.activity("subscription.")]


@given(moments, moments, st.sampled_from(["month", "year"]))
def test_a_period_ends_at_the_next_whole_step_from_its_anchor(one, other, interval):
    anchor, moment = sorted((one, other))
    steps = (anchor + relativedelta(**{f"{interval}s": n}) for n in range(300))
    assert period_end_after(moment, anchor, interval) == next(end for end in steps if end > moment)


def test_a_short_month_does_not_move_the_day_of_renewal():
    anchor = datetime(2027, 1, 31, tzinfo=UTC)
    february = period_end_after(anchor, anchor, "month")
    assert (february.day, period_end_after(february, anchor, "month").day) == (28, 31)


def test_a_subscription_starts_renews_falls_due_and_lapses_with_no_worker(ws, advance_clock):
    plan_id = make_plan(ws)
    subscription_id, key = subscribe(ws, ws.member, plan_id), new_secret()
    assert subscribe(ws, ws.member, plan_id) == subscription_id
    assert statuses(ws, ws.member, "subscriptions") == ["pending"]
    for _ in range(2):
        pay(ws, subscription_id, key)
    first_end = period_end(ws)
    assert 27 <= (first_end - clock.now()).days <= 31

    advance_clock(days=33)
    assert statuses(ws, ws.member, "subscriptions") == ["past_due"]
    pay(ws, subscription_id)
    assert 28 <= (period_end(ws) - first_end).days <= 31
    advance_clock(days=40)
    assert statuses(ws, ws.member, "subscriptions") == ["lapsed"]
    assert history(ws) == ["created", "started", "past_due", "renewed", "lapsed"]
    assert [payment["amount"] for payment in mine(ws, ws.member, "payments")] == [24, 24]

    pay(ws, subscription_id)
    assert period_end(ws) - clock.now() > timedelta(days=27)


def test_a_cancelled_subscription_runs_to_the_end_of_what_was_paid(ws, advance_clock):
    pay(ws, subscription_id := subscribe(ws, ws.member, make_plan(ws)))
    path = f"/account/subscriptions/{subscription_id}"
    assert ws.web(ws.teammate).post(f"{path}/cancel").status_code == 404
    assert "Ends on" in press(ws, ws.member, f"{path}/cancel")
    assert "Renews on" in press(ws, ws.member, f"{path}/resume")
    press(ws, ws.member, f"{path}/cancel")
    assert statuses(ws, ws.member, "subscriptions") == ["active"]
    advance_clock(days=32)
    assert "not running" in press(ws, ws.member, f"{path}/resume")
    assert statuses(ws, ws.member, "subscriptions") == ["cancelled"]
    assert pay(ws, subscription_id).status_code == 409


@pytest.mark.parametrize(("is_for_good", "status"), [(True, "active"), (False, "lapsed")])
def test_a_grant_is_free_for_good_or_until_a_day(ws, advance_clock, is_for_good, status):
    until = "" if is_for_good else str(clock.today("UTC") + timedelta(days=90))
    grant = {"user_id": ws.member.id, "plan_id": make_plan(ws, offered=""), "free_until": until}
    path = "/admin/billing/subscriptions/new"
    assert ws.web(ws.member).post(path, data=grant).status_code == 403
    press(ws, ws.admin, path, **grant)
    assert "already has" in press(ws, ws.admin, path, **grant)
    advance_clock(days=89)
    assert statuses(ws, ws.member, "subscriptions") == ["active"]
    advance_clock(days=10)
    assert statuses(ws, ws.member, "subscriptions") == [status]
    assert not mine(ws, ws.member, "payments")


def test_a_subscriber_cannot_take_back_what_staff_cancelled(ws):
    path = f"/account/subscriptions/{subscribe(ws, ws.member, make_plan(ws, price='0'))}"
    press(ws, ws.admin, f"{path}/cancel")
    for action in ("cancel", "resume"):
        assert "Staff have cancelled" in press(ws, ws.member, f"{path}/{action}")
    assert mine(ws, ws.member, "subscriptions")[0]["cancelAtPeriodEnd"]
    press(ws, ws.admin, f"{path}/resume")
    assert "Cancel subscription" in ws.web(ws.member).get("/account/subscriptions").text


def test_only_members_subscribe_and_only_to_plans_on_offer(ws):
    for user, plan_id, status in (
        (ws.viewer, make_plan(ws), 403),
        (ws.member, make_plan(ws, offered=""), 404),
        (ws.member, make_plan(ws, price="0"), 302),
    ):
        response = ws.web(user).post("/account/subscriptions", data={"plan_id": plan_id})
        assert response.status_code == status
    assert statuses(ws, ws.member, "subscriptions") == ["active"]


def test_a_new_price_leaves_subscribers_on_theirs(ws):
    subscribe(ws, ws.member, plan_id := make_plan(ws))
    path = f"/admin/billing/plans/{plan_id}"
    assert 'value="24.00"' in ws.web(ws.admin).get(path).text
    press(
        ws, ws.admin, path, name="Club", price="500", currency="JPY", interval="year", offered="y"
    )
    subscribe(ws, ws.teammate, plan_id)
    for user, terms in ((ws.member, [24, "USD", "month"]), (ws.teammate, [500, "JPY", "year"])):
        [subscription] = mine(ws, user, "subscriptions")
        assert [subscription[name] for name in ("price", "currency", "interval")] == terms
