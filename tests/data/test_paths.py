"""Paths such as `customer.country`, wherever a field is named."""

import csv
import io
import json

import pytest
from sqlalchemy import select

from myapp.accounts.permissions import MANAGE_ROLES
from myapp.core.audit.activity import PERSONAL_DATA_READ, Activity
from myapp.core.db import db
from myapp.core.errors import Forbidden, Invalid
from myapp.data.operations.rules import set_row_rule
from myapp.data.schemas import Selection
from tests.support.deals import add_record, limit_model, make_model, role_id, set_rule
from tests.support.mcp import Mcp
from tests.support.shop import PII, make_shop

COUNTRY = "parent.customer.country"


@pytest.fixture
def shop(ws):
    return make_shop(ws)


def find(ws, key="order-lines", user=None, **arguments):
    return ws.call(
        user or ws.admin, "monark_list_records", {"key": key, "sort": "name"} | arguments
    )


def names(ws, key="order-lines", user=None, **arguments):
    return [record["title"] for record in find(ws, key, user, **arguments)["items"]]


def where(field, op="eq", value=None):
    return {"field": field, "op": op} | ({} if value is None else {"value": value})


def totals(ws, key, *metrics, user=None, **arguments):
    arguments |= {"key": key, "metrics": list(metrics)}
    return ws.call(user or ws.admin, "monark_aggregate_records", arguments)


