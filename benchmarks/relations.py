"""Formulas and paths over REST, beside a plain page and beside hand-written SQL on the same tables."""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from typing import Any
from uuid import uuid4

from benchmarks.harness import milliseconds, print_row, print_table
from benchmarks.shop import by_hand, served_shop
from myapp.accounts.actors import host_actor
from myapp.data.operations.fields import add_field
from myapp.data.record_ids import split_record_id

FORMULAS = [
    ("lines", "amount", "price * qty"),
    ("orders", "label", "upper(name) & '/' & length(name)"),
    ("orders", "market", "customer.country"),
    ("orders", "total", "sum(lines.amount)"),
    ("customers", "revenue", "sum(orders.total)"),
]
# SQLite joins in the order of a CROSS JOIN, so each statement is written in its best one.
_FROM_LINES = (
    "{lines} l",
    "data_record_links lo",
    "{orders} o",
    "data_record_links oc",
    "{customers} c",
)
_UPWARD, _DOWNWARD = (" cross join ".join(_FROM_LINES[::step]) for step in (1, -1))
_LINKED = (
    "lo.link_set = {parent_set} and lo.source = l.id and o.id = lo.target "
    "and oc.link_set = {customer_set} and oc.source = o.id and c.id = oc.target "
    "and l.deleted_at is null and o.deleted_at is null and c.deleted_at is null"
)
_IN_ONE_COUNTRY = f"where {_LINKED} and c.{{country}} = 'Country 3'"
_OF_ONE_COUNTRY = json.dumps([{"field": "parent.customer.country", "value": "Country 3"}])
# A model, the arguments of its list, and the statements that give the same page and total.
QUESTIONS: dict[str, tuple[str, dict[str, str], list[str]]] = {
    "Lines by their order's customer's country, with total": (
        "lines",
        {"filter": _OF_ONE_COUNTRY},
        [
            f"select l.* from {_UPWARD} {_IN_ONE_COUNTRY} "
            "order by l.updated_at desc, l.id desc limit 25",
            f"select count(*) from {_DOWNWARD} {_IN_ONE_COUNTRY}",
        ],
    ),
    "All orders sorted by a rollup": (
        "orders",
        {"sort": "-total", "count": "false"},
        [
            "select o.id, coalesce(sum(l.{price} * l.{qty}), 0) total from {orders} o "
            "left join data_record_links lo on lo.link_set = {parent_set} and lo.target = o.id "
            "left join {lines} l on l.id = lo.source and l.deleted_at is null "
            "where o.deleted_at is null group by o.id order by total desc, o.id desc limit 25"
        ],
    ),
    "All customers sorted by a rollup of rollups": (
        "customers",
        {"sort": "-revenue", "count": "false"},
        [
            f"select c.id, sum(l.{{price}} * l.{{qty}}) total from {_DOWNWARD} "
            f"where {_LINKED} group by 1 order by total desc, 1 desc limit 25"
        ],
    ),
}


def _rows(lines: int, on_postgres: bool) -> Iterator[tuple[str, float, float]]:
    with served_shop(lines, on_postgres) as (bench, client, _):

        def listed(model: str, arguments: dict[str, str]) -> Any:
            address = f"/api/v1/models/{model}/records"
            return client.get(address, params=arguments).raise_for_status().json()

        def asked(statements: list[str]) -> list[Any]:
            return [by_hand(bench, sql) for sql in statements]

        def drop_cached_totals() -> None:
            address = f"/api/v1/records/{listed('customers', {'fields': 'name'})['items'][0]['id']}"
            client.patch(address, json={"data": {"name": uuid4().hex}}).raise_for_status()

        with bench.app.app_context():
            for model, key, formula in FORMULAS:
                add_field(host_actor(), {"key": model, "field": {"key": key, "formula": formula}})
        plain, computed = (
            milliseconds(partial(listed, "orders", arguments), rounds=201)
            for arguments in ({"fields": "name,customer"}, {})
        )
        yield "25 orders with a formula, a lookup and a rollup; beside 25 without", computed, plain
        for name, (model, arguments, statements) in QUESTIONS.items():
            page, (rows, *totals) = listed(model, arguments), asked(statements)
            numbers = [(split_record_id(record["id"]) or (0, 0))[1] for record in page["items"]]
            if numbers != [row.id for row in rows] or any(t != [(page["total"],)] for t in totals):
                raise RuntimeError(f"The two answers differ: {name}.")
            ours = milliseconds(partial(listed, model, arguments), drop_cached_totals)
            yield name, ours, milliseconds(partial(asked, statements))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000, help="Four make an order.")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="Otherwise both.")
    options = parser.parse_args()
    print_table(["Milliseconds", "Database", "Monark", "By hand", "Ratio"], [])
    for database in ("SQLite", "PostgreSQL"):
        if options.database in (None, database.lower()):
            for name, ours, theirs in _rows(options.lines, database == "PostgreSQL"):
                print_row([name, database, ours, theirs, ours / theirs])


if __name__ == "__main__":
    main()
