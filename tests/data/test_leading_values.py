"""A large model's sort by a person or a link gives the pages that sorting every row gives."""

import random
import re

from myapp.data.query import indexing, leading_values
from tests.support.deals import add_record, make_model, set_rule

LINK = {"type": "relation", "target": "companies"}
FIELDS = [
    {"key": "name"},
    {"key": "owner", "type": "user"},
    {"key": "company", **LINK},
    {"key": "partners", "multiple": True, **LINK},
]
SORTS = ["owner", "-owner,name", "company", "-company", "partners", "-partners", "company.size"]


def walk(ws, sort, **more):
    ids, arguments = [], {"key": "deals", "sort": sort, "limit": 5, "count": False, **more}
    while True:
        page = ws.call(ws.member, "monark_list_records", arguments)
        ids += [record["id"] for record in page["items"]]
        if not (cursor := page.get("nextCursor")):
            return ids
        arguments["cursor"] = cursor


def test_pages_are_the_same_under_ties_empty_values_and_hidden_targets(ws, monkeypatch):
    chance = random.Random(5)
    make_model(ws, "companies", [{"key": "name"}, {"key": "size", "type": "integer"}])
    make_model(ws, "deals", FIELDS)
    companies = [
        add_record(ws, "companies", name=name, size=size % 4)["id"]
        for size, name in enumerate(["b", "Á", "a", "B", None, "c", "d", "d", "e", "f"])
    ]
    people = [None, ws.admin.id, ws.member.id, ws.viewer.id, ws.teammate.id]
    records = [
        {
            "name": chance.choice("xyz"),
            "owner": chance.choice(people),
            "company": chance.choice([None, *companies]),
            "partners": chance.sample(companies, chance.randrange(3)),
        }
        for _ in range(40)
    ]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": records})
    set_rule(ws, "member", [{"field": "size", "op": "ne", "value": 1}], "companies")
    ws.call(ws.admin, "monark_delete_record", {"id": companies[-2]})
    asked = [(sort, {}) for sort in SORTS]
    asked.append(("company", {"filter": [{"field": "name", "op": "ne", "value": "x"}]}))
    whole = [walk(ws, sort, **more) for sort, more in asked]
    monkeypatch.setattr(indexing, "MIN_ROWS", 5)
    monkeypatch.setattr(leading_values, "TRIED", (1, 2, 4))
    assert [walk(ws, sort, **more) for sort, more in asked] == whole
    for sort in ("owner", "partners"):
        with ws.queries() as statements:
            ws.call(ws.member, "monark_list_records", {"key": "deals", "sort": sort, "limit": 2})
        pages = [one for one in statements if "walk_latest" in one]
        assert pages
        assert all(re.search(r"\.(target|f\d+) IN \(", one) for one in pages)
