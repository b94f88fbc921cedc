"""Statements are cached, and a search picks among plans. Neither may change a result."""

import gc
import random
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.db import statement_cache
from myapp.core.db.direct import fetch_rows
from myapp.core.search.terms import fold
from myapp.data.names import MAX_KEY_LENGTH, slugify_each
from myapp.data.query import indexing, keyset
from tests.support.deals import add_record, make_model, set_rule, titles
from tests.support.transfers import imported


def test_a_search_pages_in_order_of_change_wherever_its_matches_are(ws):
    make_model(ws)
    chance, size = random.Random(1), 600
    words = {
        "everywhere": set(range(size)),
        "spread": set(range(0, size, 20)),
        "oldest": set(range(30)),
        "newest": set(range(size - 30, size)),
        "rare": {7, 300},
    }
    latest_first = []
    for first in range(0, size, 200):
        numbers = range(first, first + 200)
        notes = [" ".join(word for word in words if number in words[word]) for number in numbers]
        create = [
            {"data": {"name": str(number), "notes": note, "stage": "won" if number % 3 else "lost"}}
            for number, note in zip(numbers, notes, strict=True)
        ]
        written = ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": create})
        latest_first[:0] = written["created"][::-1]
    for record in chance.sample(latest_first, 60):
        latest_first.remove(record)
        if chance.random() < 0.3:
            ws.call(ws.admin, "monark_delete_record", {"id": record["id"]})
        else:
            ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": {"amount": 1}})
            latest_first.insert(0, record)

    def paged(**arguments):
        cursor, found = None, []
        while True:
            page = ws.call(
                ws.member, "monark_list_records", {"key": "deals", "cursor": cursor} | arguments
            )
            found += [int(record["title"]) for record in page["items"]]
            if not (cursor := page["nextCursor"]):
                assert page["total"] == len(found)
                return found

    order, won = (
        [int(record["title"]) for record in latest_first],
        [{"field": "stage", "value": "won"}],
    )
    for word, numbers in words.items():
        limit = 100 if word == "everywhere" else 4
        expected = [number for number in order if number in numbers]
        assert paged(search=word, limit=limit) == expected
        assert paged(search=f"every {word}", filter=won, limit=limit) == [
            n for n in expected if n % 3
        ]


def test_filters_of_one_shape_share_their_sql_and_not_their_values(ws):
    make_model(ws)
    for name, stage, amount in (("A", "won", 5), ("B", "won", 50), ("C", "lost", 50)):
        add_record(ws, name=name, stage=stage, amount=amount)

    def matching(stages, least):
        tests = [
            {"field": "stage", "op": "in", "values": stages},
            {"field": "amount", "op": "gte", "value": least},
        ]
        return titles(ws, ws.member, filter=tests, sort="name")

    assert matching(["won"], 1) == ["A", "B"]
    with ws.queries() as first:
        assert matching(["won"], 10) == ["B"]
    with ws.queries() as second:
        assert matching(["lost"], 1) == ["C"]
    assert first == second
    assert matching(["won", "lost"], 10) == ["B", "C"]


def test_lists_of_emails_share_a_statement_whatever_their_length(ws):
    make_model(ws, fields=[{"key": "name"}, {"key": "email", "type": "email", "personal": False}])
    add_record(ws, name="A", email="Ada@example.com")
    add_record(ws, name="Z", email="Zoë@example.com")

    def having(*emails):
        return titles(
            ws, ws.member, filter=[{"field": "email", "op": "in", "values": emails}], sort="name"
        )

    assert having(" aDA@EXAMPLE.com") == ["A"]
    assert having("zoë@example.com", "b@example.com") == ["Z"]
    compiled = len(ws.engine._compiled_cache)
    assert having("ZOë@example.com", "ada@example.com", "b@example.com") == ["A", "Z"]
    assert len(ws.engine._compiled_cache) == compiled


@pytest.mark.one_database
def test_statements_with_many_values_do_not_pile_up(ws, monkeypatch):
    monkeypatch.setattr(statement_cache, "MAX_CACHED_SQL", 200)
    make_model(ws)
    statements = []

    def noting(statement, values):
        statements.append(weakref.ref(statement))
        return fetch_rows(statement, values)

    monkeypatch.setattr(keyset, "fetch_rows", noting)
    for count in range(15, 21):
        days = [{"field": "createdAt", "op": "in", "values": ["2001-01-01"] * count}]
        assert titles(ws, ws.member, filter=days) == []
    gc.collect()
    assert len(statements) == 6
    assert sum(statement() is not None for statement in statements) <= 2


def test_a_related_model_s_rule_about_today_moves_on_at_midnight(ws, advance_clock):
    make_model(ws)
    make_model(
        ws, "calls", [{"key": "name"}, {"key": "deal", "type": "relation", "target": "deals"}]
    )
    add_record(ws, "calls", name="Call", deal=add_record(ws, name="Deal", due="@today")["id"])
    set_rule(ws, "member", [{"field": "due", "op": "gte", "value": "@today"}])
    linked = [{"field": "deal", "op": "present"}]
    assert titles(ws, ws.member, "calls", filter=linked) == ["Call"]
    advance_clock(days=1)
    assert titles(ws, ws.member, "calls", filter=linked) == []


@given(st.lists(st.text(st.sampled_from("aZ09 _-.\n\tÉß東…\u00a0"), max_size=80), max_size=5))
def test_slugs_made_together_are_each_title_s_own(texts):
    def plainly(text):
        spaced = "".join(letter if letter.isalnum() else " " for letter in fold(text))
        return "-".join(spaced.split())[:MAX_KEY_LENGTH].rstrip("-")

    assert slugify_each(texts) == list(map(plainly, texts))


def test_rows_imported_at_one_moment_are_all_found(ws, monkeypatch):
    monkeypatch.setattr(indexing, "MIN_ROWS", 10)
    lines = (f"{'Plum' if number % 20 == 0 else 'Pear'} {number}\n" for number in range(200))
    imported(ws, "name\n" + "".join(lines))
    page = ws.call(
        ws.member, "monark_list_records", {"key": "things", "search": "plum", "limit": 3}
    )
    assert [record["title"] for record in page["items"]] == ["Plum 180", "Plum 160", "Plum 140"]
    assert page["total"] == 10
