import pytest
from sqlalchemy import text

from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.data.query import indexing
from tests.support.deals import add_record, make_model, titles


@pytest.fixture(autouse=True)
def _deals(ws):
    make_model(ws)


def add_many(ws, records):
    for start in range(0, len(records), 200):
        ws.call(
            ws.admin,
            "monark_write_records",
            {"key": "deals", "create": records[start : start + 200]},
        )


def test_search_ignores_case_and_accents_and_finds_the_start_of_a_word(ws):
    names = [
        "Café Zürich",
        "Seattle-Tacoma Intl",
        "東京都の天気",
        "北京大学",
        "100% Straße",
        "Ελλάδα",
    ]
    for name in names:
        add_record(ws, name=name)
    add_record(ws, name="Other", notes="The ZURICH office")
    expected = {
        "cafe": ["Café Zürich"],
        "ZÜR": ["Other", "Café Zürich"],
        "taco seat": ["Seattle-Tacoma Intl"],
        "acoma": [],
        "京": ["北京大学", "東京都の天気"],
        "京都": ["東京都の天気"],
        "天気": ["東京都の天気"],
        "北京大学": ["北京大学"],
        "strasse": ["100% Straße"],
        "ελλαδ": ["Ελλάδα"],
        "%": [],
        '" OR cafe*': [],
        "cafe' --": ["Café Zürich"],
    }
    assert {query: titles(ws, ws.member, search=query) for query in expected} == expected


def test_search_covers_the_slug_and_follows_changes(ws):
    plain = add_record(ws, name="Old name")
    chosen = ws.call(
        ws.member,
        "monark_create_record",
        {"key": "deals", "data": {"name": "B"}, "slug": "Q3 Plan"},
    )
    assert chosen["slug"] == "q3-plan"
    assert titles(ws, ws.member, search="q3-plan") == ["B"]
    assert titles(ws, ws.member, search=plain["slug"]) == ["Old name"]
    ws.call(ws.member, "monark_update_record", {"id": plain["id"], "data": {"name": "New name"}})
    assert (titles(ws, ws.member, search="old"), titles(ws, ws.member, search="new")) == (
        [],
        ["New name"],
    )
    ws.call(ws.member, "monark_delete_record", {"id": plain["id"], "hard": True})
    assert titles(ws, ws.member, search="new") == []


def test_a_common_word_finds_the_same_rows_as_a_rare_one(ws):
    add_many(
        ws,
        [{"name": f"Deal {number}" if number % 10 else f"Ideal {number}"} for number in range(100)],
    )
    assert len(titles(ws, ws.member, search="dea")) == 90
    assert titles(ws, ws.member, search="deal 77") == ["Deal 77"]
    assert titles(ws, ws.member, search="deal 70") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"filter": [{"field": "amuont", "value": 1}]}, "Valid: name, notes, amount"),
        ({"filter": [{"field": "amount", "op": "like", "value": 1}]}, "eq, ne"),
        ({"filter": [{"field": "amount", "op": "contains", "value": 1}]}, "Valid: eq, ne"),
        ({"filter": [{"field": "amount", "value": "lots"}]}, "not a number"),
        ({"filter": [{"field": "stage", "value": "gone"}]}, "Valid: lead, won, lost"),
        ({"filter": [{"field": "stage"}]}, "needs one value"),
        ({"filter": [{"field": "stage", "operator": "eq"}]}, "Valid arguments: field, op, value"),
        ({"filter": {"stage": "won"}}, "filter.0.field"),
        ({"sort": "size"}, "no field “size”"),
        ({"fields": ["size"]}, "no field “size”"),
        ({"limit": 101}, "100"),
        ({"cursor": "nonsense"}, "cursor"),
    ],
)
def test_a_mistaken_query_is_an_error_and_never_all_rows(ws, arguments, cause):
    with pytest.raises(Invalid, match=cause):
        ws.call(ws.member, "monark_list_records", {"key": "deals", **arguments})


def test_arguments_are_taken_as_models_send_them(ws):
    add_many(ws, [{"name": "A", "stage": "won"}, {"name": "B", "stage": "won"}, {"name": "C"}])
    loose = {
        "filter": '{"field": "Stage", "op": "EQ", "value": "WON"}',
        "limit": "10",
        "cursor": "",
        "match": None,
    }
    assert titles(ws, ws.member, **loose, sort="name desc", fields="id,title") == ["B", "A"]


