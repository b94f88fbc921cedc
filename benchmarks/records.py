"""How the cost of reading records grows from 100,000 to 1,000,000.

Each figure is the median of 30 requests (3 of a slow one) by a member, through the whole app in one
process. Every query is sent once beforehand and the jobs are run, so the indexes that it asks for
exist. A deep page starts nine tenths of the way down the list.
"""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlencode

from sqlalchemy import select

from benchmarks.deals import seed_deals
from benchmarks.harness import Bench, median_ms, print_table, workspace
from myapp.accounts.actors import host_actor
from myapp.core.db import db
from myapp.core.jobs.runner import run_due_jobs
from myapp.core.paging import decode_cursor, encode_cursor
from myapp.data import catalog
from myapp.data.operations.reads import list_records


def _deep_cursor(key: str, size: int, sort: str, column: str) -> str:
    table = catalog.model_by_key(key).table
    first = list_records(host_actor(), {"key": key, "sort": sort}).next_cursor or ""
    ordered = select(table.c[column], table.c.id).order_by(
        table.c[column].desc(), table.c.id.desc()
    )
    row = db.session.execute(ordered.offset(size * 9 // 10).limit(1)).one()
    return encode_cursor([decode_cursor(first, 3)[0], *row])


def _addresses(size: int) -> Iterator[tuple[str, str]]:
    key = f"deals-{size}"
    record = seed_deals(size, key)[size // 2]
    model = catalog.model_by_key(key)

    def listing(**arguments: str) -> str:
        return f"/api/v1/models/{key}/records?{urlencode(arguments)}"

    yield "Get one", f"/api/v1/records/{record}"
    yield "List, first page, with total", listing()
    yield "List, deep page", listing(cursor=_deep_cursor(key, size, "", "updated_at"))
    for field in ("amount", "stage"):
        cursor = _deep_cursor(key, size, f"-{field}", model.field(field, "sort").column)
        yield f"Sorted by {field}, first page", listing(sort=f"-{field}")
        yield f"Sorted by {field}, deep page", listing(sort=f"-{field}", cursor=cursor)
    yield "Selective search, with total", listing(search="deal 77777")
    won = json.dumps([{"field": "stage", "value": "won"}])
    yield "Filter and sort, no total", listing(filter=won, sort="-amount", count="false")
    yield "Filter and sort, counting a fifth of all", listing(filter=won, sort="-amount")
    sums = {"groupBy": "stage", "metrics": json.dumps([{"op": "sum", "field": "amount"}])}
    yield "Sum of all, by stage", f"/api/v1/models/{key}/aggregate?{urlencode(sums)}"
    yield "Search in Ctrl+K, a word in every record", "/search?q=deal"
    yield "Table page", f"/data/{key}"
    yield "Record page", f"/data/{key}/{record}"
    yield "Board page", f"/kanban/{key}"
    yield "Calendar page", f"/calendar/{key}?date=2027-03-01"


def _measure(bench: Bench, size: int) -> dict[str, float]:
    with bench.app.app_context():
        addresses = dict(_addresses(size))
    client, headers = bench.signed_in(), {"Authorization": f"Bearer {bench.member_token}"}

    def read(address: str) -> None:
        if (status := client.get(address, headers=headers).status_code) != 200:
            raise RuntimeError(f"{address} answered {status}")

    times = {}
    for name, address in addresses.items():
        read(address)
        with bench.app.app_context():
            run_due_jobs()
        repeats = 30 if median_ms(partial(read, address), 1) < 50 else 3
        times[name] = median_ms(partial(read, address), repeats)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--database-url", default="", help="An empty PostgreSQL database.")
    options = parser.parse_args()
    with workspace(options.database_url) as bench:
        small, large = (_measure(bench, size) for size in options.sizes)
    rows = [[name, small[name], large[name], f"{large[name] / small[name]:.1f}x"] for name in small]
    print_table(["Milliseconds", *(f"{size:,}" for size in options.sizes), "Ratio"], rows)


if __name__ == "__main__":
    main()
