from decimal import Decimal

import pytest

from myapp.accounts.models import User
from myapp.analysis.operations import querying
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid
from myapp.core.util import codec
from tests.support.deals import add_record, make_model
from tests.support.every_type import VALUES, add_every_type
from tests.support.mcp import Mcp
from tests.support.shop import PII, make_shop, rows

REVENUE = """
select c.country, sum(l.price * l.qty) as revenue from order_lines l
join orders o on o.id = l.parent join customers c on c.id = o.customer group by 1 order by 2 desc;
"""


def test_a_question_over_three_tables_is_one_call_at_every_door(ws):
    make_shop(ws)
    api = ws.with_token(ws.member)
    answer = api.post("/api/v1/query", json={"sql": REVENUE}).json
    assert answer["columns"] == [
        {"name": "country", "type": "text"},
        {"name": "revenue", "type": "decimal"},
    ]
    assert (answer["rows"], answer["total"]) == ([["US", 20.5], ["DE", 5.05]], 2)
    assert {table["model"] for table in answer["tables"]} == {"order-lines", "orders", "customers"}
    assert Mcp(api).call("monark_query", {"sql": REVENUE}) == answer
    command = ws.command("call", ws.member.email, "monark_query", codec.dumps({"sql": REVENUE}))
    assert codec.loads(command.stdout)["rows"] == answer["rows"]
    assert (
        ws.with_token(ws.outsider).post("/api/v1/query", json={"sql": REVENUE}).status_code == 403
    )


def test_a_correlated_aggregate_of_decimals(ws):
    make_shop(ws)
    cheapest = """
    select l.name from orders o, order_lines l where o.id = l.parent and o.placed < '2027-02-01'
    and l.price = (select min(price) from order_lines where parent = o.id) order by 1
    """
    assert rows(ws, ws.member, cheapest) == [["1a"], ["2a"]]


def test_every_type_comes_back_as_it_was_stored(ws):
    record = add_every_type(ws)
    empty = add_record(ws, "samples", a_text="Empty")
    answer = ws.call(ws.admin, "monark_query", {"sql": "from samples order by id"}, opt_ins=PII)
    full, blank = (
        dict(zip([one["name"] for one in answer["columns"]], row, strict=True))
        for row in answer["rows"]
    )
    assert {key: full[key] for key in record["data"]} == record["data"]
    assert (full["id"], full["title"], full["created_at"], full["created_by"]) == (
        record["id"],
        VALUES["a_text"],
        record["createdAt"],
        ws.admin.id,
    )
    filled = {
        key: value for key, value in blank.items() if key in empty["data"] and value is not None
    }
    assert filled == {"a_text": "Empty", "a_boolean": False, "a_multi_select": [], "a_relation": []}


def test_decimals_stay_exact_in_products_and_medians(ws):
    make_model(ws, "sums", [{"key": "name"}, {"key": "x", "type": "decimal"}])
    for value in ("123456789.000001", "123456789.000002"):
        add_record(ws, "sums", x=value)
    assert rows(ws, ws.admin, "select max(x * x), median(x) from sums") == [
        [Decimal("15241578750191014.827156000004"), 123456789.0000015]
    ]


def test_times_and_today_are_the_caller_s(ws):
    make_model(ws, "calls", [{"key": "name"}, {"key": "starts", "type": "datetime"}])
    add_record(ws, "calls", starts="2027-03-14T02:30:00Z")
    with ws.context(), transaction():
        db.session.get_one(User, ws.member.id).timezone = "America/Los_Angeles"
    asked = "select starts, starts::date, starts::varchar, interval 3 month, 1 / 0 from calls"
    assert rows(ws, ws.member, asked) == [
        ["2027-03-13T18:30:00-08:00", "2027-03-13", "2027-03-13 18:30:00-08", "3 months", None]
    ]
    assert rows(ws, ws.admin, asked)[0][:2] == ["2027-03-14T02:30:00Z", "2027-03-14"]


@pytest.mark.one_database
def test_a_division_by_zero_is_left_out_of_sums_and_rankings(ws):
    shares = "from (values (6, 0), (6, 2), (0, 0), (6, 3)) t(a, b)"
    assert rows(ws, ws.member, f"select sum(a / b), max(a / b), sum(a % b) {shares}") == [[5, 3, 0]]


