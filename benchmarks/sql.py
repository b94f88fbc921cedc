"""`monark_query` over REST, beside the same question in hand-written SQL on the workspace's database."""

import argparse
import time
from collections.abc import Iterator
from decimal import Decimal
from itertools import count

import httpx2

from benchmarks.harness import Bench, milliseconds, print_row, print_table
from benchmarks.shop import by_hand, served_shop
from myapp.accounts.actors import host_actor
from myapp.data.operations.models import create_model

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


def _measure(bench: Bench, client: httpx2.Client, line: str, ours: str, theirs: str) -> list[float]:
    numbers = count(1)

    def ask(number: int = 0) -> dict[str, Decimal]:
        answer = client.post("/api/v1/query", json={"sql": ours.format(n=number)})
        return {key: Decimal(str(total)) for key, total in answer.raise_for_status().json()["rows"]}

    def ask_by_hand() -> dict[str, Decimal]:
        return {key: Decimal(cents) / 100 for key, cents in by_hand(bench, theirs)}

    def write() -> None:
        change = {"data": {"qty": 10 + next(numbers)}}
        client.patch(f"/api/v1/records/{line}", json=change).raise_for_status()

    def forget() -> None:
        """Any change of configuration gives each caller a new, empty database."""
        with bench.app.app_context():
            create_model(host_actor(), {"key": f"m{time.time_ns()}", "fields": [{"key": "name"}]})
        client.post("/api/v1/query", json={"sql": "select 1"}).raise_for_status()

    figures = [milliseconds(ask_by_hand), milliseconds(ask, forget), milliseconds(ask, write)]
    figures += [milliseconds(lambda: ask(next(numbers))), milliseconds(ask)]
    assert ask() == ask_by_hand()
    return figures


def _rows(on_postgres: bool, lines: int) -> Iterator[list[object]]:
    with served_shop(lines, on_postgres) as (bench, client, ids):
        for name, statements in QUESTIONS.items():
            database = "PostgreSQL" if on_postgres else "SQLite"
            yield [name, lines, database, *_measure(bench, client, ids[0], *statements)]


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
