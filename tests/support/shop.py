"""Customers, their orders and the orders' lines, and a short way to ask about them."""

from tests.support.deals import add_record, make_model

PII = ["data-models:pii"]


def make_shop(ws):
    """Returns the records by name. The member owns order 1, and the teammate orders 2 and 3."""
    email = {"key": "email", "type": "email"}
    make_model(ws, "customers", [{"key": "name"}, {"key": "country"}, email])
    orders = [
        {"key": "name"},
        {"key": "customer", "type": "relation", "target": "customers"},
        {"key": "owner", "type": "user"},
        {"key": "placed", "type": "date"},
    ]
    make_model(ws, "orders", orders)
    lines = [
        {"key": "name"},
        {"key": "parent", "type": "relation", "target": "orders"},
        {"key": "price", "type": "decimal", "currency": "USD"},
        {"key": "qty", "type": "integer"},
    ]
    make_model(ws, "order-lines", lines)
    made = {}
    for name, country in (("Acme", "US"), ("Brot", "DE")):
        address = f"{name.lower()}@example.com"
        made[name] = add_record(ws, "customers", name=name, country=country, email=address)
    for name, customer, owner, placed in (
        ("1", "Acme", ws.member, "2027-01-10"),
        ("2", "Acme", ws.teammate, "2027-01-20"),
        ("3", "Brot", ws.teammate, "2027-02-01"),
    ):
        values = {"customer": customer, "owner": owner.id, "placed": placed}
        made[name] = add_record(ws, "orders", name=name, **values)
    for name, price, qty in (("1a", 0.1, 3), ("1b", 0.2, 1), ("2a", 10, 2), ("3a", 1.01, 5)):
        made[name] = add_record(ws, "order-lines", name=name, parent=name[0], price=price, qty=qty)
    return made


def rows(ws, user, sql, *parameters, **options):
    arguments = {"sql": sql, "parameters": list(parameters)}
    return ws.call(user, "monark_query", arguments, **options)["rows"]
