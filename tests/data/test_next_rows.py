"""A filter on a path gives the same pages, whether the next rows fill them or not."""

import random

import pytest

from myapp.data.query import indexing
from tests.support.deals import make_model, set_rule

SIZES = {"firms": 8, "orders": 60, "lines": 200}
LINKS = {
    "firms": [],
    "orders": [{"key": "firm", "type": "relation", "target": "firms"}],
    "lines": [
        {"key": "parent", "type": "relation", "target": "orders"},
        {"key": "makers", "type": "relation", "target": "firms", "multiple": True},
    ],
}
PATHS = [
    ("lines", "parent.size"),
    ("lines", "parent.firm.size"),
    ("lines", "makers.size"),
    ("orders", "lines.size"),
    ("orders", "lines.makers.size"),
    ("orders", "firm.orders.size"),
]
# Of the sizes that a path reaches.
TESTS = {
    "eq": lambda sizes, value: value in sizes,
    "ne": lambda sizes, value: value not in sizes,
    "gte": lambda sizes, value: any(size >= value for size in sizes),
}
HIDDEN_SIZE = 3


@pytest.fixture
def seen(ws, monkeypatch):
    """By model and id, what the member sees, in the order in which it was added."""
    monkeypatch.setattr(indexing, "MIN_ROWS", 5)
    chance, rows = random.Random(3), {}
    for key, count in SIZES.items():
        make_model(ws, key, [{"key": "name"}, {"key": "size", "type": "integer"}, *LINKS[key]])
        made = [
            {"name": chance.choice([None, *"aBcÉf"]), "size": chance.choice([None, *range(5)])}
            for _ in range(count)
        ]
        for link in LINKS[key]:
            for data in made:
                linked = chance.choice([0, 1, 1, 1, 1, 2 if link.get("multiple") else 1])
                data[link["key"]] = chance.sample(list(rows[link["target"]]), linked)
        created = ws.call(ws.admin, "monark_write_records", {"key": key, "create": made})["created"]
        rows[key] = {one["id"]: data for one, data in zip(created, made, strict=True)}
    for key in SIZES:
        for record, hard in zip(chance.sample(list(rows[key]), 2), (False, True), strict=True):
            ws.call(ws.admin, "monark_delete_record", {"id": record, "hard": hard})
            del rows[key][record]
        set_rule(ws, "member", [{"field": "size", "op": "ne", "value": HIDDEN_SIZE}], key)
    return {
        key: {record: data for record, data in found.items() if data["size"] != HIDDEN_SIZE}
        for key, found in rows.items()
    }


def sizes_reached(seen, key, record, path):
    reached = {record}
    for step in path.split(".")[:-1]:
        if step in seen:
            (link,) = [one["key"] for one in LINKS[step] if one["target"] == key]
            reached, key = {n for n, data in seen[step].items() if reached & set(data[link])}, step
        else:
            reached = {target for n in reached for target in seen[key][n][step]}
            (key,) = [one["target"] for one in LINKS[key] if one["key"] == step]
            reached &= seen[key].keys()
    return {seen[key][n]["size"] for n in reached} - {None}


def in_order(rows, sort):
    def value(record):
        held = rows[record].get(sort.lstrip("-"), 0)
        return held.lower().replace("é", "e") if isinstance(held, str) else held

    descending = sort.startswith("-")
    ids = sorted(rows, reverse=descending)
    filled = sorted((one for one in ids if value(one) is not None), key=value, reverse=descending)
    return filled + [one for one in ids if value(one) is None]


def walk(ws, arguments):
    ids, cursor = [], None
    while True:
        page = ws.call(ws.member, "monark_list_records", arguments | {"cursor": cursor})
        ids += [record["id"] for record in page["items"]]
        if not (cursor := page.get("nextCursor")):
            return ids


def test_pages_are_those_of_a_plain_filter_and_sort(ws, seen):
    chance = random.Random(4)
    for key, path in PATHS * 5:
        op, value = chance.choice(list(TESTS)), chance.randrange(5)
        own = chance.choice([None, [1], [0, 2, 4]])
        sort = chance.choice(["-updatedAt", "size", "-size", "name", "-name"])
        match = chance.choice([all, all, all, any])
        conditions = [{"field": path, "op": op, "value": value}]
        conditions += [{"field": "size", "op": "in", "values": own}] if own else []
        matches = {
            record: data
            for record, data in seen[key].items()
            if match(
                [TESTS[op](sizes_reached(seen, key, record, path), value)]
                + ([data["size"] in own] if own else [])
            )
        }
        arguments = {"key": key, "filter": conditions, "match": match.__name__, "sort": sort}
        assert walk(ws, arguments | {"limit": 4}) == in_order(matches, sort), arguments


@pytest.mark.parametrize("sort", ["-updatedAt", "size", "-name"])
def test_no_page_of_a_common_match_works_out_every_match(ws, seen, sort):
    common = [{"field": "parent.size", "op": "ne", "value": 0}]
    arguments = {"key": "lines", "filter": common, "sort": sort, "limit": 10, "count": False}
    with ws.queries() as statements:
        for _ in range(6):
            arguments["cursor"] = ws.call(ws.member, "monark_list_records", arguments)["nextCursor"]
    pages = [one for one in statements if "ORDER BY" in one and "records_" in one]
    assert len(pages) >= 6
    assert all("LIMIT 1 OFFSET 32" in " ".join(one.split()) for one in pages)