def change(ws, record, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": data})


def add_watchers(ws, shop):
    """Order 1 has both customers, and order 2 has Brot."""
    field = {"key": "watchers", "type": "relation", "target": "customers", "multiple": True}
    ws.call(ws.admin, "monark_add_field", {"key": "orders", "field": field})
    change(ws, shop["1"], watchers=["Acme", "Brot"])
    change(ws, shop["2"], watchers=["Brot"])


def test_a_filter_follows_relations_in_both_directions(ws, shop):
    add_record(ws, "order-lines", name="loose")
    assert names(ws, filter=[where(COUNTRY, "eq", "US")]) == ["1a", "1b", "2a"]
    assert names(ws, filter=[where("Parent.Customer.Country", "ne", "US")]) == ["3a", "loose"]
    assert names(ws, filter=[where(COUNTRY, "empty")]) == ["loose"]
    assert names(ws, filter=[where("parent.customer", "eq", "Brot")]) == ["3a"]
    assert names(ws, "customers", filter=[where("orders.order_lines.qty", "gt", 4)]) == ["Brot"]
    assert names(ws, "orders", filter=[where("order_lines_by_parent.qty", "ne", 1)]) == ["2", "3"]


def test_a_path_through_several_matches_if_any_does_and_has_no_single_value(ws, shop):
    add_watchers(ws, shop)
    assert names(ws, "orders", filter=[where("watchers.country", "eq", "US")]) == ["1"]
    assert names(ws, "orders", filter=[where("watchers.country", "ne", "US")]) == ["2", "3"]
    for argument in ("sort", "fields"):
        with pytest.raises(Invalid, match=f"{argument}: watchers.country has several values"):
            find(ws, "orders", **{argument: "watchers.country"})


def test_groups_nest_and_within_or(ws, shop):
    american_bulk = {"all": [where(COUNTRY, "eq", "US"), where("qty", "gte", 3)]}
    either = [american_bulk, where("name", "eq", "3a")]
    assert names(ws, filter=either, match="any") == ["1a", "3a"]
    few_or_many = {"or": [where("qty", "eq", 1), where("qty", "eq", 5)]}
    assert names(ws, filter=[few_or_many, where(COUNTRY, "eq", "DE")]) == ["3a"]


@pytest.mark.parametrize(
    ("part", "problem"),
    [
        ({"all": []}, "Give a field"),
        ({"field": "qty", "any": [where("qty", "empty")]}, "Give a field"),
        ({"all": [{"any": [where("qty", "empty")]}]}, r"filter\.0\.all\.0"),
        ({"any": [where("qty", "gt", "x")]}, r"filter\.0\.any\.0 \(qty\)"),
        (
            where("parent.custmer.name"),
            "Orders has no field “custmer”. Valid: name, customer, .*order_lines",
        ),
        (where("name.length"), "name is not a relation, .* Valid: parent"),
        (where("parent.customer.orders.customer.name"), "at most 3 relations"),
        (where("parent.order_lines"), "needs a field after it. Valid: parent.order_lines.name"),
    ],
)
def test_a_faulty_filter_is_refused_with_what_would_do(ws, shop, part, problem):
    with pytest.raises(Invalid, match=problem):
        find(ws, filter=[part])


def test_a_label_with_a_dot_is_still_a_field(ws):
    make_model(ws, "stock", [{"key": "name"}, {"label": "No. of items", "type": "integer"}])
    add_record(ws, "stock", name="Nails", no_of_items=3)
    assert names(ws, "stock", filter=[where("No. of items", "eq", 3)]) == ["Nails"]


def test_a_relation_sorts_by_its_title(ws, shop):
    add_record(ws, "customers", name="Äbby")
    add_record(ws, "orders", name="4", customer="Äbby")
    add_record(ws, "orders", name="5")
    assert names(ws, "orders", sort="customer,name") == ["4", "1", "2", "3", "5"]
    assert names(ws, "orders", sort="-customer,-name") == ["3", "2", "1", "4", "5"]
    assert names(ws, sort="-parent.customer,qty") == ["3a", "1b", "2a", "1a"]
    add_watchers(ws, shop)
    assert names(ws, "orders", sort="watchers,-name")[:2] == ["1", "2"]
    assert names(ws, "orders", sort="-watchers,-name")[:2] == ["2", "1"]


@pytest.mark.parametrize("then_trashed", [False, True])
def test_a_walk_misses_no_record_that_a_linked_one_moves(ws, shop, then_trashed):
    page = find(ws, sort="parent.customer", limit=1)
    change(ws, shop["Brot"], name="Aaa")
    change(ws, shop["1b"], qty=9)
    seen = [page["items"][0]["title"]]
    while page["nextCursor"]:
        page = find(ws, sort="parent.customer", limit=1, cursor=page["nextCursor"])
        seen += [record["title"] for record in page["items"]]
        if then_trashed and seen[-1] == "1b":
            ws.call(ws.admin, "monark_delete_record", {"id": shop["Brot"]["id"]})
    assert sorted(seen) == ["1a", "1b", "2a", "3a"]


def test_a_quiet_walk_by_a_path_gives_each_record_once(ws, shop):
    change(ws, shop["Brot"], country="AT")
    ws.call(ws.admin, "monark_delete_record", {"id": shop["2"]["id"]})
    seen, more = [], {}
    for _ in range(4):
        page = find(ws, sort=f"{COUNTRY},name", limit=1, **more)
        seen, more = [*seen, page["items"][0]["title"]], {"cursor": page["nextCursor"]}
    assert (seen, more) == (["3a", "1a", "1b", "2a"], {"cursor": None})


def test_fields_gives_lean_records(ws, shop):
    mcp = Mcp(ws.with_token(ws.admin))
    asked = {"key": "order-lines", "sort": "name", "limit": 1}
    page = mcp.call(
        "monark_list_records", asked | {"fields": ["price", COUNTRY, "parent.customer"]}
    )
    acme, line = shop["Acme"]["id"], shop["1a"]
    data = {"price": 0.1, COUNTRY: "US", "parent.customer": acme}
    assert page["items"] == [
        {"id": line["id"], "title": "1a", "data": data, "labels": {acme: "Acme"}}
    ]
    assert page["currencies"] == {"price": "USD"}
    (more,) = mcp.call("monark_list_records", asked | {"fields": ["url", "version"]})["items"]
    assert (more["url"], more["version"], more["data"]) == (f"{page['url']}/{line['id']}", 1, {})
    assert mcp.call("monark_list_records", asked)["items"][0].keys() >= {"slug", "updatedAt", "url"}


def test_totals_group_and_measure_along_paths(ws, shop):
    result = totals(ws, "order-lines", "sum:price", "count_distinct:parent", groupBy=[COUNTRY])
    assert result["rows"] == [
        {COUNTRY: "DE", "sum_price": 1.01, "count_distinct_parent": 1},
        {COUNTRY: "US", "sum_price": 10.3, "count_distinct_parent": 2},
    ]
    assert "notice" not in result
    by = ["parent.placed:month", "parent.customer"]
    rows = totals(ws, "order-lines", "max:parent.placed", groupBy=by)["rows"]
    assert [
        (row["parent.placed"], row["parent.customer_label"], row["max_parent.placed"])
        for row in rows
    ] == [
        ("2027-01", "Acme", "2027-01-20"),
        ("2027-02", "Brot", "2027-02-01"),
    ]


def test_no_sum_is_multiplied_without_a_word(ws, shop):
    metrics = ["count", "sum:order_lines.qty", "avg:order_lines.qty", "count:order_lines.name"]
    result = totals(ws, "orders", *metrics, "max:order_lines.price", groupBy=["customer.name"])
    assert list(result["rows"][0].values()) == ["Acme", 2, 6, 2, 3, 10]
    assert "notice" not in result

    # Order 1 has two lines, and both lead to the same group.
    result = totals(ws, "orders", "count", groupBy=["order_lines.createdBy"])
    assert [row["count"] for row in result["rows"]] == [3]
    assert "groups may overlap" in result["notice"]

    freight = {"key": "freight", "type": "integer"}
    ws.call(ws.admin, "monark_add_field", {"key": "orders", "field": freight})
    change(ws, shop["1"], freight=7)
    result = totals(ws, "order-lines", "sum:parent.freight")
    assert result["rows"] == [{"sum_parent.freight": 14}]
    assert "once for each link" in result["notice"]
    with pytest.raises(Invalid, match="group by it"):
        totals(ws, "orders", "count_distinct:order_lines.qty")


def test_a_model_that_does_not_exist_for_the_caller_is_never_named(ws, shop):
    limit_model(ws, "customers", [])
    limit_model(ws, "order-lines", [])
    refusals = set()
    for name in ("customer.country", "customer.nonsense"):
        with pytest.raises(Invalid) as refusal:
            find(ws, "orders", ws.member, filter=[where(name, "empty")])
        refusals.add(refusal.value.message)
    assert refusals == {"filter.0.field: You cannot read the records that customer links to."}
    for name in ("nonsense.qty", "order_lines.qty", "name.x"):
        with pytest.raises(Invalid) as refusal:
            find(ws, "orders", ws.member, sort=name)
        assert "lines" not in refusal.value.message.partition("Valid")[2]
    assert names(ws, "orders", ws.member, sort="-customer,name") == ["1", "2", "3"]
    page = ws.web(ws.member).get("/data/orders/condition").text
    assert "Country" not in page
    assert "Order lines" not in page


def test_a_personal_field_needs_its_scope_on_any_hop(ws, shop):
    email, agent = "parent.customer.email", ws.with_token(ws.admin)
    address = "/api/v1/models/order-lines"
    for asked in ({"sort": email}, {"filter": json.dumps([{"any": [where(email, "empty")]}])}):
        assert agent.get(f"{address}/records", query_string=asked).status_code == 403
    for asked in ({"groupBy": email}, {"metrics": f"count_distinct:{email}"}):
        assert agent.get(f"{address}/aggregate", query_string=asked).status_code == 403
    page = agent.get(f"{address}/records", query_string={"fields": email})
    assert "example.com" not in page.text
    assert email in page.json["notice"]
    assert reads(ws) == []

    allowed = ws.with_token(ws.admin, "data-models.read-schema", "data-models.record-read", *PII)
    assert "acme@example.com" in allowed.get(f"{address}/records?fields={email}").text
    assert reads(ws) == [shop["Acme"]["id"].split("_")[1]]

    field = {"key": "patient", "type": "relation", "target": "customers", "personal": True}
    ws.call(ws.admin, "monark_add_field", {"key": "orders", "field": field})
    for key, path in (("orders", "patient.name"), ("customers", "orders_by_patient.name")):
        asked = {"filter": json.dumps([where(path, "present")])}
        assert agent.get(f"/api/v1/models/{key}/records", query_string=asked).status_code == 403


def reads(ws):
    with ws.acting_as(ws.admin):
        return list(
            db.session.scalars(select(Activity.subject_id).filter_by(action=PERSONAL_DATA_READ))
        )


def test_a_rule_follows_a_path_whatever_the_role_sees_of_it(ws, shop):
    limit_model(ws, "orders", [])
    set_rule(ws, "member", [where("parent.owner", "eq", "@me")], "order-lines")
    assert names(ws, user=ws.member) == ["1a", "1b"]
    rest = ws.with_token(ws.member)
    assert rest.get(f"/api/v1/records/{shop['2a']['id']}").status_code == 404
    count = {"sql": "select count(*) from order_lines"}
    assert ws.call(ws.member, "monark_query", count)["rows"] == [[2]]
    change(ws, shop["2"], owner=ws.member.id)
    assert rest.get(f"/api/v1/records/{shop['2a']['id']}").status_code == 200
    assert ws.call(ws.member, "monark_query", count)["rows"] == [[3]]


def test_taking_a_record_away_never_widens_a_rule(ws, shop):
    add_record(ws, "order-lines", name="loose")
    set_rule(ws, "member", [where(COUNTRY, "ne", "US")], "order-lines")
    set_rule(ws, "member", [where("orders.name", "ne", "1")], "customers")
    set_rule(ws, "member", [where("order_lines.qty", "eq", 2)], "orders")

    def seen():
        return [names(ws, key, ws.member) for key in ("order-lines", "customers", "orders")]

    assert seen() == [["3a"], ["Brot"], ["2"]]
    for name in ("1", "2a"):
        ws.call(ws.admin, "monark_delete_record", {"id": shop[name]["id"]})
    assert seen() == [["3a"], ["Brot"], []]
    ws.call(ws.admin, "monark_delete_record", {"id": shop["Acme"]["id"], "hard": True})
    assert seen() == [["3a"], ["Brot"], []]


def test_only_someone_who_sees_all_along_a_path_may_make_it_a_rule(ws, shop):
    ws.set_role("steward", MANAGE_ROLES, "data-models.read-schema", "data-models.record-read")
    steward = ws.add_user("steward", ["steward"])
    set_rule(ws, "steward", [where("country", "eq", "DE")], "customers")
    with ws.acting_as(steward) as actor, pytest.raises(Forbidden, match="every row of Customers"):
        rule = Selection.parse({"key": "order-lines", "filter": [where(COUNTRY, "eq", "US")]})
        set_row_rule(actor, role_id(ws, "viewer"), rule)


def test_pages_and_exports_take_paths(ws, shop):
    browser = ws.web(ws.admin)
    state = {"fields": f"name,{COUNTRY},parent.customer", "sort": f"{COUNTRY},name"}
    table = browser.get("/data/order-lines", query_string=state).text
    assert "Parent › Customer › Country" in table
    assert f'data-field="{COUNTRY}"' not in table
    export = browser.get("/data/order-lines/export.csv", query_string=state).data
    assert list(csv.reader(io.StringIO(export.decode("utf-8-sig"))))[:2] == [
        ["name", COUNTRY, "parent.customer"],
        ["3a", "DE", "Brot"],
    ]
    month = browser.get("/calendar/order-lines?by=parent.placed&date=2027-01-15").text
    assert [name for name in ("1a", "1b", "2a", "3a") if shop[name]["id"] in month] == [
        "1a",
        "1b",
        "2a",
    ]
    assert 'draggable="true"' not in month
    move = {"id": shop["1a"]["id"], "version": 1, "to": "2027-01-11"}
    assert browser.post("/calendar/order-lines?by=parent.placed", json=move).status_code == 400

    tier = {"key": "tier", "type": "select", "choices": ["Gold", "Tin"]}
    ws.call(ws.admin, "monark_add_field", {"key": "customers", "field": tier})
    change(ws, shop["Brot"], tier="Gold")
    assert "By Customer › Tier" in browser.get("/kanban/orders").text
    gold = browser.get("/kanban/orders/cards?by=customer.tier&value=Gold").text
    assert [name for name in "123" if shop[name]["id"] in gold] == ["3"]


def test_a_lean_list_tells_only_of_the_personal_fields_that_it_asked_for(ws, shop):
    def notice(*fields):
        return ws.call(
            ws.member, "monark_list_records", {"key": "customers", "fields": fields}
        ).get("notice")

    assert notice("country") is None
    assert "email" in notice("country", "email")


def test_totals_name_a_way_back_as_it_was_asked_for(ws, shop):
    asked = {
        "key": "customers",
        "groupBy": ["orders_by_customer.name"],
        "metrics": [
            {"op": "count", "field": f"{way}.name"} for way in ("orders_by_customer", "orders")
        ],
        "sort": "-count_orders_by_customer.name",
    }
    first = ws.call(ws.admin, "monark_aggregate_records", asked)["rows"][0]
    assert list(first) == [
        "orders_by_customer.name",
        "count_orders_by_customer.name",
        "count_orders.name",
    ]
