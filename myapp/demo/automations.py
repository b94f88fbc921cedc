"""Three automations on the sample company's records. None of them contacts anything outside."""

from datetime import timedelta
from typing import Any

from myapp.automations.operations.automations import create_automation, enable_automation
from myapp.automations.operations.runs import run_test
from myapp.core.util import clock
from myapp.data.operations.reads import list_records
from myapp.data.operations.writes import create_record
from myapp.demo.company import Team


def _node(node_id: str, kind: str, label: str, /, **config: object) -> dict[str, Any]:
    return {"id": node_id, "type": kind, "label": label, "config": config}


def _edges(*edges: str) -> list[dict[str, str]]:
    return [dict(zip(("source", "handle", "target"), edge.split(), strict=True)) for edge in edges]


_WON_DEAL = {
    "name": "Welcome a won deal",
    "description": "Plans the first delivery when a deal is won, and announces the big ones.",
    "graph": {
        "nodes": [
            _node(
                "start",
                "trigger.event",
                "A deal’s stage changes",
                event="record.updated",
                model="deals",
                changed=["stage"],
            ),
            _node(
                "won",
                "condition",
                "Is it won?",
                left="{{ trigger.record.data.stage }}",
                op="eq",
                right="Won",
            ),
            _node(
                "task",
                "monark_create_record",
                "Plan the first delivery",
                key="tasks",
                data={
                    "title": "Arrange the first delivery: {{ trigger.record.title }}",
                    "due": "{{ today | add_days: 3 }}",
                    "owner": "{{ trigger.record.data.owner }}",
                    "customer": "{{ trigger.record.data.customer }}",
                },
            ),
            _node(
                "big",
                "condition",
                "Is it a big one?",
                left="{{ trigger.record.data.amount }}",
                op="gte",
                right=10_000,
            ),
            _node(
                "announce",
                "notify",
                "Announce it",
                title="Won: {{ trigger.record.title }}",
                message="It is worth {{ trigger.record.data.amount }} USD.",
                link="{{ trigger.record.url }}",
            ),
        ],
        "edges": _edges("start out won", "won true task", "won true big", "big true announce"),
    },
}
_OVERDUE_TASKS = {
    "name": "Remind people of overdue tasks",
    "description": "Each weekday morning, tells the owner of every task that is past its date.",
    "graph": {
        "nodes": [
            _node("start", "trigger.schedule", "Weekday mornings", cron="0 9 * * MON-FRI"),
            _node(
                "overdue",
                "monark_list_records",
                "Find overdue tasks",
                key="tasks",
                filter=[
                    {"field": "due", "op": "lt", "value": "@today"},
                    {"field": "status", "op": "ne", "value": "Done"},
                    {"field": "owner", "op": "present"},
                ],
                limit=100,
            ),
            _node("each_task", "for_each", "For each task", items="{{ steps.overdue.items }}"),
            _node(
                "remind",
                "notify",
                "Remind its owner",
                to=["{{ item.data.owner }}"],
                title="Overdue: {{ item.title }}",
                message="It was due on {{ item.data.due }}.",
                link="{{ item.url }}",
            ),
        ],
        "edges": _edges("start out overdue", "overdue out each_task", "each_task each remind"),
    },
}
_STOCK = {
    "name": "Keep availability in step with stock",
    "description": "Takes a coffee off sale when it runs out and plans a roast, and puts it back after.",
    "graph": {
        "nodes": [
            _node(
                "start",
                "trigger.event",
                "A product’s stock changes",
                event="record.updated",
                model="products",
                changed=["stock"],
            ),
            _node(
                "in_stock",
                "condition",
                "Is any left?",
                left="{{ trigger.record.data.stock }}",
                op="gt",
                right=0,
            ),
            _node(
                "on_sale",
                "monark_update_record",
                "Put it on sale",
                id="{{ trigger.record.id }}",
                data={"available": True},
            ),
            _node(
                "off_sale",
                "monark_update_record",
                "Take it off sale",
                id="{{ trigger.record.id }}",
                data={"available": False},
            ),
            _node(
                "roast",
                "monark_create_record",
                "Plan a roast",
                key="tasks",
                data={
                    "title": "Roast more {{ trigger.record.title }}",
                    "due": "{{ today | add_days: 1 }}",
                    "owner": "Demo Roaster",
                },
            ),
        ],
        "edges": _edges(
            "start out in_stock",
            "in_stock true on_sale",
            "in_stock false off_sale",
            "off_sale out roast",
        ),
    },
}


def seed(team: Team) -> None:
    admin = team.as_person(team.admin)
    won, overdue, stock = (
        create_automation(admin, one).id for one in (_WON_DEAL, _OVERDUE_TASKS, _STOCK)
    )
    for automation_id in (won, overdue, stock):
        enable_automation(admin, {"id": automation_id, "enabled": True})

    def first(key: str, field: str, value: object) -> str:
        matching = {"key": key, "filter": [{"field": field, "value": value}]}
        return str(list_records(admin, matching).items[0]["id"])

    yesterday = clock.today(admin.timezone) - timedelta(days=1)
    late = {"title": "Order more sample bags", "due": str(yesterday)}
    create_record(admin, {"key": "tasks", "data": late})
    # A run of each, so that there is history to look at, and something in the inbox.
    run_test(admin, {"id": won, "recordId": first("deals", "stage", "Won"), "dryRun": True})
    run_test(admin, {"id": overdue})
    run_test(admin, {"id": stock, "recordId": first("products", "stock", 0), "dryRun": True})
