"""`monark_query` over REST, beside the same question in hand-written SQL on the workspace's database."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from decimal import Decimal
from itertools import count
from typing import Any

import httpx2
from sqlalchemy import text

from benchmarks.harness import Bench, print_row, print_table, served, workspace
from benchmarks.peer.postgres import own_postgres, run_sql
from myapp.accounts.actors import host_actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.operations.models import create_model
from myapp.data.record_ids import record_id
from myapp.data.storage import store, tables
from myapp.data.types.base import Context

ROUNDS = 5
_MONEY = {"type": "decimal", "currency": "USD"}
# Each is asked of the tool, and by hand. `{n}` makes it a new statement with the same answer.
QUESTIONS = {
    "Total by product": (
        "select product, sum(price * qty) from lines where qty > -{n} group by 1",
        "select l.{product}, sum(l.{price} * l.{qty}) from {lines} l "
        "where l.deleted_at is null group by 1",
    ),
    "Revenue by customer country": (
        "select c.country, sum(l.price * l.qty) from lines l join orders o on o.id = l.parent "
        "join customers c on c.id = o.customer where qty > -{n} group by 1",
        "select c.{country}, sum(l.{price} * l.{qty}) from {lines} l "
        "join data_record_links lo on lo.link_set = {parent_set} and lo.source = l.id "
        "join {orders} o on o.id = lo.target and o.deleted_at is null "
        "join data_record_links oc on oc.link_set = {customer_set} and oc.source = o.id "
        "join {customers} c on c.id = oc.target and c.deleted_at is null "
        "where l.deleted_at is null group by 1",
    ),
}


def _fill(
    key: str, fields: list[dict[str, Any]], size: int, row: Callable[[int], list[Any]]
) -> list[str]:
    create_model(host_actor(), {"key": key, "fields": fields})
    model, context, ids = catalog.model_by_key(key), Context(host_actor()), list[str]()
    columns = [field.column for field in model.fields]
    with transaction():
        for first in range(0, size, 5000):
            numbers = range(first, min(first + 5000, size))
            chunk = [dict(zip(columns, row(number), strict=True)) for number in numbers]
            ids += [
                record_id(model.id, one["id"]) for one in store.insert_rows(model, chunk, context)
            ]
        tables.analyze(model.table)
    return ids


def seed_shop(lines: int) -> list[str]:
    """Four lines an order, and 50 orders a customer. It returns the lines' ids."""

    def link(ids: list[str], number: int) -> str:
        return codec.dumps([ids[number % len(ids)]])

    name = {"key": "name"}
    customers = _fill(
        "customers",
        [name, {"key": "country"}],
        lines // 200,
        lambda n: [f"C{n}", f"Country {n % 21}"],
    )
    orders = _fill(
        "orders",
        [name, {"key": "customer", "type": "relation", "target": "customers"}],
        lines // 4,
        lambda n: [f"O{n}", link(customers, n * 7919)],
    )
    parent = {"key": "parent", "type": "relation", "target": "orders"}
    return _fill(
        "lines",
        [{"key": "product"}, parent, {"key": "price", **_MONEY}, {"key": "qty", "type": "integer"}],
        lines,
        lambda n: [f"Product {n * 31 % 77}", link(orders, n // 4), n * 7919 % 10_000, n % 9 + 1],
    )


def _names() -> dict[str, object]:
    names: dict[str, object] = {}
    for key, model in catalog.models().items():
        names[key] = model.table.name
        for field in model.fields:
            names |= {field.key: field.column, f"{field.key}_set": field.link_set}
    return names


def _milliseconds(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(ROUNDS):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def _measure(bench: Bench, client: httpx2.Client, line: str, ours: str, theirs: str) -> list[float]:
    numbers = count(1)

    def ask(number: int = 0) -> dict[str, Decimal]:
        answer = client.post("/api/v1/query", json={"sql": ours.format(n=number)})
        return {key: Decimal(str(total)) for key, total in answer.raise_for_status().json()["rows"]}

    def by_hand() -> dict[str, Decimal]:
        with bench.app.app_context():
            found = db.session.execute(text(theirs.format(**_names())))
            return {key: Decimal(cents) / 100 for key, cents in found}

    def write() -> None:
        change = {"data": {"qty": 10 + next(numbers)}}
        client.patch(f"/api/v1/records/{line}", json=change).raise_for_status()

    def forget() -> None:
        """Any change of configuration gives each caller a new, empty database."""
        with bench.app.app_context():
            create_model(host_actor(), {"key": f"m{time.time_ns()}", "fields": [{"key": "name"}]})
        client.post("/api/v1/query", json={"sql": "select 1"}).raise_for_status()

    figures = [_milliseconds(by_hand), _milliseconds(ask, forget), _milliseconds(ask, write)]
    figures += [_milliseconds(lambda: ask(next(numbers))), _milliseconds(ask)]
    assert ask() == by_hand()
    return figures


def _rows(on_postgres: bool, lines: int) -> Iterator[list[object]]:
    with ExitStack() as running:
        database_url = running.enter_context(own_postgres())[0] if on_postgres else ""
        bench = running.enter_context(workspace(database_url))
        with bench.app.app_context():
            line = seed_shop(lines)[0]
        if on_postgres:
            run_sql(database_url, "VACUUM ANALYZE")
        url = running.enter_context(served(bench, "--workers", "1", "--no-worker"))
        headers = {"Authorization": f"Bearer {bench.member_token}"}
        client = httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60)
        for name, statements in QUESTIONS.items():
            database = "PostgreSQL" if on_postgres else "SQLite"
            yield [name, lines, database, *_measure(bench, client, line, *statements)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, nargs="+", default=[10_000, 1_000_000])
    times = ["By hand", "First", "After a write", "Another question", "Repeated"]
    print_table(["Milliseconds", "Lines", "Database", *times], [])
    for lines in parser.parse_args().lines:
        for on_postgres in (False, True):
            for row in _rows(on_postgres, lines):
                print_row(row)


if __name__ == "__main__":
    main()
