"""Values at the edges, where the two databases would differ if left to themselves."""

import pytest

from myapp.core.errors import Invalid
from myapp.data.query import indexing
from tests.support.deals import add_record, make_model, titles

TAGS = [f"tag {number}" for number in range(200)]


@pytest.fixture(autouse=True)
def _deals(ws):
    fields = [
        {"key": "name"},
        {"key": "notes", "type": "long_text"},
        {"key": "weight", "type": "number"},
        {"key": "due", "type": "date"},
        {"key": "met", "type": "datetime"},
        {"key": "email", "type": "email", "personal": False},
        {"key": "tags", "type": "multi_select", "choices": [*TAGS, "[draft]"]},
        {"key": "parents", "type": "relation", "target": "deals", "multiple": True},
    ]
    make_model(ws, fields=fields)


def matching(ws, field, op, value):
    return titles(ws, ws.admin, filter=[{"field": field, "op": op, "value": value}])


def test_a_list_sent_as_text_is_checked_like_any_json(ws):
    empty = add_record(ws, name="A", weight=3, tags="[]", parents="[]")["data"]
    assert (empty["tags"], empty["parents"]) == (None, None)
    assert add_record(ws, tags="[draft], tag 1")["data"]["tags"] == ["tag 1", "[draft]"]
    assert matching(ws, "weight", "in", "[3, 4]") == ["A"]
    deep = '["a",' + "[" * 5000
    for text, cause in (('["\\u0000"]', "NUL"), ('["\\ud800"]', "Unicode"), (deep, "32 levels")):
        with pytest.raises(Invalid, match=cause):
            matching(ws, "name", "in", text)
        with pytest.raises(Invalid, match=cause):
            add_record(ws, parents=text)


def test_the_largest_filter_allowed_runs(ws):
    add_record(ws, name="A", tags=TAGS[-1:])
    for field, values in (("tags", TAGS), ("met", ["2020-01-01"] * 200)):
        conditions = [{"field": field, "op": "in", "values": values}] * 6
        found = titles(ws, ws.admin, filter=conditions, match="any")
        assert found == (["A"] if field == "tags" else [])


def test_letter_case_is_ignored_alike_in_every_script(ws):
    for name in ("ΟΔΟΣ", "İstanbul", "Straße", "ÉCOLE 100%", "Москва"):
        add_record(ws, name=name)
        for needle in (name, name[:4].swapcase().replace("i\u0307", "İ")):
            assert matching(ws, "name", "starts", needle) == [name]
    assert matching(ws, "name", "contains", "δος") == ["ΟΔΟΣ"]
    assert matching(ws, "name", "contains", "МОСК") == ["Москва"]
    assert matching(ws, "name", "contains", "éc_le") == []
    add_record(ws, name="Mail", email="Élan@example.com")
    assert matching(ws, "email", "eq", "Élan@EXAMPLE.com") == ["Mail"]


def aggregate(ws, **arguments):
    return ws.call(ws.admin, "monark_aggregate_records", {"key": "deals", **arguments})["rows"]


def test_huge_measurements_are_averaged_or_refused(ws):
    metrics = [{"op": "avg", "field": "weight"}, {"op": "sum", "field": "weight"}]
    assert aggregate(ws, metrics=metrics) == [{"avg_weight": None, "sum_weight": 0}]
    assert str(add_record(ws, weight=-0.0)["data"]["weight"]) == "0.0"
    add_record(ws, weight=1e200)
    assert aggregate(ws, metrics=metrics) == [{"avg_weight": 5e199, "sum_weight": 1e200}]
    for _ in range(2):
        add_record(ws, weight=1.7e308)
    with pytest.raises(Invalid, match="too large"):
        aggregate(ws, metrics=metrics)


def test_two_periods_of_one_date_are_both_returned(ws):
    add_record(ws, due="9999-12-31")
    rows = aggregate(ws, groupBy=["due:year", "due:week"])
    assert rows == [{"due": "9999", "due:week": "9999-12-27", "count": 1}]


def test_short_fields_are_found_beside_more_words_than_an_index_holds(ws):
    long_texts = [{"key": key, "type": "long_text"} for key in ("one", "two")]
    make_model(ws, "logs", [*long_texts, {"key": "name"}])
    one, two = (" ".join(f"{side}{n:044}" for n in range(13_000)) for side in "ab")
    add_record(ws, "logs", one=one, two=two, name="Zebra")
    assert titles(ws, ws.admin, "logs", search="zebra", fields=["name"]) == ["Zebra"]


def test_text_sorts_by_the_alphabet_whatever_its_case_and_accents(ws, monkeypatch):
    monkeypatch.setattr(indexing, "MIN_ROWS", 1)
    make_model(
        ws, "people", [{"key": "name"}, {"key": "boss", "type": "relation", "target": "people"}]
    )
    names = [
        "adam",
        "Ebba",
        "Émile",
        "Eva",
        "Łukasz",
        "Muller",
        "Ørsted",
        "Zoë",
        "ёж",
        "Иван",
        "яна",
    ]
    for name in sorted(names):
        add_record(ws, "people", name=name)
    for _ in ("without an index", "with one"):
        assert titles(ws, ws.member, "people", sort="name") == names
        starts = [{"field": "name", "op": "starts", "value": "e"}]
        assert titles(ws, ws.member, "people", filter=starts, sort="name") == ["Ebba", "Eva"]
        ws.run_jobs()
    assert list(add_record(ws, "people", boss="éMILE")["labels"].values()) == ["Émile"]
    with pytest.raises(Invalid, match="No record"):
        add_record(ws, "people", boss="Müller")