def test_a_cursor_belongs_to_its_sort(ws):
    add_many(ws, [{"name": "A"}, {"name": "B"}])
    cursor = ws.call(ws.member, "monark_list_records", {"key": "deals", "limit": 1})["nextCursor"]
    with pytest.raises(Invalid, match="same sort"):
        ws.call(
            ws.member, "monark_list_records", {"key": "deals", "cursor": cursor, "sort": "amount"}
        )


def test_wildcards_in_a_filter_are_plain_text(ws):
    add_many(ws, [{"name": name} for name in ("50% off", "500 off", "a_b", "ÄPFEL")])
    for value, found in (("0%", ["50% off"]), ("_", ["a_b"]), ("äp", ["ÄPFEL"])):
        assert (
            titles(ws, ws.member, filter=[{"field": "name", "op": "contains", "value": value}])
            == found
        )


def test_how_much_is_overdue_by_owner_is_one_call(ws):
    late = [{"name": "Late", "amount": 0.1, "due": "2020-01-01", "owner": "Member"}] * 3
    add_many(
        ws,
        [
            *late,
            {"name": "Nobody's", "amount": 5, "due": "2020-01-01"},
            {"name": "Soon", "amount": 9, "due": "2999-01-01"},
        ],
    )
    result = ws.call(
        ws.viewer,
        "monark_aggregate_records",
        {
            "key": "deals",
            "metrics": [
                {"op": "count"},
                {"op": "sum", "field": "amount"},
                {"op": "max", "field": "due"},
            ],
            "groupBy": ["owner"],
            "filter": [{"field": "due", "op": "lt", "value": "@today"}],
            "sort": "-sum_amount",
        },
    )
    assert result["currencies"] == {"amount": "USD"}
    assert result["rows"] == [
        {"owner": None, "owner_label": None, "count": 1, "sum_amount": 5, "max_due": "2020-01-01"},
        {
            "owner": ws.member.id,
            "owner_label": "Member",
            "count": 3,
            "sum_amount": 0.3,
            "max_due": "2020-01-01",
        },
    ]


def test_a_sum_past_64_bits_is_still_exact(ws):
    add_many(ws, [{"name": "Big", "amount": "9999999999999999.99"}] * 20)
    arguments = {"key": "deals", "metrics": [{"op": "sum", "field": "amount"}]}
    (row,) = ws.call(ws.member, "monark_aggregate_records", arguments)["rows"]
    assert str(row["sum_amount"]) == "199999999999999999.80"


def test_what_people_filter_and_sort_on_gets_an_index(ws, database, monkeypatch):
    monkeypatch.setattr(indexing, "MIN_ROWS", 3)
    add_many(ws, [{"name": name, "stage": "won", "amount": 1} for name in "bAc"])
    query = {"filter": [{"field": "stage", "value": "won"}], "sort": "name"}
    for _ in range(2):
        assert titles(ws, ws.member, **query) == ["A", "b", "c"]
    assert ws.run_jobs() == 1
    listing = {
        "sqlite": "SELECT sql FROM sqlite_master",
        "postgresql": "SELECT indexdef FROM pg_indexes",
    }
    with ws.context():
        (index,) = [
            sql for sql in db.session.scalars(text(listing[database])) if "_auto_" in (sql or "")
        ]
    assert "lower(" in index
    with ws.queries() as statements:
        assert titles(ws, ws.member, **query) == ["A", "b", "c"]
    ordered = next(statement for statement in statements if "ORDER BY" in statement)
    with ws.context(), transaction():
        run = db.session.connection().exec_driver_sql
        if database == "sqlite":
            plan = run(f"EXPLAIN QUERY PLAN {ordered}", ("won", 0)).all()
        else:
            run("SET LOCAL enable_sort = off")  # For three rows it would rather sort.
            plan = run(f"EXPLAIN {ordered}", {"parameter0": "won"}).all()
    assert "_auto_" in str(plan)
    assert "Sort" not in str(plan) and "B-TREE" not in str(plan)
