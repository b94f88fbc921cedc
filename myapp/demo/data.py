"""Customers, products, deals and tasks of a coffee roaster."""

import random
from datetime import timedelta
from typing import Any

from myapp.core.util import clock
from myapp.data.operations.models import create_model
from myapp.data.operations.writes import create_record
from myapp.demo.company import Team

_CUSTOMERS = [
    ("Harbour Street Café", "Café", "Portland"),
    ("Juniper Bakery", "Café", "Seattle"),
    ("The Reading Room", "Café", "Tacoma"),
    ("Lakeside Hotel", "Hotel", "Spokane"),
    ("Old Mill Inn", "Hotel", "Bend"),
    ("Northgate Coworking", "Office", "Seattle"),
    ("Fernhill Architects", "Office", "Portland"),
    ("Corner Pantry", "Grocer", "Olympia"),
    ("Green Basket Market", "Grocer", "Eugene"),
    ("Trailhead Kitchen", "Restaurant", "Boise"),
    ("Saffron Table", "Restaurant", "Bellingham"),
    ("Station Espresso", "Café", "Salem"),
]
_PRODUCTS = [
    ("House Blend", "Medium", 21.5, 340, ["Chocolate", "Nutty"]),
    ("Yirgacheffe", "Light", 29, 85, ["Floral", "Citrus"]),
    ("Huila Reserve", "Medium", 26.75, 120, ["Caramel", "Citrus"]),
    ("Night Shift Espresso", "Dark", 23, 260, ["Chocolate", "Caramel"]),
    ("Nyeri Peaberry", "Light", 32.4, 0, ["Berry", "Floral"]),
    ("Swiss Water Decaf", "Medium", 24.9, 45, ["Nutty", "Caramel"]),
]
_OFFERS = ["Espresso supply", "Filter coffee trial", "Grinder lease"]
_STAGES = ["Lead", "Tasting", "Proposal", "Won", "Lost"]
_TASKS = [
    "Send samples",
    "Book a tasting",
    "Check the grinder settings",
    "Draft the price list",
    "Train the baristas",
    "Chase the invoice",
]
_OWNER = {"key": "owner", "type": "user", "default": "@me"}
_CUSTOMER = {"key": "customer", "type": "relation", "target": "customers"}
_MODELS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "customers": (
        "Cafés, hotels and offices that buy from us.",
        [
            {"key": "name", "required": True, "unique": True},
            {"key": "kind", "type": "select", "choices": sorted({row[1] for row in _CUSTOMERS})},
            {"key": "city"},
            {"key": "email", "type": "email"},
            {"key": "phone", "type": "phone"},
            {"key": "website", "type": "url"},
            _OWNER,
        ],
    ),
    "products": (
        "What we roast, and what is in stock.",
        [
            {"key": "name", "required": True},
            {"key": "roast", "type": "select", "choices": ["Light", "Medium", "Dark"]},
            {"key": "price", "label": "Price per kg", "type": "decimal", "currency": "USD"},
            {"key": "stock", "label": "Stock in kg", "type": "integer"},
            {
                "key": "flavours",
                "type": "multi_select",
                "choices": sorted({note for row in _PRODUCTS for note in row[4]}),
            },
            {"key": "available", "type": "boolean", "default": True},
        ],
    ),
    "deals": (
        "Wholesale offers, from first call to contract.",
        [
            {"key": "name", "required": True},
            _CUSTOMER,
            {"key": "stage", "type": "select", "choices": _STAGES, "default": "Lead"},
            {"key": "amount", "type": "decimal", "currency": "USD"},
            {"key": "due", "type": "date", "help": "When we expect an answer."},
            _OWNER,
            {"key": "products", "type": "relation", "target": "products", "multiple": True},
            {"key": "notes", "type": "long_text"},
            {"key": "contract", "type": "file"},
        ],
    ),
    "tasks": (
        "Who does what, by when.",
        [
            {"key": "title", "required": True},
            {
                "key": "status",
                "type": "select",
                "choices": ["To do", "Doing", "Done"],
                "default": "To do",
            },
            {"key": "due", "type": "date"},
            _OWNER,
            _CUSTOMER,
        ],
    ),
}


def seed(team: Team) -> None:
    for key, (description, fields) in _MODELS.items():
        create_model(
            team.as_person(team.admin), {"key": key, "description": description, "fields": fields}
        )
    chance, today = random.Random(7), clock.today("UTC")  # noqa: S311
    staff = [team.admin, team.sales, team.roaster]

    def add(key: str, **data: object) -> str:
        return create_record(team.as_person(chance.choice(staff)), {"key": key, "data": data}).id

    def soon() -> str:
        return str(today + timedelta(days=chance.randint(-10, 24)))

    products = [
        add(
            "products",
            name=name,
            roast=roast,
            price=price,
            stock=stock,
            flavours=notes,
            available=stock > 0,
        )
        for name, roast, price, stock, notes in _PRODUCTS
    ]
    for number, (name, kind, city) in enumerate(_CUSTOMERS):
        host = f"{name.removeprefix('The ').split()[0].lower()}.example.com"
        contact = {"email": f"orders@{host}", "phone": f"+1 206 555 01{number:02}", "website": host}
        customer = add("customers", name=name, kind=kind, city=city, **contact)
        for offer in chance.sample(_OFFERS, 2):
            add(
                "deals",
                name=f"{offer} for {name}",
                customer=customer,
                stage=chance.choice(_STAGES),
                amount=chance.randrange(800, 24_000, 50),
                due=soon(),
                products=chance.sample(products, 2),
                notes=f"They use about {chance.randrange(5, 60, 5)} kg a month.",
            )
        status = chance.choice(["To do", "To do", "Doing", "Done"])
        add(
            "tasks",
            title=f"{chance.choice(_TASKS)}: {name}",
            status=status,
            due=soon(),
            customer=customer,
        )
