import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import psutil
import pytest

from myapp.analysis.sql import engines, limits
from myapp.analysis.sql.outline import VOLATILE
from myapp.analysis.sql.running import stopping_when
from myapp.core.db.deadlines import ReadTimedOut
from myapp.core.db.transactions import rehearsal
from myapp.core.errors import Forbidden, Invalid, RateLimited, TooLarge
from myapp.core.registry import registry
from myapp.data.operations.rules import limit_record
from tests.support.deals import limit_model, role_id, set_rule
from tests.support.programs import wait_for
from tests.support.shop import PII, make_shop, rows

ENDLESS = "select count(*) from range(1000000000000) where hash(range) % 7 = 1"
MINE = [{"field": "owner", "op": "eq", "value": "@me"}]


def children():
    running = (one for one in psutil.Process().children() if one.status() != "zombie")
    return [one for one in running if "myapp.analysis.sql.child" in one.cmdline()]


def test_a_row_rule_holds_in_totals_and_hides_the_ids_of_linked_records(ws):
    shop = make_shop(ws)
    set_rule(ws, "member", MINE, "orders")
    total = "select sum(price * qty) from order_lines l join orders o on o.id = l.parent"
    assert [rows(ws, user, total) for user in (ws.member, ws.teammate, ws.admin)] == [
        [[0.5]],
        [[25.05]],
        [[25.55]],
    ]
    linked = "select list(distinct parent) filter (parent is not null) from order_lines"
    assert rows(ws, ws.member, linked) == [[[shop["1"]["id"]]]]


def test_the_trash_limited_records_and_limited_models_count_for_nothing(ws):
    shop = make_shop(ws)
    asked = "select name, customer is null from orders order by 1"
    assert rows(ws, ws.member, asked) == [["1", False], ["2", False], ["3", False]]
    ws.call(ws.admin, "monark_delete_record", {"id": shop["Brot"]["id"]})
    admins = role_id(ws, "admin")
    with ws.acting_as(ws.admin) as admin:
        limit_record(admin, shop["2"]["id"], [admins])
    assert rows(ws, ws.member, asked) == [["1", False], ["3", True]]
    limit_model(ws, "customers", ["viewer"])
    assert rows(ws, ws.member, asked) == [["1", True], ["3", True]]
    with pytest.raises(
        Invalid, match=r"no table “customers”. Tables: \w+, \w+, workspace_people.$"
    ):
        rows(ws, ws.member, "from customers")
    assert "customers" not in str(ws.call(ws.member, "monark_describe_tables"))


@pytest.mark.parametrize(
    "sql",
    [
        "from customers",
        "select c from customers c",
        "select to_json(customers) from customers",
        "select columns('.*') from customers",
        "select (select c.* exclude (id, name, country, title, created_at, updated_at)) from customers c",
        "unpivot customers on columns(* exclude (created_at, updated_at))",
    ],
)
@pytest.mark.one_database
def test_a_personal_column_is_in_no_whole_row_without_its_scope(ws, sql):
    make_shop(ws)
    without = ws.call(ws.member, "monark_query", {"sql": sql})
    assert ("@example.com" in str(without), "customers.email" in without["notice"]) == (False, True)
    before = len(ws.activity("personal_data"))
    if "exclude (id" not in sql:
        assert "@example.com" in str(rows(ws, ws.member, sql, opt_ins=PII))
        assert len(ws.activity("personal_data")) == before + 1
    assert "@example.com" not in str(rows(ws, ws.member, sql))


