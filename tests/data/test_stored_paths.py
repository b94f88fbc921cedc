"""Views, rules and automations keep their paths through edits of the other model's fields."""

import pytest

from tests.support.deals import limit_model, set_rule, titles
from tests.support.fields import FieldPages, save_view, view_state
from tests.support.graphs import node, save, start
from tests.support.shop import make_shop

COUNTRY = "parent.customer.country"
AMERICAN = [{"any": [{"field": COUNTRY, "op": "eq", "value": "US"}]}]


@pytest.fixture(autouse=True)
def _shop(ws):
    make_shop(ws)


def lines(ws, user, **state):
    return sorted(titles(ws, user, "order-lines", **state))


@pytest.fixture
def view(ws):
    state = {"filter": AMERICAN, "sort": f"-{COUNTRY}", "fields": ["name", COUNTRY]}
    return save_view(ws, "American", "order-lines", **state)


def test_a_view_follows_renames_and_changes_of_type(ws, view):
    country = FieldPages(ws, "country", "customers")
    assert "American" in country.used_by()[0]
    country.convert(type="select", choices="US\nDE")
    assert country.rename_choice("US", "USA").status_code == 302
    assert country.save(key="land").status_code == 302
    assert FieldPages(ws, "customer", "orders").save(key="buyer").status_code == 302
    state = view_state(ws, view, "order-lines")
    assert (state["sort"], state["fields"]) == ("-parent.buyer.land", ["name", "parent.buyer.land"])
    assert lines(ws, ws.admin, **state) == ["1a", "1b", "2a"]


def test_a_view_says_what_it_leaves_out_while_a_step_is_archived(ws, view):
    customer = FieldPages(ws, "customer", "orders")
    customer.press("archive")
    assert view_state(ws, view, "order-lines") == {
        "key": "order-lines",
        "sort": "",
        "fields": ["name"],
    }
    page = ws.web(ws.admin).get(f"/data/order-lines/views/{view}", follow_redirects=True)
    assert "Parent › Customer › Country" in page.text
    customer.press("restore")
    assert lines(ws, ws.admin, **view_state(ws, view, "order-lines")) == ["1a", "1b", "2a"]


def test_a_relation_that_becomes_multiple_keeps_the_filter_and_loses_the_column(ws, view):
    customer, spec = FieldPages(ws, "customer", "orders"), {"target": "customers", "multiple": "y"}
    assert "no longer sorted" in customer.preview(type="relation", **spec).text
    customer.convert(type="relation", **spec)
    state = view_state(ws, view, "order-lines")
    assert (state["fields"], lines(ws, ws.admin, **state)) == (["name"], ["1a", "1b", "2a"])


def test_a_view_through_a_hidden_model_is_not_offered(ws, view):
    browser = ws.web(ws.member)
    assert "American" in browser.get("/data/order-lines").text
    limit_model(ws, "customers", [])
    assert "American" not in browser.get("/data/order-lines").text


def test_a_rule_follows_or_stops_an_edit_in_the_other_model(ws):
    set_rule(ws, "member", AMERICAN, "order-lines")
    country, customer = FieldPages(ws, "country", "customers"), FieldPages(ws, "customer", "orders")
    country.convert(type="select", choices="US\nDE")
    country.rename_choice("US", "USA")
    assert "Change that rule first" in customer.preview(type="text").text
    for field in (country, customer):
        field.press("archive")
    assert lines(ws, ws.member) == ["1a", "1b", "2a"]
    access = ws.web(ws.admin).get("/data/order-lines/settings/access").text
    assert "(Parent › Customer › Country is USA)" in access


def test_an_automation_follows_a_rename_along_its_paths(ws):
    asked = {"filter": AMERICAN, "fields": [COUNTRY], "sort": f"-{COUNTRY}"}
    said = {
        "country": f'{{{{ steps.find.items.0.data["{COUNTRY}"] }}}}',
        "link": "{{ steps.find.items.0.url }}",
        "orders": '{{ steps.add.rows.0["count_orders_by_customer.name"] }}',
    }
    automation = save(
        ws,
        node("start", "trigger.manual"),
        node("find", "monark_list_records", key="order-lines", **asked),
        node(
            "add",
            "monark_aggregate_records",
            key="customers",
            metrics=["count:orders_by_customer.name"],
        ),
        node("say", "set", values=said),
    )
    FieldPages(ws, "country", "customers").save(key="land")
    FieldPages(ws, "customer", "orders").save(key="buyer")
    output = start(ws, automation)["steps"][-1]["output"]
    assert (output["country"], output["orders"]) == ("US", 3)
    assert "/data/order-lines/rec_" in output["link"]
