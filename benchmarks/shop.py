"""Customers, their orders and the orders' lines, for the benchmarks of linked records."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx2
from sqlalchemy import text

from benchmarks.harness import Bench, served, workspace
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

COUNTRIES = 21
LINES_AN_ORDER, LINES_A_CUSTOMER = 4, 200
_MONEY = {"type": "decimal", "currency": "USD"}


def customer_of(order: int, lines: int) -> int:
    """Records are counted from 0."""
    return order * 7919 % (lines // LINES_A_CUSTOMER)


def country_of(customer: int) -> str:
    return f"Country {customer % COUNTRIES}"


def line_values(line: int) -> tuple[str, int, int]:
    """Its product, price in cents and quantity."""
    return f"Product {line * 31 % 77}", line * 7919 % 10_000, line % 9 + 1


def seed_shop(lines: int) -> list[str]:
    """Make the models inside an app context, and return the lines' ids."""
    name = {"key": "name"}
    customers = _fill(
        "customers",
        [name, {"key": "country"}],
        lines // LINES_A_CUSTOMER,
        lambda n: [f"C{n}", country_of(n)],
    )
    orders = _fill(
        "orders",
        [name, {"key": "customer", "type": "relation", "target": "customers"}],
        lines // LINES_AN_ORDER,
        lambda n: [f"O{n}", codec.dumps([customers[customer_of(n, lines)]])],
    )
    parent = {"key": "parent", "type": "relation", "target": "orders"}
    return _fill(
        "lines",
        [{"key": "product"}, {"key": "price", **_MONEY}, {"key": "qty", "type": "integer"}, parent],
        lines,
        lambda n: [*line_values(n), codec.dumps([orders[n // LINES_AN_ORDER]])],
    )


@contextmanager
def served_shop(lines: int, on_postgres: bool) -> Iterator[tuple[Bench, httpx2.Client, list[str]]]:
    """The workspace, a client with the member's token, and the lines' ids."""
    with ExitStack() as running:
        database_url = running.enter_context(own_postgres())[0] if on_postgres else ""
        bench = running.enter_context(workspace(database_url))
        with bench.app.app_context():
            ids = seed_shop(lines)
        if on_postgres:
            run_sql(database_url, "VACUUM ANALYZE")
        url = running.enter_context(served(bench, "--workers", "1", "--no-worker"))
        headers = {"Authorization": f"Bearer {bench.member_token}"}
        yield bench, httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60), ids


def by_hand(bench: Bench, sql: str) -> list[Any]:
    """In `sql`, `{lines}` is a table, `{price}` a column and `{parent_set}` a set of links."""
    with bench.app.app_context():
        names: dict[str, object] = {}
        for key, model in catalog.models().items():
            names[key] = model.table.name
            for field in model.fields:
                names |= {field.key: field.column, f"{field.key}_set": field.link_set}
        return list(db.session.execute(text(sql.format(**names))))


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
