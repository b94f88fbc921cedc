"""Random records, rules and queries: every door must agree with a plain in-memory model."""

import csv
import io
import itertools
import json
import operator
import re
from collections import Counter
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.data.operations.rules import limit_record
from tests.support.deals import limit_model, make_model, role_id, set_rule
from tests.support.mcp import Mcp, Refused

RECORD_ID = r"rec_\d+_[0-9a-f]{16}"
VALUES = {
    "name": ["apple pie", "Apple", "banana split", "cherry pie"],
    "amount": [-1.5, 0, 0.1, 0.2, 20],
    "stage": ["lead", "won", "lost"],
    "due": ["2027-03-01", "2027-03-02", "2027-03-20"],
    "owner": ["@me", "Teammate"],
}
FIELDS = [
    {"key": "name"},
    {"key": "amount", "type": "decimal"},
    {"key": "stage", "type": "select", "choices": VALUES["stage"]},
    {"key": "due", "type": "date"},
    {"key": "owner", "type": "user"},
    {"key": "secret", "personal": True},
]
ORDERED = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


@st.composite
def conditions(draw):
    field = draw(st.sampled_from(sorted(VALUES)))
    extra = {"amount": list(ORDERED), "due": list(ORDERED), "name": ["contains", "starts"]}
    op = draw(st.sampled_from(["eq", "ne", "in", "empty", "present", *extra.get(field, [])]))
    values = st.sampled_from(["APPLE", "pie"] if op in ("contains", "starts") else VALUES[field])
    if op == "in":
        return {"field": field, "op": op, "values": draw(st.lists(values, min_size=1, max_size=2))}
    return {"field": field, "op": op} | (
        {} if op in ("empty", "present") else {"value": draw(values)}
    )


def filters(fewest):
    return st.tuples(
        st.lists(conditions(), min_size=fewest, max_size=2), st.sampled_from(["all", "any"])
    )


ROWS = st.lists(
    st.fixed_dictionaries(
        {field: st.sampled_from([*values, None]) for field, values in VALUES.items()}
        | {
            "secret": st.just("zebra"),
            "fate": st.sampled_from([None] * 5 + ["trash", "viewer", "admin"]),
        }
    ),
    min_size=8,
    max_size=16,
)
QUERIES = st.tuples(
    filters(0),
    st.sampled_from(["", "", "", "pie", "app pi", "won", "zebra"]),
    st.lists(
        st.tuples(st.sampled_from(["name", "amount", "stage", "due"]), st.booleans()), max_size=2
    ),
)


def holds(row, condition):
    value, op = row[condition["field"]], condition["op"]
    if op in ("empty", "present"):
        return (value is None) == (op == "empty")
    if op in ("eq", "ne", "in"):
        return (value in condition.get("values", [condition.get("value")])) != (op == "ne")
    if value is None:
        return False
    if op in ORDERED:
        return ORDERED[op](value, condition["value"])
    test = str.__contains__ if op == "contains" else str.startswith
    return test(value.lower(), condition["value"].lower())


def passes(row, chosen):
    parts, match = chosen
    return not parts or {"all": all, "any": any}[match](holds(row, part) for part in parts)


def visible(row, rules):
    reached = any(passes(row, rule) for rule in rules.values())
    return reached and (row["fate"] is None or row["fate"] in rules)


def found(row, search):
    words = f"{row['name'] or ''} {row['stage'] or ''}".lower().split()
    return all(any(word.startswith(start) for word in words) for start in search.split())


def in_order(rows, sort):
    rows = sorted(rows, key=lambda row: row["id"], reverse=sort[-1][1])
    for field, descending in reversed(sort):
        filled = [row for row in rows if row[field] is not None]
        filled.sort(
            key=lambda row: str.lower(row[field]) if field != "amount" else row[field],
            reverse=descending,
        )
        rows = filled + [row for row in rows if row[field] is None]
    return rows


