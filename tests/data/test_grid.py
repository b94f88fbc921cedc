"""What the grid's scripts ask of the server: ranges, redrawn rows, totals, and layouts."""

import re
from html import unescape
from uuid import uuid4

import pytest

from myapp.data.forms import listing
from myapp.data.operations.fields import archive_field
from tests.support.accounts import set_profile
from tests.support.deals import add_record, make_model, read_record, set_rule, titles
from tests.support.every_type import FIELDS, KEY, add_every_type
from tests.support.record_pages import address, link_in, path_of, row_titles
from tests.support.rollups import add_formula, change_field, column, make_shop

MINE = [{"field": "owner", "value": "@me"}]


@pytest.fixture
def web(ws):
    return ws.web(ws.member)


@pytest.fixture
def deals(ws):
    make_model(ws)
    me = ws.member.id
    return [
        add_record(ws, name="Alpha", stage="won", amount="0.10", owner=me, email="a@example.org"),
        add_record(ws, name="Beta", stage="won", amount="0.20"),
        add_record(ws, name="Gamma", amount=-7, owner=me),
    ]


def row(record, *cells):
    held = {"id": record["id"], "version": record["version"]} if record else {}
    return held | {"cells": cells}


def write(web, fields, *rows, key="deals", **more):
    body = {"token": uuid4().hex, "fields": fields, "rows": rows} | more
    return web.post(f"/data/{key}/grid/cells", json=body)


def totals(web, key="deals", groups=(), **query):
    return web.post(address(f"/data/{key}/grid/totals", **query), json={"groups": groups}).json


def attributes(html, name):
    return [unescape(text) for text in re.findall(rf' {name}="([^"]*)"', html)]


def test_a_paste_changes_and_adds_rows_once_and_is_one_undo(ws, web, deals):
    rows = row(deals[0], "First", "$1,200.50"), row(None, "Delta", ""), row(None, "'=1+1", "3")
    answer, again = (write(web, ["name", "amount"], *rows, token="t").json for _ in range(2))
    assert answer == again and len(answer["created"]) == 2
    assert column(ws, "deals", "amount") == {
        "First": 1200.5,
        "Beta": 0.2,
        "Gamma": -7,
        "Delta": None,
        "=1+1": 3,
    }
    assert web.post("/account/changes/undo", json={"changes": [answer["change"]]}).json["ok"]
    assert column(ws, "deals", "amount") == {"Alpha": 0.1, "Beta": 0.2, "Gamma": -7}


def test_every_bad_cell_is_named_and_nothing_is_written(ws, web, deals):
    rows = row(deals[0], "Good", "1", "won"), row(deals[1], "", "x", "won"), row(None, "N", "", "?")
    refused = write(web, ["name", "amount", "stage"], *rows)
    assert set(refused.json["error"]["fields"]) == {"1.0", "1.1", "2.2"}
    unnamed = write(web, ["amount"], row(None, "5")).json["error"]["fields"]
    assert list(unnamed) == ["0"] and unnamed["0"].startswith("Name: ")
    assert write(web, ["name"], *[row(None, "N")] * 1001).status_code == 413
    assert titles(ws, ws.admin) == ["Gamma", "Beta", "Alpha"]


def test_a_longer_paste_takes_no_more_queries(ws, web):
    shop = make_shop(ws)

    def queries(size):
        rows = [row(None, f"tea {n}", "o1", str(n)) for n in range(size)]
        with ws.queries() as run:
            assert write(web, ["name", "order", "quantity"], *rows, key="lines").json["change"]
        return len(run)

    queries(1)
    assert queries(150) == queries(300)
    assert write(web, ["name"], *[row(shop.tofu, "x")] * 2, key="lines").status_code == 400


def test_pasted_rows_clash_with_and_link_to_earlier_ones(ws, web):
    make_model(ws, "staff", [{"key": "name", "unique": True}])
    boss = {"key": "boss", "type": "relation", "target": "staff"}
    ws.call(ws.admin, "monark_add_field", {"key": "staff", "field": boss})
    twice = write(web, ["name"], row(None, "Al"), row(None, "Bo"), row(None, "Al"), key="staff")
    assert list(twice.json["error"]["fields"]) == ["2.0"]
    made = write(web, ["name", "boss"], row(None, "Al", ""), row(None, "Bo", "Al"), key="staff")
    assert column(ws, "staff", "boss") == {"Al": None, "Bo": made.json["created"][0]}


