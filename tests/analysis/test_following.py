"""Tiles and SQL steps after an edit of a field."""

import random
from dataclasses import replace

import pytest

from myapp.analysis.sql_text.following import follow
from myapp.analysis.sql_text.tokens import quoted_name, quoted_text, tokens_of
from myapp.data import catalog
from myapp.data.dependents.edit import FieldEdit
from tests.support.dashboards import (
    add_tile,
    build,
    summary_address,
    table_in,
    tile,
    tile_addresses,
)
from tests.support.deals import add_record, limit_model, make_model
from tests.support.fields import FieldPages, accepted, left_behind, listed_dependents
from tests.support.graphs import MANUAL, node, save, start
from tests.support.html_forms import OpenForm, post_forms
from tests.support.record_pages import link_in
from tests.support.shop import rows

WON = "select sum(d.amount) as total from deals d where stage in ('won', 'lost') -- stage"


@pytest.fixture
def board(ws):
    make_model(ws)
    add_record(ws, name="A", stage="won", amount=10)
    add_record(ws, name="B", stage="lead", amount=5)
    board = build(ws, ("In SQL", "table", WON))
    settings = {
        "metric": "sum:amount",
        "groupBy": "stage",
        "filter": [{"field": "stage", "value": "won"}],
    }
    add_tile(ws, board, summary_address("deals", "/summary/tile", **settings), "Built")
    return board


def test_tiles_and_steps_follow_keys_and_choices(ws, board):
    step = node(
        "ask",
        "monark_query",
        sql="select count(*) n from deals where stage = 'won' and name = {{ trigger.x }}",
    )
    automation = save(ws, MANUAL, step)
    assert len([one for one in FieldPages(ws, "stage").used_by() if "Sales: " in one]) == 2
    assert FieldPages(ws, "stage").rename_choice("won", "it's won").status_code == 302
    assert FieldPages(ws, "stage").save(key="order").status_code == 302
    assert FieldPages(ws, "amount").save(key="worth", label="Worth").status_code == 302
    assert table_in(tile(ws, ws.member, board, "In SQL"))[1] == ["$10.00"]
    assert table_in(tile(ws, ws.member, board, "Built"))[:2] == [
        ["Stage", "Sum of Worth"],
        ["it's won", "$10.00"],
    ]
    assert start(ws, automation, {"x": "A"})["steps"][1]["output"]["first"] == {"n": 1}
    FieldPages(ws, "worth").convert(type="integer")
    assert table_in(tile(ws, ws.member, board, "Built"))[1] == ["it's won", "10"]


def test_what_cannot_follow_is_named_first_and_the_tile_says_so(ws, board):
    loose = build(
        ws, ("Loose", "number", "select count(*) from deals where stage ilike 'WO%'"), name="B"
    )
    asked = FieldPages(ws, "stage").rename_choice("won", "closed")
    assert any("B: Loose" in one and "check it" in one for one in left_behind(asked))
    FieldPages(ws, "stage").rename_choice("won", "closed", accepted=accepted(asked))
    assert "choice that was renamed" in tile(ws, ws.member, loose, "Loose")

    preview = FieldPages(ws, "amount").preview(type="text")
    assert any("Built" in one and "no longer fit" in one for one in listed_dependents(preview))
    FieldPages(ws, "amount").convert(type="text")
    assert "which is archived" in tile(ws, ws.member, board, "Built")
    assert "type has changed" in tile(ws, ws.member, board, "In SQL")


def test_a_tile_follows_each_step_of_its_paths_and_groups(ws, shop):
    board = build(ws)
    either = [{"field": "parent.customer.country", "value": "DE"}, {"field": "qty", "value": 999}]
    settings = {"groupBy": "parent.customer.name", "metric": "sum:qty", "filter": [{"any": either}]}
    add_tile(ws, board, summary_address("order-lines", "/summary/tile", **settings), "Built")
    back = [{"field": "order_lines.qty", "value": 5}]
    add_tile(
        ws, board, summary_address("orders", "/summary/tile", groupBy="name", filter=back), "Back"
    )
    for model, key in (("customers", "country"), ("orders", "customer"), ("order-lines", "qty")):
        assert any("Sales: Built" in one for one in FieldPages(ws, key, model).used_by())
        assert FieldPages(ws, key, model).save(key=f"{key}_2").status_code == 302
    FieldPages(ws, "country_2", "customers").convert(type="select")
    assert table_in(tile(ws, ws.member, board, "Built"))[1] == ["Brot", "5"]
    assert table_in(tile(ws, ws.member, board, "Back"))[1] == ["3", "1"]
    limit_model(ws, "order-lines", ["viewer"])
    assert ws.web(ws.member).get(board).status_code == 404


def test_a_built_tile_is_changed_in_the_builder(ws, board):
    web = ws.web(ws.admin)
    edit = web.get(tile_addresses(ws, ws.admin, board)["Built"] + "/edit")
    address = link_in(edit, "Change what it shows").replace("groupBy=stage", "groupBy=name")
    action = next(one for one, _ in post_forms(web.get(address).text, address) if "/tiles/" in one)
    first, second = (OpenForm(web, address, action) for _ in range(2))
    assert first.send({}).location == board
    assert table_in(tile(ws, ws.member, board, "Built"))[1] == ["A", "$10.00"]
    assert "changed meanwhile" in web.get(second.send({}).location).text


@pytest.mark.one_database
def test_a_renamed_statement_gives_the_same_rows_or_is_reported(ws, shop):
    make_model(ws, "visits", [{"key": "name"}, {"key": "date", "type": "date"}])
    add_record(ws, "visits", name="1", date="2027-01-10")
    follows = {
        "select date, date '2027-01-01', created_at::date = cast(now() as date) from visits": "date",
        "with v as (select max(date) as date from visits) select v.date, 'date' from v": "date",
        'select v."Name", o.name from visits as v join orders o on o.name = v.name': "name",
    }
    reported = {
        "select 1 from visits join orders using (name)": "name",
        "select date, 1 as fresh from visits": "date",
    }
    with ws.acting_as(ws.admin) as actor:
        model = catalog.model_by_key("visits")
        after = {}
        for sql, key in (follows | reported).items():
            old = model.field(key, "")
            after[sql] = follow(sql, FieldEdit(actor, model, old, replace(old, key="fresh")))
    assert all(after[sql].problem and after[sql].sql == sql for sql in reported)
    for sql, key in follows.items():
        before = rows(ws, ws.admin, sql)
        FieldPages(ws, key, "visits").save(key="fresh")
        assert (rows(ws, ws.admin, after[sql].sql), after[sql].problem) == (before, None)
        FieldPages(ws, "fresh", "visits").save(key=key)


@pytest.mark.one_database
def test_texts_and_names_are_read_as_the_engine_reads_them(ws):
    chance, bits = (
        random.Random(5),
        ["'", '"', "--", "/*", "*/", "$$", "\\", "\n", "a", "é", "$from", ";"],
    )
    for _ in range(40):
        text, name = ("x" + "".join(chance.choices(bits, k=5)) for _ in range(2))
        noise = chance.choice(["/* ' /* \" */ ' */", "-- ' \"\n", ""])
        sql = f"select {noise} {quoted_text(text)} as {quoted_name(name)}, $q$'$q$, e'\\'' {noise}"
        tokens = tokens_of(sql)
        assert (tokens[1].text, tokens[3].name, len(tokens)) == (text, name, 8)
        assert rows(ws, ws.member, sql) == [[text, "'", "'"]]
