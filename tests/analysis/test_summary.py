import random

import pytest

from tests.support import rollups
from tests.support.dashboards import MINE, points_in, summary_address, table_in
from tests.support.deals import add_record, limit_model, make_model, set_rule
from tests.support.record_pages import link_in, row_titles

REVENUE = {"metric": "sum:price", "times": "qty", "groupBy": "parent.customer.country"}


def summed(ws, user, key="order-lines", **settings):
    page = ws.web(user).get(summary_address(key, **settings))
    assert page.status_code == 200
    return table_in(page.text)[1:]


def test_a_measure_a_grouping_a_series_and_a_filter_reach_across_relations(ws, shop):
    assert summed(ws, ws.member, **REVENUE) == [
        ["US", "$20.50"],
        ["DE", "$5.05"],
        ["Overall", "$25.55"],
    ]
    by_month = REVENUE | {"groupBy": "parent.placed:month", "series": "parent.owner"}
    assert points_in(
        ws.web(ws.member).get(summary_address("order-lines", **by_month)).text, "lines"
    ) == {
        "Teammate": {"Jan 2027": "$20.00", "Feb 2027": "$5.05"},
        "Member": {"Jan 2027": "$0.50", "Feb 2027": "$0.00"},
    }
    german = {"filter": [{"field": "parent.customer.country", "value": "DE"}]}
    assert summed(ws, ws.member, **REVENUE, **german)[0] == ["DE", "$5.05"]
    january = {"from": "2027-01-11", "to": "2027-01-20"}
    assert summed(ws, ws.member, **REVENUE, **january)[-1] == ["Overall", "$20.00"]
    assert summed(ws, ws.member, metric="distinct:parent.customer", groupBy="-") == [["2"]]
    hostile = [{"field": "name", "value": "'); drop table orders; --"}]
    assert summed(ws, ws.member, filter=hostile) == []
    export = ws.web(ws.member).get(summary_address("order-lines", "/summary.csv", **REVENUE))
    assert export.text.splitlines()[1:] == ["US,20.5", "DE,5.05"]


@pytest.mark.parametrize(
    "grouping", ["parent.customer.country", "parent.placed:month", "parent.owner"]
)
def test_a_group_across_relations_leads_to_its_records(ws, shop, grouping):
    set_rule(ws, "member", MINE, "orders")
    either = [{"field": "qty", "op": "gt", "value": 1}, {"field": "parent.name", "value": "1"}]
    for user in (ws.member, ws.viewer):
        web = ws.web(user)
        page = web.get(summary_address("order-lines", groupBy=grouping, filter=either, match="any"))
        *groups, _ = table_in(page.text)[1:]
        assert groups
        for label, count in groups:
            assert len(row_titles(web.get(link_in(page, f"filter=.*>{label}<")))) == int(count)


def test_formulas_are_measured_and_grouped_by_as_the_viewer_sees_them(ws):
    rollups.make_shop(ws)
    settings = {"metric": "sum:total", "groupBy": "country"}
    assert summed(ws, ws.member, "orders", **settings)[:2] == [
        ["Peru", "$1,696.00"],
        ["France", "$582.29"],
    ]
    set_rule(ws, "member", [{"field": "name", "value": "tofu"}], "lines")
    assert summed(ws, ws.member, "orders", **settings)[-1] == ["Overall", "$142.29"]


def test_a_path_keeps_to_what_the_viewer_may_read(ws, shop):
    by_email = summary_address("orders", groupBy="customer.email")
    assert [ws.web(one).get(by_email).status_code for one in (ws.member, ws.viewer)] == [200, 403]
    set_rule(ws, "member", MINE, "orders")
    assert summed(ws, ws.member, **REVENUE)[:2] == [["Empty", "$25.05"], ["US", "$0.50"]]
    pages = [
        ws.web(one).get(summary_address("order-lines", **REVENUE)) for one in (ws.member, ws.viewer)
    ]
    assert ["if you may not see its Parent" in page.text for page in pages] == [True, False]
    limit_model(ws, "customers", ["viewer"])
    assert "Country" not in ws.web(ws.member).get("/data/orders/summary").text
    assert ws.web(ws.member).get(summary_address("order-lines", **REVENUE)).status_code == 400


@pytest.mark.one_database
@pytest.mark.parametrize(
    "settings",
    [
        {"groupBy": "placed:month'); --"},
        {"groupBy": "name.name"},
        {"metric": "drop:name"},
        {"metric": "sum"},
        {"dateField": "name"},
        {"from": "2027-02-01", "to": "2027-01-01"},
        {"range": "never"},
        {"groupBy": "order_lines.qty"},
        {"cursor": "x"},
    ],
)
def test_a_wrong_address_is_a_clear_refusal(ws, shop, settings):
    page = ws.web(ws.member).get(summary_address("orders", **settings))
    assert page.status_code == 400 and "This cannot be shown" in page.text


def test_each_group_leads_to_as_many_records_as_it_counts(ws):
    fields = [
        {"key": "name"},
        {"key": "order", "type": "multi_select", "choices": ["b", "a"]},
        {"key": "met", "type": "datetime"},
        {"key": "done", "type": "boolean"},
        {"key": "cost", "type": "decimal", "currency": "EUR"},
    ]
    make_model(ws, fields=fields)
    chance, web = random.Random(3), ws.web(ws.member)
    for number in range(10):
        values = {
            "order": chance.sample(["a", "b"], chance.randint(0, 2)),
            "met": chance.choice([None, "2027-01-31T23:59", "2027-02-01T00:00"]),
            "done": chance.choice([None, True, False]),
            "cost": chance.choice([None, 1.5, 2]),
        }
        add_record(ws, name=f"Deal {number}", **values)
    for grouping in ("order", "met:month", "met:week", "done", "cost", "createdBy"):
        page = web.get(summary_address("deals", groupBy=grouping))
        *groups, overall = table_in(page.text)[1:]
        assert overall == ["Overall", "10"]
        for label, count in groups:
            address = link_in(page, f"filter=.*>{label}<")
            assert len(row_titles(web.get(address))) == int(count), (grouping, label)