def test_a_colleagues_newer_value_stops_a_paste_over_it_only(ws, web, deals):
    ws.call(ws.admin, "monark_update_record", {"id": deals[0]["id"], "data": {"amount": 9}})
    refused = write(web, ["stage", "amount"], row(deals[0], "lost", "1")).json["error"]
    assert list(refused["fields"]) == ["0.1"] and "Someone else" in refused["fields"]["0.1"]
    assert write(web, ["stage"], row(deals[0], "lost")).json["change"]
    assert read_record(ws, deals[0])["data"]["amount"] == 9


def test_computed_columns_are_passed_over_by_name(ws, web):
    shop = make_shop(ws)
    fields = ["name", "total", "order.name", "price", "quantity"]
    rows = row(shop.tofu, "tofu", "1", "x", "2", "10"), row(None, "tea", "1", "x", "3", "4")
    answer = write(web, fields, *rows, key="lines", preset={"order": shop.o3["id"]})
    assert answer.json["skipped"][0] == "Total" and len(answer.json["skipped"]) == 2
    assert column(ws, "orders", "total") == {"o1": 440, "o2": 17, "o3": 1708}
    refused = write(web, ["total"], row(shop.tofu, "1"), key="lines")
    assert "Total is worked out" in refused.json["error"]["message"]


def test_row_rules_and_personal_fields_hold(ws, web, deals):
    set_rule(ws, "member", MINE)
    assert list(write(web, ["name"], row(deals[1], "Mine")).json["error"]["fields"]) == ["0"]
    assert write(web, ["name"], row(deals[0]), source=deals[1]["id"]).status_code == 404
    assert write(web, ["owner"], row(deals[0], "")).status_code == 400
    drawn = web.post("/data/deals/grid/rows", json={"ids": [deal["id"] for deal in deals]})
    assert attributes(drawn.json["html"], "data-id") == [deals[0]["id"], deals[2]["id"]]
    assert totals(web)["all"] == {"#": "2 records", "amount": "-$6.90"}
    assert write(ws.web(ws.viewer), ["name"], row(deals[0], "No")).status_code == 403

    ws.set_role(
        "member", "data-models.read-schema", "data-models.record-read", "data-models.record-write"
    )
    assert write(web, ["email"], row(deals[2]), source=deals[0]["id"]).status_code == 403
    assert "a@example" not in web.get(address("/data/deals", grouped="email")).text
    assert totals(web, groups=['"a@example.org"'], grouped="email")["groups"] == {}


@pytest.mark.parametrize("number_format", ["", "comma"])
def test_what_is_copied_pastes_and_fills_as_the_same_values(ws, web, number_format):
    full = add_every_type(ws)
    set_profile(web, number_format=number_format)
    keys = [field["key"] for field in FIELDS if field["type"] not in ("text", "file")]
    copied = attributes(web.get(address(f"/data/{KEY}", fields=",".join(keys))).text, "data-text")
    assert ("-52,125" if number_format else "-52.125") in copied and "'+1 206 555 0100" in copied
    pasted = write(web, ["a_text", *keys], row(None, "Pasted", *copied[1:]), key=KEY).json
    filled = add_record(ws, KEY, a_text="Filled")
    assert write(web, keys, row(filled), key=KEY, source=full["id"]).json["change"]
    wanted = {key: full["data"][key] for key in keys}
    assert wanted.items() <= read_record(ws, filled)["data"].items()
    wanted["a_long_text"] = wanted["a_long_text"].replace("\r\n", "\n")
    data = read_record(ws, {"id": pasted["created"][0]})["data"]
    assert {key: data[key] for key in keys} == wanted