def arrange(ws, key, reader, rows, rules):
    make_model(ws, key, FIELDS)
    values = [{field["key"]: row[field["key"]] for field in FIELDS} for row in rows]
    for data in values:
        data["owner"] = reader.id if data["owner"] == "@me" else data["owner"]
    created = ws.call(ws.admin, "monark_write_records", {"key": key, "create": values})["created"]
    rows = [row | {"id": record["id"]} for row, record in zip(rows, created, strict=True)]
    for row in rows:
        if row["fate"] == "trash":
            ws.call(ws.admin, "monark_delete_record", {"id": row["id"]})
        elif row["fate"]:
            role = role_id(ws, row["fate"])
            with ws.acting_as(ws.admin) as actor:
                limit_record(actor, row["id"], [role])
    for role, (parts, match) in rules.items():
        set_rule(ws, role, parts, key, match)
    return rows


def walk(read_page, **arguments):
    """Every id, three to a page, and the totals that the pages gave."""
    ids, totals, cursor = [], set(), None
    while not totals or cursor:
        page = read_page(arguments | {"limit": 3} | ({"cursor": cursor} if cursor else {}))
        assert "zebra" not in json.dumps(page)
        ids += [record["id"] for record in page["items"]]
        totals.add(page["total"])
        cursor = page["nextCursor"]
    return ids, totals


def test_every_door_shows_exactly_what_the_oracle_does(ws):
    ws.set_role("sales", "data-models.read-schema", "data-models.record-read")
    reader, numbers = ws.add_user("reader", ["viewer", "sales"]), itertools.count()
    rest, browser = ws.with_token(reader), ws.web(reader)

    @settings(max_examples=24)
    @given(
        ROWS,
        st.fixed_dictionaries({"viewer": filters(1), "sales": filters(0)}),
        st.lists(QUERIES, min_size=3, max_size=3),
        st.sampled_from([None, None, [], ["member"], ["sales"], ["member", "viewer"]]),
    )
    def check(rows, rules, queries, limit):
        key = f"things-{next(numbers)}"
        rows = arrange(ws, key, reader, rows, rules)
        limit_model(ws, key, limit)
        is_known = limit is None or not rules.keys().isdisjoint(limit)
        for row in rows:
            status = 200 if is_known and visible(row, rules) else 404
            assert rest.get(f"/api/v1/records/{row['id']}").status_code == status
            if row["fate"] != "trash":
                assert browser.get(f"/data/{key}/{row['id']}").status_code == status
        listed = Mcp(rest).call("monark_list_models", {"search": key, "limit": 100})["items"]
        assert (key in [model["key"] for model in listed]) == is_known
        if not is_known:
            check_unknown(key)
            return
        check_sql(key, [row for row in rows if visible(row, rules)])
        for (parts, match), search, sort in queries:
            expected = [
                row
                for row in rows
                if visible(row, rules) and passes(row, (parts, match)) and found(row, search)
            ]
            selection = {"filter": json.dumps(parts), "match": match, "search": search}
            check_lists(key, selection, sort or [("due", True)], expected)
            check_totals(key, selection, expected)
            check_pages(key, selection, expected)

    def ask(key, sql):
        return rest.post("/api/v1/query", json={"sql": sql.format(key.replace("-", "_"))})

    def check_sql(key, expected):
        answer = ask(key, "select id, t, sum(amount) over () from {} t")
        total = sum(Decimal(str(row["amount"] or 0)) for row in expected)
        assert sorted(row[0] for row in answer.json["rows"]) == sorted(
            row["id"] for row in expected
        )
        assert all(Decimal(str(row[2] or 0)) == total for row in answer.json["rows"])
        assert "zebra" not in answer.text
        assert ask(key, "select count(*) from {} where secret = 'x'").status_code == 403

    def check_unknown(key):
        assert "There is no table" in ask(key, "from {}").json["error"]["message"]
        for part in ("", "/records", "/aggregate"):
            assert rest.get(f"/api/v1/models/{key}{part}").status_code == 404
        for path in ("/data/{}", "/data/{}/export.csv", "/kanban/{}", "/calendar/{}/export.ics"):
            assert browser.get(path.format(key)).status_code == 404
        hits = json.dumps(Mcp(rest).call("workspace_search", {"query": "pie"}))
        assert f"/data/{key}/" not in hits

    def check_lists(key, selection, sort, expected):
        doors = [
            lambda arguments: (
                rest.get(f"/api/v1/models/{key}/records", query_string=arguments).json
            ),
            lambda arguments: Mcp(rest).call("monark_list_records", {"key": key, **arguments}),
            lambda arguments: ws.call(reader, "monark_list_records", {"key": key, **arguments}),
        ]
        order = ",".join("-" * descending + field for field, descending in sort)
        ids = [row["id"] for row in in_order(expected, sort)]
        for door in doors:
            assert walk(door, **selection, sort=order) == (ids, {len(ids)})
        assert sorted(walk(doors[0], **selection)[0]) == sorted(ids)

    def check_totals(key, selection, expected):
        metrics = [{"op": "count"}, {"op": "sum", "field": "amount"}]
        arguments = {"key": key, "groupBy": "stage", "metrics": metrics, **selection}
        groups = Mcp(rest).call("monark_aggregate_records", arguments)["rows"]
        assert {group["stage"]: group["count"] for group in groups} == Counter(
            row["stage"] for row in expected
        )
        for group in groups:
            amounts = [
                Decimal(str(row["amount"] or 0))
                for row in expected
                if row["stage"] == group["stage"]
            ]
            assert Decimal(str(group["sum_amount"])) == sum(amounts)

    def check_pages(key, selection, expected):
        def ids_on(path, **more):
            page = browser.get(path, query_string=selection | more)
            assert page.status_code == 200
            return set(re.findall(RECORD_ID, page.text.replace("\r\n ", "")))

        ids, dated = {row["id"] for row in expected}, {row["id"] for row in expected if row["due"]}
        assert ids_on(f"/data/{key}") == ids_on(f"/kanban/{key}") == ids
        assert ids_on(f"/calendar/{key}", view="agenda", date="2027-01-01") == dated
        assert ids_on(f"/calendar/{key}/export.ics") == dated
        export = browser.get(f"/data/{key}/export.csv", query_string=selection).data.decode(
            "utf-8-sig"
        )
        assert "zebra" not in export
        _, *lines = csv.reader(io.StringIO(export))
        assert Counter(line[0] or None for line in lines) == Counter(
            row["name"] for row in expected
        )

    check()


