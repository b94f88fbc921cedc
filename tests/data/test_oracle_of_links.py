"""Paths and formulas under random rules: every door must count only the records that are seen."""

import csv
import io
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.data.operations.rules import limit_record
from tests.support.deals import limit_model, make_model, role_id, set_rule
from tests.support.mcp import Mcp
from tests.support.rollups import add_formula

PARENTS = {"firms": None, "orders": "firms", "lines": "orders"}
ROW = st.fixed_dictionaries(
    {
        "amount": st.sampled_from([1, 2, 3, 4]),
        "parent": st.sampled_from([0, 1, 2, None]),
        "fate": st.sampled_from([None] * 6 + ["trash", "limited"]),
    }
)
TABLES = st.fixed_dictionaries({key: st.lists(ROW, min_size=3, max_size=6) for key in PARENTS})
# The lowest amount that the reader's rule allows.
RULES = st.fixed_dictionaries({key: st.sampled_from([0, 0, 2, 3]) for key in PARENTS})


def make_models(ws):
    for key, parent in PARENTS.items():
        link = [{"key": "parent", "type": "relation", "target": parent}] if parent else []
        make_model(ws, key, [{"key": "name"}, {"key": "amount", "type": "decimal"}, *link])
    add_formula(ws, "orders", "total", "sum(lines.amount * lines.amount)")
    add_formula(ws, "firms", "total", "sum(orders.total) filter (where orders.amount > 1)")
    add_formula(ws, "lines", "total", "parent.parent.amount")


def arrange(ws, tables, rules, earlier):
    """It returns the ids that are live afterwards."""
    ids, admins = {}, role_id(ws, "admin")
    for key, parent in PARENTS.items():
        values = [{"name": str(n), "amount": row["amount"]} for n, row in enumerate(tables[key])]
        for data, row in zip(values, tables[key], strict=True):
            data |= (
                {}
                if not parent or row["parent"] is None
                else {"parent": ids[parent][row["parent"]]}
            )
        batch = {"key": key, "create": values, "delete": earlier.get(key, [])}
        ids[key] = [
            one["id"] for one in ws.call(ws.admin, "monark_write_records", batch)["created"]
        ]
        rule = [{"field": "amount", "op": "gte", "value": rules[key]}]
        set_rule(ws, "viewer", rule if rules[key] else [], key)
    for key in PARENTS:
        for record, row in zip(list(ids[key]), tables[key], strict=True):
            if row["fate"] == "trash":
                ws.call(ws.admin, "monark_delete_record", {"id": record})
                ids[key].remove(record)
            elif row["fate"]:
                with ws.acting_as(ws.admin) as actor:
                    limit_record(actor, record, [admins])
    return ids


def totals_of(seen):
    firms, orders, lines = map(seen.get, PARENTS)

    def under(rows, parent):
        return [number for number, row in rows.items() if row["parent"] == parent]

    def firm_amount(line):
        return firms.get(orders.get(line["parent"], {}).get("parent"), {}).get("amount")

    of_orders = {n: sum(lines[one]["amount"] ** 2 for one in under(lines, n)) for n in orders}
    of_firms = {
        n: sum(of_orders[one] for one in under(orders, n) if orders[one]["amount"] > 1)
        for n in firms
    }
    return {
        "firms": of_firms,
        "orders": of_orders,
        "lines": {n: firm_amount(lines[n]) for n in lines},
    }


def test_paths_and_formulas_count_only_what_is_seen(ws):
    make_models(ws)
    rest, browser, live = ws.with_token(ws.viewer), ws.web(ws.viewer), {}

    @settings(max_examples=10)
    @given(TABLES, RULES, st.sampled_from([None, None, None, *PARENTS]))
    def check(tables, rules, closed):
        live.update(arrange(ws, tables, rules, live))
        seen = {}
        for key, rows in tables.items():
            limit_model(ws, key, [] if key == closed else None)
            seen[key] = {
                number: row
                for number, row in enumerate(rows)
                if key != closed and not row["fate"] and row["amount"] >= rules[key]
            }
        totals = totals_of(seen)
        for key in PARENTS.keys() - {closed}:
            check_formula(key, totals[key])
        if closed is None:
            check_paths(seen, totals)

    def listed(key, **arguments):
        page = Mcp(rest).call("monark_list_records", {"key": key, **arguments})
        return {int(one["title"]): one["data"] for one in page["items"]}

    def check_formula(key, expected):
        filled = sorted(value for value in expected.values() if value is not None)
        found = listed(key, sort="total")
        assert {number: data["total"] for number, data in found.items()} == expected
        assert [data["total"] for data in found.values()][: len(filled)] == filled
        above = {number for number, value in expected.items() if (value or 0) > 2}
        assert set(listed(key, filter=[{"field": "total", "op": "gt", "value": 2}])) == above
        assert set(listed(key, where="total > 2")) == above
        added = rest.get(f"/api/v1/models/{key}/aggregate?metrics=sum:total").json["rows"]
        assert added == [{"sum_total": sum(filled)}]
        asked = rest.post("/api/v1/query", json={"sql": f"select name::int, total from {key}"})
        assert dict(asked.json["rows"]) == expected
        export = csv.DictReader(io.StringIO(browser.get(f"/data/{key}/export.csv").text[1:]))
        cells = {
            int(row["name"]): Decimal(row["total"]) if row["total"] else None for row in export
        }
        assert cells == expected

    def check_paths(seen, totals):
        path, amounts = "parent.parent.amount", totals["lines"]
        assert {n: data[path] for n, data in listed("lines", fields=[path]).items()} == amounts
        unreached = {number for number, amount in amounts.items() if amount is None}
        assert set(listed("lines", filter=[{"field": path, "op": "empty"}])) == unreached
        groups = Mcp(rest).call("monark_aggregate_records", {"key": "lines", "groupBy": [path]})
        assert {row[path] for row in groups["rows"]} == set(amounts.values())
        large = {seen["orders"][n]["parent"] for n, total in totals["orders"].items() if total > 2}
        backwards = [{"field": "orders.total", "op": "gt", "value": 2}]
        assert set(listed("firms", filter=backwards)) == large & seen["firms"].keys()

    check()