def test_every_group_on_the_page_has_its_subtotal(ws, web):
    add_every_type(ws)
    add_record(ws, KEY, a_text="Empty")
    add_formula(ws, KEY, "twice", "a_decimal * 2")
    add_formula(ws, KEY, "places", "count(a_relation)")
    menu = re.search(r'name="grouped".*?</select>', web.get(f"/data/{KEY}").text, re.DOTALL)[0]
    offered = list(filter(None, attributes(menu, "value")))
    assert {"a_select", "a_boolean", "a_user", "a_date", "twice"} <= set(offered)
    for key in offered:
        groups = attributes(web.get(address(f"/data/{KEY}", grouped=key)).text, "data-group")
        found = totals(web, KEY, groups, grouped=key)["groups"]
        assert len(groups) == 2 and set(found) == set(groups), key


def test_totals_cover_every_match_and_cost_the_page_no_query(ws, web):
    shop = make_shop(ws)
    asked = {"grouped": "order", "totals": "price:max,quantity:none,discount:none"}
    first = f'"{shop.o1["id"]}"'
    assert totals(web, "lines", [first], **asked) == {
        "all": {"#": "5 records", "total": "$2,278.29", "price": "$42.40"},
        "groups": {first: {"#": "3 records", "total": "$440.00", "price": "$34.80"}},
    }
    assert totals(web, "lines", search="tofu")["all"]["total"] == "$142.29"

    def cost(path):
        web.get(path)
        with ws.queries() as statements:
            web.get(path)
        return len(statements)

    assert cost(address("/data/lines", **asked)) == cost("/data/lines?sort=order")
    assert cost(path_of(shop.o1)) == cost(path_of(shop.o3))


def test_a_very_large_table_is_added_up_only_when_asked(web, deals, monkeypatch):
    assert "Show totals" not in web.get("/data/deals").text
    monkeypatch.setattr(listing, "MAX_TOTALLED_UNASKED", 2)
    assert "Show totals" in web.get("/data/deals").text
    assert "Show totals" not in web.get("/data/deals?totals=amount:sum").text


def test_a_view_keeps_its_layout_through_a_rename_and_an_archived_field(ws, web, deals):
    layout = "grouped=stage&frozen=2&widths=amount:90,stage:9999,gone:70&totals=amount:avg"
    web.post(f"/data/deals/views?{layout}&sort=name", data={"name": "Staged"})
    view = link_in(web.get("/data/deals"), "Staged")
    change_field(ws, "deals", "stage", key="phase")
    page = web.get(view, follow_redirects=True)
    assert row_titles(page) == ["Alpha", "Beta", "Gamma"]
    assert attributes(page.text, "data-group-label") == ["won", "won", "No Stage"]
    assert attributes(page.text, "data-width") == ["90", "1200"]
    assert attributes(page.text, "data-frozen") == ["2"]
    assert attributes(page.text, "data-op") == ["avg"]
    with ws.acting_as(ws.admin) as actor:
        archive_field(actor, "deals", "phase")
    assert not attributes(web.get(view, follow_redirects=True).text, "data-group")
    assert len(row_titles(web.get("/data/deals?frozen=²&widths=,:,name:-1&grouped=notes"))) == 3


def test_a_line_without_a_title_goes_by_the_links_that_the_viewer_sees(ws, web, deals):
    make_model(ws, "products", [{"key": "name"}])
    links = [{"key": key, "type": "relation", "target": f"{key}s"} for key in ("deal", "product")]
    numbers = [{"key": key, "type": "decimal"} for key in ("unit_price", "quantity")]
    make_model(ws, "lines", links)
    for field in numbers:
        ws.call(ws.admin, "monark_add_field", {"key": "lines", "field": field})
    add_record(ws, "products", name="Tea")
    add_record(ws, "lines", deal="Beta", product="Tea", unit_price=2, quantity=3)
    assert row_titles(web.get(path_of(deals[1]))) == ["Tea"]
    assert row_titles(web.get("/data/lines")) == ["Beta · Tea"]
    set_rule(ws, "member", MINE)
    assert row_titles(web.get("/data/lines")) == ["Tea"]
    assert totals(web, "lines")["all"] == {"#": "1 record", "quantity": "3"}