def test_a_change_reaches_exactly_what_the_oracle_does(ws):
    ws.set_role("sales", *(f"data-models.record-{verb}" for verb in ("read", "write", "delete")))
    writer, numbers = ws.add_user("writer", ["viewer", "sales"]), itertools.count()
    agent = Mcp(ws.with_token(writer))

    def versions(key):
        listed = ws.call(ws.admin, "monark_list_records", {"key": key})["items"]
        return {record["id"]: record["version"] for record in listed}

    def attempt(tool, **arguments):
        try:
            result = agent.call(tool, arguments)
        except Refused as refusal:
            return refusal.error["code"]
        assert "zebra" not in str(result)
        return result

    @settings(max_examples=12)
    @given(ROWS, st.fixed_dictionaries({"viewer": filters(1), "sales": filters(0)}), QUERIES)
    def check(rows, rules, query):
        key, ((parts, match), search, _) = f"things-{next(numbers)}", query
        rows = arrange(ws, key, writer, rows, rules)
        ws.call(ws.admin, "monark_add_field", {"key": key, "field": {"key": "mark"}})
        seen = [row for row in rows if visible(row, rules)]
        writable = {row["id"] for row in seen if passes(row, rules["sales"])}
        matching = {row["id"] for row in seen if passes(row, (parts, match)) and found(row, search)}
        before, selection = versions(key), {"filter": parts, "match": match, "search": search}
        done = attempt(
            "monark_update_records", key=key, where="true", data={"mark": "x"}, **selection
        )
        changed = {record for record, version in versions(key).items() if version != before[record]}
        if matching <= writable:
            assert (done["matched"], changed) == (len(matching), matching)
        else:
            assert (done, changed) == ("forbidden", set())

        live = [row for row in rows if row["fate"] != "trash"]
        for row in live:
            assert (attempt("monark_get_history", id=row["id"]) != "not_found") == (row in seen)
        for keep, other in zip(live[::2], live[1::2], strict=False):
            merged = attempt("monark_merge_records", keep=keep["id"], merge=[other["id"]])
            filled = {name: other[name] if one is None else one for name, one in keep.items()}
            is_allowed = {keep["id"], other["id"]} <= writable and passes(filled, rules["sales"])
            assert isinstance(merged, dict) == is_allowed == (other["id"] not in versions(key))

    check()
