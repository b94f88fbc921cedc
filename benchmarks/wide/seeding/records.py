"""Companies, their deals, a model of 100 fields, and many small models."""

import random
from collections.abc import Callable
from datetime import timedelta
from io import BytesIO
from typing import Any

from benchmarks.wide.seeding.bulk import Known
from benchmarks.wide.sizes import Size
from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.util import clock, codec
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.operations.attachments import upload_file
from myapp.data.operations.fields import add_field
from myapp.data.operations.models import create_model
from myapp.data.operations.rules import set_row_rule
from myapp.data.operations.writes import update_record
from myapp.data.record_ids import record_id
from myapp.data.saved_views import ViewSettings, create_view
from myapp.data.schemas import ListRecords, Selection
from myapp.data.storage import store
from myapp.data.storage.tables import analyze
from myapp.data.types.dates import to_micros
from tests.support.workspace import Workspace

STAGES = ["lead", "qualified", "proposal", "won", "lost"]
TAGS = ["renewal", "urgent", "partner", "export", "pilot", "annual"]
# Every so many deals are in the trash.
TRASHED = 21
_NOTES = "Went through prices, the rollout plan and the security review with their buyers."
_OWNER = {"key": "owner", "type": "user"}
_STAGE = {"key": "stage", "type": "select", "choices": STAGES}
_DUE = {"key": "due", "type": "date"}
_AMOUNT = {"key": "amount", "type": "decimal", "currency": "USD"}
_COMPANY = {"key": "company", "type": "relation", "target": "companies"}
_DEAL_FIELDS = [
    {"key": "name"},
    _COMPANY,
    _STAGE,
    _AMOUNT,
    _DUE,
    _OWNER,
    {"key": "tags", "type": "multi_select", "choices": TAGS},
    {"key": "call", "type": "datetime"},
    {**_COMPANY, "key": "partners", "multiple": True},
    {"key": "notes", "type": "long_text"},
    {"key": "contract", "type": "file"},
]
_FORMULAS = [
    ("deals", "weighted", "amount * 0.4"),
    ("companies", "pipeline", "sum(deals_by_company.amount)"),
]
_ASSET_KINDS: list[dict[str, Any]] = [{"type": "text"}, _AMOUNT, _STAGE, _DUE, {"type": "integer"}]
ASSET_KEYS = [f"c{number}" for number in range(100)]


def seed(ws: Workspace, size: Size, known: Known) -> Known:
    chance, now, users = random.Random(1), clock.now(), known["users"]

    def day() -> str:
        return str(now.date() + timedelta(days=chance.randint(-365, 365)))

    def links(count: int) -> str:
        # One company has a twentieth of all links.
        first = companies[0] if chance.random() < 0.05 else chance.choice(companies)
        return codec.dumps(list(dict.fromkeys([first, *chance.sample(companies, count - 1)])))

    def company(number: int) -> list[Any]:
        return [f"Company {number}", f"orders{number}@example.com", chance.choice(users)]

    def deal(number: int) -> list[Any]:
        return [
            *(f"Deal {number}", links(1), STAGES[number % 5], chance.randrange(10**7), day()),
            chance.choice(users),
            codec.dumps([tag for tag in TAGS if chance.random() < 0.2] or TAGS[-1:]),
            to_micros(now + timedelta(hours=chance.randint(-8760, 8760))),
            *(links(3), _NOTES + " Project zephyr." * (number % 100 == 0), None),
        ]

    def asset(number: int) -> list[Any]:
        return [f"Asset {number}", number * 100, STAGES[number % 5], day(), number] * 20

    def task(number: int) -> list[Any]:
        return [f"Task {number}", STAGES[number % 5], day(), chance.choice(users), links(1)]

    with ws.context(), transaction():
        admin = known["admin"]
        fields: list[Any] = [{"key": "name"}, {"key": "email", "type": "email"}, _OWNER]
        companies = _fill(admin, "companies", fields, size.companies, company)
        deals = _fill(admin, "deals", _DEAL_FIELDS, size.deals // 20 * TRASHED, deal, TRASHED)
        fields = [{**_ASSET_KINDS[n % 5], "key": key} for n, key in enumerate(ASSET_KEYS)]
        assets = _fill(admin, "assets", fields, size.assets, asset)
        for number in range(size.small_models):
            # One in four links to companies.
            fields = [{"key": "name"}, _STAGE, _DUE, _OWNER, _COMPANY][: 4 if number % 4 else 5]
            _fill(admin, f"tasks-{number}", fields, 100, task)
        actor = actor_for(admin, "web")
        for key, name, formula in _FORMULAS:
            add_field(
                actor, {"key": key, "field": {"key": name, "type": "formula", "formula": formula}}
            )
        _set_rules(actor, known["role_ids"], companies)
        file = upload_file(actor, BytesIO(b"Sample"), "contract.txt").id
        # Within all three rules.
        shared = {"owner": known["by-owner"], "company": companies[1], "tags": ["urgent"]}
        update_record(actor, {"id": deals[0], "data": {"contract": file, **shared}})
        for amount in range(size.versions_of_one_record):
            update_record(actor, {"id": deals[0], "data": {"amount": amount}})
        largest = ListRecords.parse({"key": "deals", "sort": "-amount"})
        view = create_view(actor, ViewSettings(name="Largest", shared=True), largest)
    return {
        "deal": deals[0],
        "deal_count": len(deals),
        "some_deals": deals[1 : len(deals) : len(deals) // 2000][:2000],
        "company": companies[0],
        "asset": assets[0],
        "deal_file": file,
        "view": view,
    }


def _fill(
    user_id: str,
    key: str,
    fields: list[Any],
    count: int,
    stored: Callable[[int], list[Any]],
    trashed: int = 0,
) -> list[str]:
    """Make a model with records, and return the ids of those outside the trash."""
    actor = actor_for(user_id, "web")
    create_model(actor, {"key": key, "fields": fields})
    model = catalog.model_by_key(key)
    context, columns = access_to(actor, model).context, [field.column for field in model.fields]
    ids, deleted = [], {"deleted_at": to_micros(clock.now())}
    for first in range(0, count, 2100):
        numbers = range(first, min(first + 2100, count))
        chunk = [dict(zip(columns, stored(number), strict=False)) for number in numbers]
        rows = store.insert_rows(model, chunk, context)
        if trashed:
            going = slice(trashed - 1, None, trashed)
            store.update_rows(model, [(row, deleted) for row in rows[going]], context)
            del rows[going]
        ids += [record_id(model.id, row["id"]) for row in rows]
    analyze(model.table)
    return ids


def _set_rules(actor: Actor, role_ids: dict[str, str], companies: list[str]) -> None:
    mine = {"field": "owner", "value": "@me"}
    rules = {
        "by-owner": [mine],
        "by-company": [{"field": "company", "op": "in", "values": companies[1:21]}],
        "by-either": [mine, {"field": "tags", "value": "urgent"}],
    }
    for role, conditions in rules.items():
        rule = Selection.parse({"key": "deals", "filter": conditions, "match": "any"})
        set_row_rule(actor, role_ids[role], rule)
