"""Copies are never stale, and loading only what a statement names never changes its answer."""

from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.analysis.sql import loading, running
from myapp.analysis.sql.engines import stop_idle_engines
from myapp.core.errors import DomainError, Invalid, NotFound
from tests.support.deals import add_record, set_rule
from tests.support.shop import make_shop, rows

EVERYTHING = {"orders": ["name", "customer"], "order-lines": ["name", "parent", "qty"]}
STEPS = st.tuples(
    st.sampled_from(["add", "edit", "hand over", "relink", "trash", "restore", "erase", "look"]),
    st.sampled_from(["1", "2", "3", "1a", "2a", "3a", "Acme"]),
    st.integers(1, 3),
)


def test_after_any_writes_an_answer_equals_the_lists(ws):
    shop, erased = make_shop(ws), count()
    set_rule(ws, "member", [{"field": "owner", "op": "eq", "value": "@me"}], "orders")

    def take(step, name, number):
        record = shop[name]["id"]
        changes = {
            "edit": {"name": f"{name} {number}"},
            "hand over": {"owner": [ws.member, ws.teammate][number % 2].id},
            "relink": {"parent": shop[str(number)]["id"]},
        }
        if step in changes:
            ws.call(ws.admin, "monark_update_record", {"id": record, "data": changes[step]})
        elif step == "add":
            shop["3a"] = add_record(ws, "order-lines", parent=shop[str(number)]["id"], qty=number)
        elif step == "erase":
            ws.call(ws.admin, "monark_delete_record", {"id": shop["3"]["id"], "hard": True})
            shop["3"] = add_record(ws, "orders", name=f"New {next(erased)}", owner=ws.member.id)
        elif step != "look":
            tool = "monark_delete_record" if step == "trash" else "monark_restore_record"
            ws.call(ws.admin, tool, {"id": record})

    @settings(max_examples=40)
    @given(st.lists(STEPS, min_size=1, max_size=3))
    def check(steps):
        for step in steps:
            with suppress(Invalid, NotFound):
                take(*step)
        for key, fields in EVERYTHING.items():
            listed = ws.call(ws.member, "monark_list_records", {"key": key, "limit": 100})["items"]
            expected = sorted([one["id"], *map(one["data"].get, fields)] for one in listed)
            asked = f"select id, {', '.join(fields)} from {key.replace('-', '_')} order by id"
            assert rows(ws, ws.member, asked) == expected

    check()


def test_a_repeat_reads_no_records_and_a_write_only_those_that_changed(ws, monkeypatch):
    shop, read, chunks = make_shop(ws), [], loading._chunks
    monkeypatch.setattr(loading, "_FIRST_ROWS", 1)
    monkeypatch.setattr(loading, "_chunks", lambda *given: read.append(given[2]) or chunks(*given))
    asked = "select count(parent), sum(qty) from order_lines"
    assert rows(ws, ws.member, asked) == [[4, 11]]
    with ws.queries() as statements:
        assert rows(ws, ws.member, asked) == [[4, 11]]
    assert (len(statements), read) == (4, [None])
    ws.call(ws.admin, "monark_delete_record", {"id": shop["1"]["id"]})
    assert rows(ws, ws.member, asked) == [[2, 11]]
    assert [len(changed) for changed in read[1:]] == [2]


SOURCES = st.sampled_from(
    [
        "orders o",
        "orders o(a, b)",
        "orders o natural join customers",
        "orders o join customers c using (name)",
        "orders o join customers c on c.id = o.customer",
        "(orders join order_lines on parent = orders.id) o",
        "orders o, lateral (select o.*) z",
        "(from orders) o",
        "(select name, placed from orders union by name select * from customers) o",
        "(pivot orders on name in ('1') using count(*)) o",
        "mine o",
        "Orders AS O",
    ]
)
VALUES = st.sampled_from(
    [
        *("*", "o.*", "o", "#2", "b", "o.name", 'O."Placed"', "placed", "count(*)", "o['placed']"),
        *("columns('^pl')", "* exclude (name)", "o.name.upper()", "o.to_json()", "* like 'pl%'"),
        *(
            "max(o.name) over (order by placed)",
            "(select max(qty) from order_lines where parent = o.id)",
        ),
        *(
            "exists (select * from order_lines l where l.qty > 4)",
            "(select o)",
            "[x for x in [placed]]",
        ),
        *("list(o.name order by placed) filter (owner is not null)", "main.o.placed", "title"),
        "exists (select distinct * from order_lines offset 3)",
    ]
)


@pytest.mark.one_database
def test_a_statement_answers_as_it_would_with_every_column_loaded(ws, monkeypatch):
    make_shop(ws)
    needs_of = running.needs_of

    def with_every_column(outline, tables):
        outline.whole_tables = [name for name, _ in outline.tables]
        return needs_of(outline, tables)

    def outcome(sql):
        try:
            return rows(ws, ws.member, sql)
        except Invalid:
            return "refused"

    @settings(max_examples=200)
    @given(st.lists(VALUES, min_size=1, max_size=2), SOURCES)
    def check(values, source):
        sql = f"with mine as (from orders) select {', '.join(values)} from {source} order by all"
        if "mine" not in source:
            sql = sql[sql.index("select") :]
        named = outcome(sql)
        with monkeypatch.context() as patched:
            patched.setattr(running, "needs_of", with_every_column)
            assert outcome(f"{sql} -- anew") == named
        answered.append(named != "refused")

    answered = []
    check()
    assert sum(answered) > len(answered) / 3


WORDS = st.sampled_from(
    [
        "select",
        "from",
        "where",
        "with",
        "recursive",
        "as",
        "(",
        ")",
        ",",
        ";",
        "*",
        ".",
        "union",
        "all",
        "orders",
        "customers",
        "email",
        "o",
        "1",
        "'x'",
        "$1",
        "join",
        "on",
        "values",
        "pivot",
        "using",
        "exists",
        "over",
        "filter",
        "lateral",
        "table",
        "describe",
        "unnest",
        "range",
        "[",
        "]",
        "{",
        "}",
        ":",
        "lambda",
        "at",
        "tablesample",
        "--",
        "/*",
        "*/",
        '"a"',
        "é",
    ]
)


@pytest.mark.one_database
def test_any_text_gets_an_answer_or_a_refusal_and_never_a_withheld_value(ws):
    make_shop(ws)

    @settings(max_examples=300)
    @given(st.sampled_from(["select", "from", "with o as", ""]), st.lists(WORDS, max_size=8))
    def check(start, words):
        try:
            told = str(rows(ws, ws.member, " ".join([start, *words])))
        except DomainError as error:
            told = error.message
            assert error.status in (400, 403)
        assert "@example.com" not in told

    check()
    stop_idle_engines()
