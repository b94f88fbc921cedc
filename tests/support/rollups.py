"""Customers, orders and their lines, with a formula, a lookup and rollups over them."""

from types import SimpleNamespace

from myapp.data.operations import fields
from tests.support.deals import add_record, make_model

CUSTOMERS = [
    {"key": "name"},
    {"key": "country"},
    {"key": "tier", "type": "select", "choices": ["Gold", "Plain"]},
]
ORDERS = [{"key": "name"}, {"key": "customer", "type": "relation", "target": "customers"}]
LINES = [
    {"key": "name"},
    {"key": "order", "type": "relation", "target": "orders"},
    {"key": "total", "type": "formula", "formula": "price * quantity * (1 - discount)"},
    {"key": "price", "type": "decimal", "currency": "USD"},
    {"key": "quantity", "type": "integer"},
    {"key": "discount", "type": "decimal", "default": 0},
]


def add_formula(ws, model, key, formula, **settings):
    field = {"key": key, "type": "formula", "formula": formula, **settings}
    return ws.call(
        ws.admin, "monark_add_field", {"key": model, "field": field}, opt_ins=["data-models:pii"]
    )


def change_field(ws, model, name, **settings):
    with ws.acting_as(ws.admin) as actor:
        return fields.change_field(actor, model, name, fields.ChangeField.parse(settings))


def column(ws, model, key, user=None, **arguments):
    """By title, in the order listed."""
    page = ws.call(
        user or ws.admin, "monark_list_records", {"key": model, "limit": 100, **arguments}
    )
    return {record["title"]: record["data"][key] for record in page["items"]}


def make_shop(ws):
    for key, specs in (("customers", CUSTOMERS), ("orders", ORDERS), ("lines", LINES)):
        make_model(ws, key, specs)
    add_formula(ws, "orders", "total", "sum(lines.total)")
    add_formula(ws, "orders", "country", "customer.country")
    add_formula(ws, "customers", "revenue", "sum(orders.total)")
    records = {}
    for name, country, tier in (
        ("Ann", "France", "Gold"),
        ("Bo", "Peru", "Plain"),
        ("Cy", None, None),
    ):
        records[name] = add_record(ws, "customers", name=name, country=country, tier=tier)
    for name, customer in (("o1", "Ann"), ("o2", "Ann"), ("o3", "Bo")):
        records[name] = add_record(ws, "orders", name=name, customer=customer)
    for name, order, price, quantity, discount in (
        ("cheese", "o1", "14", 12, 0),
        ("noodles", "o1", "9.80", 10, 0),
        ("mozzarella", "o1", "34.80", 5, 0),
        ("tofu", "o2", "18.60", 9, "0.15"),
        ("apples", "o3", "42.40", 40, 0),
    ):
        values = {"order": order, "price": price, "quantity": quantity, "discount": discount}
        records[name] = add_record(ws, "lines", name=name, **values)
    return SimpleNamespace(**records)