def test_people_parameters_and_a_field_called_id(ws):
    make_shop(ws)
    owners = "select p.name, count(*) from orders o join workspace_people p on p.id = o.owner"
    assert rows(ws, ws.viewer, f"{owners} where placed > $1 group by 1", "2027-01-15") == [
        ["Teammate", 2]
    ]
    assert rows(ws, ws.viewer, "select count(*) from customers where name = $1", "' or 1=1 --") == [
        [0]
    ]
    make_model(ws, "parts", [{"key": "id"}, {"key": "title", "type": "integer"}])
    part = add_record(ws, "parts", id="P-1", title=7)
    assert rows(ws, ws.viewer, "select id, _id, title from parts") == [["P-1", part["id"], 7]]


@pytest.mark.parametrize(
    ("sql", "told"),
    [
        ("select * from ordrs", "There is no table “ordrs”. Tables: orders, "),
        ("select prise from order_lines", "Columns of order_lines: price, "),
        ("select o.custmer from orders o", "Columns of orders: customer, "),
        ("selec 1", "This is not valid SQL"),
        ("select name::int from customers", "Could not convert"),
        ("select $1", "parameter"),
        ("pivot order_lines on name using sum(qty)", "A PIVOT must list its values"),
    ],
)
@pytest.mark.one_database
def test_errors_say_how_to_put_it_right(ws, sql, told):
    make_shop(ws)
    with pytest.raises(Invalid) as refusal:
        rows(ws, ws.member, sql)
    assert told in refusal.value.message
    assert "CREATE TABLE" not in refusal.value.message


def test_pages_give_each_row_once_or_say_that_the_rows_changed(ws, monkeypatch):
    shop = make_shop(ws)
    monkeypatch.setattr(querying, "MAX_PAGE_ROWS", 3)
    asked = {"sql": "select name, qty from order_lines order by name"}
    first = ws.call(ws.member, "monark_query", asked)
    asked["cursor"] = first["nextCursor"]
    assert (first["total"], "rows 1 to 3 of 4" in first["notice"]) == (4, True)
    ws.call(ws.admin, "monark_update_record", {"id": shop["3a"]["id"], "data": {"qty": 6}})
    last = ws.call(ws.member, "monark_query", asked)
    assert (last["rows"], last["nextCursor"]) == ([["3a", 6]], None)
    ws.call(ws.admin, "monark_delete_record", {"id": shop["1a"]["id"]})
    with pytest.raises(Conflict, match="have changed since"):
        ws.call(ws.member, "monark_query", asked)


@pytest.mark.one_database
def test_a_model_gets_pages_that_fit_its_budget(ws):
    agent, asked, found = (
        Mcp(ws.with_token(ws.member)),
        {"sql": "select range, repeat('\"', 40) from range(1000)"},
        [],
    )
    while asked.get("cursor", True):
        assert (
            len(agent.post("tools/call", {"name": "monark_query", "arguments": asked}).data)
            < 60_000
        )
        page = agent.call("monark_query", asked)
        found += page["rows"]
        asked["cursor"] = page["nextCursor"]
    assert found == [[number, '"' * 40] for number in range(1000)]


def test_the_tables_are_described_in_a_line_each(ws):
    make_shop(ws)
    described = ws.with_token(ws.member).get("/api/v1/tables").json
    assert described["tables"].splitlines()[:3] == [
        "customers(id, name VARCHAR, country VARCHAR)",
        "order_lines(id, name VARCHAR, parent -> orders.id, price DECIMAL USD, qty BIGINT)",
        "orders(id, name VARCHAR, customer -> customers.id, owner -> workspace_people.id, placed DATE)",
    ]
    assert "customers.email" in described["notice"]
    found = ws.call(ws.member, "monark_describe_tables", {"search": "Order Lines"})["tables"]
    assert ("order_lines(" in found, "customers(" in found) == (True, False)
    assert (
        "orders"
        not in ws.call(ws.member, "monark_describe_tables", scopes=["data-models.read-schema"])[
            "tables"
        ]
    )
