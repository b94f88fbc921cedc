import csv
import io
import time

import pytest
from python_calamine import CalamineWorkbook

from myapp.analysis import stopping
from myapp.analysis.drawing import exports
from myapp.analysis.sql import engines
from myapp.analysis.sql_text.currencies import currencies_by_name, currency_of_column
from myapp.analysis.views import query
from tests.support.chat import words_of
from tests.support.dashboards import MINE, REVENUE, ask, charts_in, points_in, table_in
from tests.support.deals import add_record, limit_model, set_rule

ENDLESS = "select sum(hash(range)) from range(1000000000000)"


def test_an_answer_reads_as_people_write_and_keeps_to_the_viewer(ws, shop):
    page = ask(ws, ws.member, REVENUE).text
    assert table_in(page) == [["Country", "Revenue"], ["US", "$20.50"], ["DE", "$5.05"]]
    assert points_in(page, "shares") == {"Revenue": {"US": "$20.50 (80.2%)", "DE": "$5.05 (19.8%)"}}
    listed = ask(ws, ws.member, "select customer, owner, placed, year(placed) as year from orders")
    assert table_in(listed.text)[1] == ["Acme", "Member", "10 Jan 2027", "2027"]
    assert f'href="/data/customers/{shop["Acme"]["id"]}"' in listed.text

    set_rule(ws, "member", MINE, "orders")
    assert table_in(ask(ws, ws.member, REVENUE).text)[1:] == [["US", "$0.50"]]
    named = ask(ws, ws.member, f"select '{shop['3']['id']}' as guessed")
    assert table_in(named.text)[1] == ["(not available)"]
    assert ask(ws, ws.outsider, REVENUE).status_code == 403


@pytest.mark.one_database
def test_errors_teach_and_a_link_only_reads(ws, shop):
    wrong = ask(ws, ws.member, "select contry from customers")
    assert wrong.status_code == 400 and "Columns of customers: country" in wrong.text
    assert ask(ws, ws.viewer, "select email from customers").status_code == 403
    before = len(ws.activity())
    assert "Only one SELECT" in ask(ws, ws.admin, "delete from customers").text
    hostile = ask(
        ws, ws.admin, "select '</textarea><img src=x>' as \"<b>\", 1 n union select 'b', 2"
    )
    assert "<img src=x" not in hostile.text and "<b>" not in hostile.text
    assert len(ws.activity()) == before
    limit_model(ws, "customers", ["viewer"])
    assert "customers</summary>" not in ws.web(ws.member).get("/query").text


@pytest.mark.one_database
@pytest.mark.one_database
def test_a_second_grouping_by_a_whole_number_is_a_series(ws):
    rows = "(values ('a', 1, 5), ('a', 2, 6), ('b', 1, 7)) t(shop, floor, n)"
    split = ask(ws, ws.member, f"select shop, floor, sum(n) from {rows} group by all").text
    assert points_in(split, "bars") == {"1": {"a": "5", "b": "7"}, "2": {"a": "6", "b": None}}
    both = f"select shop, count(*) as many, sum(n) as total from {rows} group by all"
    assert list(points_in(ask(ws, ws.member, both).text, "bars")) == ["Many", "Total"]


def test_what_a_chart_leaves_out_is_said(ws, monkeypatch):
    many = ask(ws, ws.member, "select 'n' || range as name, range + 1 as size from range(45)").text
    assert "the first 30 of 45 groups" in many
    assert list(points_in(many, "shares")["Size"])[-1] == "38 others"
    split = "select a::text a, b::text b, 1 n from range(2) x(a), range(11) y(b)"
    assert "the 8 largest of 11 series" in ask(ws, ws.member, split).text
    signs = ask(ws, ws.member, "from (values ('a', 1), ('b', -1))", kind="shares").text
    assert "shares" not in charts_in(signs) and "none below zero" in signs
    months = "select date_trunc('month', d::date) m, 1 n from (values ('2027-03-09'), ('2027-01-05')) t(d)"
    assert points_in(ask(ws, ws.member, months).text, "lines") == {
        "N": {"Jan 2027": "1", "Feb 2027": None, "Mar 2027": "1"}
    }

    monkeypatch.setattr(query, "PAGE_ROWS", 2)
    first = ask(ws, ws.member, "from range(3)").text
    assert "This shows 2 of 3 rows" in first
    cursor = first.partition('name="cursor" value="')[2].partition('"')[0]
    assert table_in(ask(ws, ws.member, "from range(3)", cursor=cursor).text)[1:] == [["2"]]


