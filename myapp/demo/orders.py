"""Two years of orders with their lines, and a dashboard of them."""

import random
from datetime import timedelta
from typing import Any

from myapp.analysis.dashboards.operations import create_dashboard
from myapp.analysis.questions.base import Definition
from myapp.analysis.questions.saved_views import ViewRecords
from myapp.analysis.questions.statements import Statement
from myapp.analysis.questions.summaries import Summary
from myapp.analysis.questions.summary_parts import Grouping, Measure, summary_path
from myapp.analysis.schemas import DashboardSettings, TileSettings
from myapp.core.actor import Actor
from myapp.core.util import clock
from myapp.data.access import access_model
from myapp.data.operations.bulk.batches import write_records
from myapp.data.operations.models import create_model
from myapp.data.operations.reads import list_records
from myapp.data.saved_views import list_views
from myapp.data.schemas import MAX_BATCH, ListRecords
from myapp.demo.company import Team

_ORDERS, _DAYS = 200, 730
_LARGEST = """\
select o.id as "order", o.customer, sum(l.price * l.kg) as revenue
from order_lines l join orders o on o.id = l."order"
where o.placed between $from and $to
group by all order by revenue desc limit 7"""
_MODELS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "orders": (
        "What customers have bought.",
        [
            {"key": "name", "label": "Number", "required": True, "unique": True},
            {"key": "customer", "type": "relation", "target": "customers"},
            {"key": "placed", "type": "date", "default": "@today"},
            {"key": "channel", "type": "select", "choices": ["Web shop", "Sales visit"]},
            {"key": "owner", "type": "user", "default": "@me"},
        ],
    ),
    "order-lines": (
        "Each coffee of an order.",
        [
            {"key": "name", "required": True},
            {"key": "order", "type": "relation", "target": "orders"},
            {"key": "product", "type": "relation", "target": "products"},
            {"key": "kg", "label": "Weight in kg", "type": "integer"},
            {"key": "price", "label": "Price per kg", "type": "decimal", "currency": "USD"},
        ],
    ),
}


def seed(team: Team) -> None:
    for key, (description, fields) in _MODELS.items():
        model = {"key": key, "description": description, "fields": fields}
        create_model(team.as_person(team.admin), model)
    admin = team.as_person(team.admin)
    _add_orders(admin, [team.admin, team.sales, team.sales, team.roaster])
    _add_dashboard(admin)


def _add_orders(admin: Actor, owners: list[str]) -> None:
    chance, today = random.Random(11), clock.today("UTC")  # noqa: S311
    customers, products = (
        list_records(admin, {"key": key, "sort": "name"}).items for key in ("customers", "products")
    )
    # Trade grows, so more of them are recent.
    ages = [int(_DAYS * (1 - (n / _ORDERS) ** 0.7)) for n in range(1, _ORDERS + 1)]
    orders = [
        {
            "name": f"SO-{1001 + number}",
            "customer": chance.choice(customers)["id"],
            "placed": str(today - timedelta(age)),
            "channel": chance.choice(["Web shop", "Web shop", "Sales visit"]),
            "owner": chance.choice(owners),
        }
        for number, age in enumerate(ages)
    ]
    lines = [
        {
            "name": f"{order['name']} {product['title']}",
            "order": order_id,
            "product": product["id"],
            "kg": chance.randrange(10, 45, 5) * (2 if product["title"] == "House Blend" else 1),
            "price": product["data"]["price"],
        }
        for order, order_id in zip(orders, _add(admin, "orders", orders), strict=True)
        for product in chance.sample(products, 2)
    ]
    _add(admin, "order-lines", lines)


def _add(admin: Actor, key: str, records: list[dict[str, Any]]) -> list[str]:
    batches = (records[start : start + MAX_BATCH] for start in range(0, len(records), MAX_BATCH))
    written = (write_records(admin, {"key": key, "create": batch}) for batch in batches)
    return [made.id for result in written for made in result.created]


def _add_dashboard(admin: Actor) -> None:
    def summary(key: str, dated_by: str, measure: str, *groups: str) -> Definition:
        access = access_model(admin, key, "read")
        op, *of = measure.split()
        groupings = [
            Grouping(summary_path(access, name, "groupBy"), period)
            for name, _, period in (group.partition(":") for group in groups)
        ]
        return Summary(
            access,
            ListRecords(key=key),
            Measure(op, *(summary_path(access, name, "metric") for name in of)),
            groupings,
            dated_by=summary_path(access, dated_by, "dateField"),
        ).definition()

    def revenue(*groups: str) -> Definition:
        return summary("order-lines", "order.placed", "sum price kg", *groups)

    overdue = next(view for view in list_views(admin, "deals") if view.name == "Overdue")
    tiles = [
        ("Revenue", "number", revenue()),
        ("Orders", "number", summary("orders", "placed", "count")),
        ("Coffee sold, in kg", "number", summary("order-lines", "order.placed", "sum kg")),
        ("Average price per kg", "number", summary("order-lines", "order.placed", "avg price")),
        ("Revenue by month", "lines", revenue("order.placed:month")),
        ("Revenue by coffee", "shares", revenue("product")),
        ("Revenue by kind of customer", "bars", revenue("order.customer.kind")),
        (
            "Orders by channel",
            "bars",
            summary("orders", "placed", "count", "placed:month", "channel"),
        ),
        ("Best customers", "table", revenue("order.customer")),
        ("Largest orders", "table", Statement(admin, _LARGEST).definition()),
    ]
    deals = TileSettings(title="Overdue deals", width="full")
    create_dashboard(
        admin,
        DashboardSettings(name="Sales", shared=True, range="12-months"),
        [
            *(
                (TileSettings.parse({"title": name, "kind": kind}), one)
                for name, kind, one in tiles
            ),
            (deals, ViewRecords.named(admin, "deals", overdue.id).definition()),
        ],
    )