@pytest.mark.one_database
def test_naming_a_withheld_column_is_refused_with_its_scope(ws):
    make_shop(ws)
    for sql in (
        "select email from customers",
        "select 1 from customers c order by c.Email.upper()",
    ):
        with pytest.raises(Forbidden, match=r"customers.email .* data-models:pii"):
            rows(ws, ws.member, sql)
    assert rows(ws, ws.member, "select name as email from customers order by email") == [
        ["Acme"],
        ["Brot"],
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "delete from orders",
        "select 1; select 2",
        "with gone as (delete from orders returning *) select * from gone",
        "create table x as select 1",
        "set memory_limit = '8GB'",
        "pragma version",
        "attach 'other.db'",
        "install httpfs",
        "copy orders to 'orders.csv'",
        "show all tables",
        "-- nothing",
        "from read_text('secret_key')",
        "from 'monark.db'",
        "from glob('*')",
        "from query('from loaded.orders')",
        "from loaded.orders",
        "from results.r0",
        "from duckdb_settings()",
        "from pg_settings",
        "with pg_settings as (from pg_settings) from pg_settings",
        "from information_schema.tables",
        "select current_setting('home_directory')",
        "select 'home_directory'.current_setting()",
        "select " + "(" * 20_000 + "1" + ")" * 20_000,
        "select 1" + "+1" * 30_000,
    ],
    ids=lambda sql: sql[:40],
)
@pytest.mark.one_database
def test_only_one_select_of_the_caller_s_tables_runs(ws, sql):
    told = "Only one SELECT|There is no table|cannot be used|not valid SQL|too deeply|depth limit"
    with pytest.raises(Invalid, match=told):
        rows(ws, ws.admin, sql)


@pytest.mark.one_database
def test_the_engine_has_none_of_the_server_s_environment_and_ends_when_idle(ws, monkeypatch):
    engines.stop_idle_engines()
    monkeypatch.setenv("MONARK_SECRET_KEY", "secret")
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.8)
    assert children() == []
    rows(ws, ws.admin, "select 1")
    (child,) = children()
    assert [name for name in child.environ() if not name.startswith(("PYTHON", "LD_", "LC_"))] == []
    assert [file.path for file in child.open_files()] == []
    wait_for(lambda: not children())


@pytest.mark.one_database
def test_a_statement_past_a_limit_is_stopped_and_the_next_one_runs(ws, monkeypatch):
    with pytest.raises(TooLarge, match="64 kB"):
        rows(ws, ws.admin, f"select '{'x' * 64_000}'")
    with pytest.raises(TooLarge, match="1 GB"):
        rows(
            ws, ws.admin, "select length(repeat(repeat('x', 1000000), range + 1800)) from range(2)"
        )
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.5)
    with pytest.raises(ReadTimedOut, match=r"0.5 seconds"):
        rows(ws, ws.admin, ENDLESS)
    monkeypatch.undo()
    assert rows(ws, ws.admin, "select 1") == [[1]]


@pytest.mark.one_database
def test_only_two_run_at_once_and_one_that_is_no_longer_wanted_stops(ws, monkeypatch):
    engines.stop_idle_engines()
    monkeypatch.setattr(engines, "_QUEUE_SECONDS", 0.05)
    left = threading.Event()

    def check_wanted():
        if left.is_set():
            raise ConnectionAbortedError

    def ask():
        with stopping_when(check_wanted):
            rows(ws, ws.admin, ENDLESS)

    with ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(ask) for _ in range(2)]
        try:
            wait_for(lambda: len(children()) == 2)
            with pytest.raises(RateLimited, match="at most 2"):
                rows(ws, ws.admin, "select 1")
        finally:
            left.set()
        assert [type(one.exception()) for one in asking] == [ConnectionAbortedError] * 2
    assert children() == []


def test_what_a_rehearsal_wrote_is_not_remembered(ws):
    shop = make_shop(ws)
    asked = {"sql": "select max(qty) from order_lines"}
    with ws.acting_as(ws.admin) as admin:
        change, ask = registry().tool("monark_update_record"), registry().tool("monark_query")
        with rehearsal():
            change(admin, {"id": shop["1a"]["id"], "data": {"qty": 99}})
            assert ask(admin, asked).rows == [[99]]
        change(admin, {"id": shop["1a"]["id"], "data": {"qty": 7}})
        assert ask(admin, asked).rows == [[7]]


@pytest.mark.one_database
def test_an_answer_that_goes_by_chance_or_the_clock_is_never_reused(ws):
    for sql in ("select random()", "select current_timestamp", "from range(99999) using sample 5"):
        assert rows(ws, ws.admin, sql) != rows(ws, ws.admin, sql)
    volatile = (
        "select list(distinct function_name) from duckdb_functions() where stability = 'VOLATILE'"
    )
    about_the_engine = (
        "current_",
        "currval",
        "error",
        "nextval",
        "setval",
        "stats",
        "txid",
        "vector",
        "write_log",
    )
    others = set(duckdb.sql(volatile).fetchall()[0][0]) - VOLATILE
    assert [name for name in others if not name.startswith(about_the_engine)] == []