@pytest.mark.one_database
def test_a_change_is_between_like_figures(ws, shop):
    months = (
        "select date_trunc('month', current_date) - to_months(range::int + {}) m, 1 n from range(2)"
    )
    running, ended = (ask(ws, ws.member, months.format(back)).text for back in (0, 1))
    assert charts_in(running)["lines"]["unfinished"] and "so far" in running
    assert not charts_in(ended)["lines"]["unfinished"] and "so far" not in ended
    counted = "select {}, count(*) from orders where placed between $from and $to group by 1"
    february = {"from": "2027-02-01", "to": "2027-02-28", "kind": "number"}
    assert "-50%" in ask(ws, ws.member, counted.format("'All'"), **february).text
    assert "-50%" not in ask(ws, ws.member, counted.format("customer"), **february).text


@pytest.mark.one_database
@pytest.mark.parametrize(
    "sql",
    [
        "select null",
        "select null::date d, null::int n",
        "select 'infinity'::date d, 1 n union all select '0001-01-01', 2 union all select '9999-12-31', 3",
        "select 'infinity'::timestamptz, 1e308, -1e-300, [1, null], {'a': [1]}, interval 1 day",
        "select 'a', 170141183460469231731687303715884105727::hugeint union all select 'b', 0",
        "select 1e300 * price as price from order_lines",
        "select 1 where false",
    ],
)
def test_odd_values_are_drawn_and_exported(ws, shop, sql):
    assert ask(ws, ws.member, sql).status_code == 200
    for kind in ("csv", "xlsx"):
        assert ws.web(ws.member).post(f"/query/export.{kind}", data={"sql": sql}).status_code == 200


@pytest.mark.parametrize(
    ("selected", "currency"),
    [
        ("sum(l.price * qty) as x", "USD"),
        ("round(sum(price) / count(*), 2) as x", "USD"),
        ("sum(price) filter (where qty > 1) as x", "USD"),
        ("sum(case when qty > 1 then price else 0 end) as x", "USD"),
        ("price as p, p * 2 as x", "USD"),
        ("sum(case when price > 1 then 1.0 else 0 end) as x", None),
        ("100 * sum(price) / sum(sum(price)) over () as x", None),
        ("count(price) as x", None),
        ("price + cost as x", None),
        ("price * 0.9 as in_eur, in_eur as x", None),
        ("qty as price, price as x", None),
        ("round(sum(price), 2) x", "USD"),
        ("l.price p, case when qty > 1 then p * 2 end x", "USD"),
        ("count(*) price, price x", None),
        ("case when qty > 1 then price end, case when qty > 1 then 1 end x", None),
    ],
)
def test_money_is_known_through_a_statement(selected, currency):
    known = currencies_by_name(
        f"select {selected} from l", {"price": "USD", "cost": "EUR", "qty": None}
    )
    assert currency_of_column("x", known) == currency


def test_an_export_is_whole_and_text_stays_text(ws, shop, monkeypatch):
    monkeypatch.setattr(exports, "PAGE_ROWS", 2)
    add_record(ws, "orders", name="=1+1", customer="Brot", placed="2027-03-01")
    sent = {"sql": "select name, customer, placed, 1.50 as n, id from orders order by placed"}
    text = ws.web(ws.member).post("/query/export.csv", data=sent).text
    rows = list(csv.reader(io.StringIO(text)))
    assert (len(rows), rows[-1][:4]) == (5, ["'=1+1", "Brot", "2027-03-01", "1.5"])
    assert rows[1][4] == shop["1"]["id"]
    book = ws.web(ws.member).post("/query/export.xlsx", data=sent).data
    last = CalamineWorkbook.from_filelike(io.BytesIO(book)).get_sheet_by_index(0).to_python()[-1]
    assert (last[0], last[2].year, last[3]) == ("=1+1", 2027, 1.5)
    assert ws.web(ws.outsider).post("/query/export.csv", data=sent).status_code == 403
    monkeypatch.setattr(exports, "MAX_ROWS", 3)
    assert ws.web(ws.member).post("/query/export.csv", data=sent).status_code == 413


@pytest.mark.one_database
def test_a_slow_page_arrives_whole_and_stops_when_its_browser_leaves(ws, monkeypatch):
    monkeypatch.setattr(stopping, "PATIENCE_SECONDS", 0)
    assert "1 row" in words_of(ask(ws, ws.member, "select 41 + 1").text)
    stopped, stop = [], engines.Engine.stop
    monkeypatch.setattr(engines.Engine, "stop", lambda engine: stopped.append(stop(engine)))
    page = ask(ws, ws.member, ENDLESS)
    assert next(page.response) == b" " and not stopped
    page.close()
    deadline = time.monotonic() + 15
    while not stopped and time.monotonic() < deadline:
        time.sleep(0.05)
    assert stopped
