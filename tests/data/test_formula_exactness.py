"""Sums and products agree with Python's Decimal: in lists, filters, sorts, totals and SQL."""

import random
from decimal import ROUND_HALF_UP, Decimal, localcontext

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.deals import add_record, make_model, titles
from tests.support.rollups import add_formula, column

LARGEST = Decimal("999999999999.999999")
DECIMALS = st.one_of(
    st.decimals(-LARGEST, LARGEST, places=6),
    st.decimals(-5000, 5000, places=6),  # Their products lie on both sides of 64 bits.
    st.sampled_from([LARGEST, -LARGEST, Decimal(0), Decimal("3037.000499"), Decimal("3037.0005")]),
)
FORMULAS = {
    "a * b": lambda a, b, n: a * b,
    "a * b - b * a + a * n": lambda a, b, n: a * n,
    "(a + b) * (a - b)": lambda a, b, n: a * a - b * b,
    "a * n * (1 - b)": lambda a, b, n: a * n * (1 - b),
    "round(a * b, 2)": lambda a, b, n: (a * b).quantize(Decimal("0.01"), ROUND_HALF_UP),
    "a + b + n": lambda a, b, n: a + b + n,
}
ROWS = st.lists(st.tuples(DECIMALS, DECIMALS, st.integers(-9, 9)), min_size=1, max_size=6)


def exact(number):
    return Decimal(str(number))


def test_every_door_agrees_with_decimal(ws):
    make_model(ws, "parents", [{"key": "name"}])
    add_record(ws, "parents", name="all")
    specs = [{"key": "name"}, {"key": "parent", "type": "relation", "target": "parents"}]
    specs += [{"key": key, "type": "decimal"} for key in "ab"] + [{"key": "n", "type": "integer"}]
    make_model(
        ws, "parts", specs + [{"key": f"f{n}", "formula": f} for n, f in enumerate(FORMULAS)]
    )
    for n in range(len(FORMULAS)):
        add_formula(ws, "parents", f"f{n}", f"sum(parts.f{n})")
    earlier = []

    @settings(max_examples=15)
    @example([(LARGEST, LARGEST, 9), (-LARGEST, LARGEST, 1), (Decimal("0.1"), Decimal("0.2"), 3)])
    @given(ROWS)
    def check(rows):
        values = [
            {"name": str(place), "parent": "all", "a": str(a), "b": str(b), "n": n}
            for place, (a, b, n) in enumerate(rows)
        ]
        batch = {"key": "parts", "create": values, "delete": earlier}
        earlier[:] = [
            one["id"] for one in ws.call(ws.admin, "monark_write_records", batch)["created"]
        ]
        for n, by_hand in enumerate(FORMULAS.values()):
            with localcontext(prec=100):
                expected = {str(place): by_hand(*row) for place, row in enumerate(rows)}
                total = sum(expected.values())
            check_formula("parents", "parts", f"f{n}", expected, total)

    def check_formula(parents, parts, key, expected, total):
        listed = column(ws, parts, key, sort=key)
        assert {name: exact(value) for name, value in listed.items()} == expected
        assert list(map(exact, listed.values())) == sorted(expected.values())
        above = sorted(name for name, value in expected.items() if value > expected["0"])
        chosen = [{"field": key, "op": "gt", "value": f"{expected['0']:f}"}]
        assert titles(ws, ws.admin, parts, filter=chosen, sort="name") == above
        where = f"{key} > {expected['0']:f}"
        assert titles(ws, ws.admin, parts, where=where, sort="name") == above
        metrics = {"key": parts, "metrics": [f"sum:{key}", f"min:{key}"]}
        (row,) = ws.call(ws.admin, "monark_aggregate_records", metrics)["rows"]
        assert list(map(exact, row.values())) == [total, min(expected.values())]
        assert exact(column(ws, parents, key)["all"]) == total
        sql = f"select sum({key}), (select {key} from {parents}) from {parts}"
        (row,) = ws.call(ws.admin, "monark_query", {"sql": sql})["rows"]
        assert list(map(exact, row)) == [total, total]

    check()


def test_pages_keep_the_order_of_numbers_on_both_sides_of_64_bits(ws):
    specs = [{"key": "name"}, *({"key": key, "type": "integer"} for key in "abc")]
    make_model(ws, "parts", [*specs, {"key": "wide", "formula": "a * b + c"}])
    chance = random.Random(6)
    factors = [None, 0, 7, -7, 2**31, 2**32, -(2**32), 10**15 - 1, 1 - 10**15]
    rows = [
        {
            "name": str(n),
            "a": chance.choice(factors),
            "b": chance.choice(factors[1:]),
            "c": n % 3 - 1,
        }
        for n in range(120)
    ]
    rows += [
        {"name": f"{a} {c}", "a": a, "b": 2**31, "c": c}
        for a in (2**32, -(2**32))
        for c in (1, -1, 0)
    ]
    ws.call(ws.admin, "monark_write_records", {"key": "parts", "create": rows})
    for sort, sign, by_c in (
        ("wide", 1, 0),
        ("-wide", -1, 0),
        ("c,wide", 1, 1),
        ("-c,-wide", -1, 1),
    ):
        expected = sorted(
            rows[::sign],
            key=lambda row: (
                sign * by_c * row["c"],
                row["a"] is None,
                0 if row["a"] is None else sign * (row["a"] * row["b"] + row["c"]),
            ),
        )
        names, arguments = [], {"key": "parts", "sort": sort, "limit": 7}
        while len(names) < len(rows):
            page = ws.call(ws.admin, "monark_list_records", arguments)
            names += [one["title"] for one in page["items"]]
            arguments["cursor"] = page.get("nextCursor")
        assert names == [row["name"] for row in expected]
