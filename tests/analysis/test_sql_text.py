"""Seeded fuzzing of what reads a statement's words, with DuckDB itself as the oracle."""

import random
from contextlib import suppress
from dataclasses import replace

import duckdb
import pytest

from myapp.analysis.sql_text.currencies import currencies_by_name, currency_of_column
from myapp.analysis.sql_text.following import follow
from myapp.analysis.sql_text.tokens import replaced, selected_names, tokens_of
from myapp.automations.nodes.query import HOLE, Template
from myapp.core.errors import Invalid
from myapp.data import catalog
from myapp.data.dependents.edit import FieldEdit

pytestmark = pytest.mark.one_database

MARKS = ["'", "'", "''", '"', "--", "/*", "*/", "$$", "$q$", "$", "\\", "\n", "\r", " ", "\xa0"]
LETTERS = ["e", "x", "a", "1", "é", "€", ",", ".", "+"]
WORDS = [*"(),.=/;", "::", "select", "from", "as", "in", "when", "over", "orders", "name", "sum"]
TABLES = {
    "customers": "('c1', 'Acme', 'US'), ('c2', 'Brot', 'DE')",
    "orders": "('o1', 'One', 'c1', date '2027-01-10'), ('o2', 'Acme', 'c2', date '2027-02-01')",
}
COLUMNS = {"customers": ["id", "name", "country"], "orders": ["id", "name", "customer", "placed"]}


@pytest.fixture
def engine():
    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as connection:
        yield connection


def answer(engine, sql):
    try:
        return sorted(engine.execute(sql).fetchall(), key=repr)
    except duckdb.Error:
        return None


def test_any_text_is_read_without_loss_or_a_crash(ws, shop):
    chance = random.Random(1)
    with ws.acting_as(ws.admin) as actor:
        model = catalog.model_by_key("orders")
        old = model.field("name", "")
        edit = FieldEdit(actor, model, old, replace(old, key="fresh"))
        for _ in range(2000):
            bits = chance.choices([*MARKS, *LETTERS, *WORDS * 3, HOLE], k=chance.randint(0, 14))
            sql = chance.choice(["", " "]).join(bits)
            tokens = tokens_of(sql)
            assert replaced(sql, {token: token.source for token in tokens}) == sql
            selected_names(sql)
            currency_of_column(sql, currencies_by_name(sql, {"name": "USD"}))
            if followed := follow(sql, edit):
                assert followed.sql.count(HOLE) == sql.count(HOLE)
            with suppress(Invalid):
                assert HOLE not in Template(sql, [None] * sql.count(HOLE)).bound(0)[0]


def test_a_name_is_seen_just_where_the_engine_sees_one(engine):
    """A wrong idea of where a text or a comment ends would rename, or bind, the wrong thing."""
    chance, seen = random.Random(2), set()
    for _ in range(30_000):
        before, after = ("".join(chance.choices([*MARKS, *LETTERS], k=n)) for n in (4, 2))
        sql = f"select 1 {chance.choice([',', 'as', '+'])} {before}, marker as m {after}"
        try:
            engine.extract_statements(sql)
        except duckdb.Error:
            continue
        (tree,) = engine.execute("select json_serialize_sql(?)", [sql]).fetchone()
        seen.add(is_name := '"column_names":["marker"]' in tree)
        assert any(token.name == "marker" for token in tokens_of(sql)) == is_name, sql
    assert seen == {True, False}


def statement(chance):
    def value():
        name = chance.choice(["name", "name", "country", "placed", "customer"])
        name = chance.choice([name, name, f'"{name}"', name.upper()])
        name = chance.choice(["", "", "o.", "c.", "orders."]) + name
        return chance.choice(
            ["{}", "{}", "({})::text", "'name' || {}", "{{'name': {}}}.name"]
        ).format(name)

    alias = chance.choice(["", "", " as name", " as fresh", " country", " /* name */"])
    source = chance.choice(
        [
            "orders",
            "orders o",
            "orders o join customers c on c.id = o.customer",
            "orders o join customers c using (name)",
            "customers c, (select name, placed from orders) o",
            "customers c, (from orders) o",
            "customers c, (select * exclude (name) from orders) o",
            "customers o where exists (from orders where name = o.name)",
        ]
    )
    return f"select {value()}{alias}, {value()} from {source}{chance.choice(['', ' order by name limit 1'])}"


@pytest.mark.parametrize(("table", "key"), [("orders", "name"), ("customers", "country")])
def test_after_a_rename_a_statement_gives_the_same_rows_or_is_reported(
    ws, shop, engine, table, key
):
    def name_it(name):
        for one, values in TABLES.items():
            names = [name if (one, column) == (table, key) else column for column in COLUMNS[one]]
            engine.execute(
                f"create or replace table {one} as from (values {values}) t({', '.join(names)})"
            )

    chance = random.Random(3)
    name_it(key)
    tried = {sql: answer(engine, sql) for sql in (statement(chance) for _ in range(1500))}
    name_it("fresh")
    changed = 0
    with ws.acting_as(ws.admin) as actor:
        model = catalog.model_by_key(table)
        old = model.field(key, "")
        edit = FieldEdit(actor, model, old, replace(old, key="fresh"))
        for sql, before in tried.items():
            followed = follow(sql, edit)
            if before is not None and not (followed and followed.problem):
                after = followed.sql if followed else sql
                assert answer(engine, after) == before, (sql, after)
                changed += after != sql
    assert changed > 10
