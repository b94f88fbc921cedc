"""The table that the data benchmarks use. Each project is mentioned by one row in 100."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from myapp.accounts.actors import host_actor
from myapp.core.db.transactions import transaction
from myapp.data import catalog
from myapp.data.operations.models import create_model
from myapp.data.record_ids import record_id
from myapp.data.storage import store
from myapp.data.storage.tables import analyze
from myapp.data.types.base import Context

COMPANIES = ["Acme", "Globex", "Initech", "Umbrella", "Hooli", "Stark", "Wayne"]
STAGES = ["lead", "qualified", "proposal", "won", "lost"]
PROJECTS = [
    start + end
    for start in ("zeph", "quor", "vell", "marn", "tosk", "brix", "halv", "jund", "korr", "pell")
    for end in ("yr", "ax", "um", "ia", "ot", "en", "us", "ik", "ow", "ad")
]
FIELDS = [
    {"key": "title"},
    {"key": "notes", "type": "long_text"},
    {"key": "amount", "type": "decimal", "currency": "USD"},
    {"key": "stage", "type": "select", "choices": STAGES},
    {"key": "due", "type": "date"},
    {"key": "owner_email", "type": "email", "personal": False},
]
NEW_DEAL = {
    "title": "Benchmark deal",
    "notes": "Created by the load test.",
    "amount": 1234.56,
    "stage": "lead",
    "due": "2027-06-01",
    "owner_email": "owner1@example.com",
}


def deal(number: int) -> dict[str, Any]:
    """The row with this number, counted from 1. No other row has "Call <number>:" in it."""
    return {
        "title": f"{COMPANIES[number % 7]} deal {number}",
        "notes": (
            f"Call {number}: went through prices, the rollout plan and the security review. We owe "
            f"them a revised proposal, then a meeting with procurement. Project {PROJECTS[number % 100]}."
        ),
        "amount": number * 7919 % 10_000_000 / 100,
        "stage": STAGES[number % 5],
        "due": str(date(2027, 1, 1) + timedelta(days=number % 365)),
        "owner_email": f"owner{number % 50}@example.com",
    }


def _stored(number: int) -> Iterable[object]:
    values = deal(number)
    return (values | {"amount": round(values["amount"] * 100)}).values()


def seed_deals(count: int, key: str = "deals") -> list[str]:
    """Make the model inside an app context, and return the ids of its records."""
    create_model(host_actor(), {"key": key, "fields": FIELDS})
    model, context, ids = catalog.model_by_key(key), Context(host_actor()), list[str]()
    columns = [field.column for field in model.fields]
    with transaction():
        for first in range(1, count + 1, 2000):
            numbers = range(first, min(first + 2000, count + 1))
            chunk = [dict(zip(columns, _stored(number), strict=True)) for number in numbers]
            ids += [
                record_id(model.id, row["id"]) for row in store.insert_rows(model, chunk, context)
            ]
        analyze(model.table)
    return ids
