"""Automations and conversations. One of each is really run, and then copied."""

from itertools import cycle
from typing import Any

from benchmarks.wide.seeding.bulk import Known, insert_all, moments, rows_of
from benchmarks.wide.sizes import Size
from myapp.accounts.actors import actor_for
from myapp.assistant.models import Call, ChatMessage, Conversation, TokenUse
from myapp.assistant.search import index_changed
from myapp.automations.models import Run, Step
from myapp.automations.operations.automations import create_automation, enable_automation
from myapp.automations.operations.runs import run_test
from myapp.core.db.transactions import transaction
from myapp.core.util.ids import new_id
from myapp.inbox.models import Notification
from tests.support.chat import Chat, Stream
from tests.support.workspace import Someone, Workspace

_SAID = "Most of the open deals are waiting for a revised proposal or a security review. " * 5


def graph(trigger: str, **config: object) -> dict[str, Any]:
    test = {"left": "won", "op": "eq", "right": "won"}
    return {
        "nodes": [
            {"id": "start", "type": f"trigger.{trigger}", "config": config},
            {"id": "check", "type": "condition", "config": test},
            {"id": "tell", "type": "notify", "config": {"message": "Something changed"}},
        ],
        "edges": [
            {"source": "start", "target": "check"},
            {"source": "check", "target": "tell", "handle": "true"},
        ],
    }


def seed(ws: Workspace, size: Size, known: Known) -> Known:
    return _automations(ws, size, known) | _conversations(ws, size, known)


def _automations(ws: Workspace, size: Size, known: Known) -> Known:
    with ws.context(), transaction():
        admin, ids = actor_for(known["admin"], "web"), []
        for number in range(size.automations):
            model = f"tasks-{number % size.small_models}" if number else "deals"
            steps = graph("event", event="record.updated", model=model, changed=["stage"])
            ids.append(create_automation(admin, {"name": f"Watch {number}", "graph": steps}).id)
        for one in ids:
            enable_automation(admin, {"id": one, "enabled": True})
        run_test(admin, {"id": ids[0], "recordId": known["deal"]})
    ws.run_jobs()
    with ws.context(), transaction():
        (run,), done = rows_of(Run), rows_of(Step)
        (notice,) = rows_of(Notification, source_id=run["id"])
        runs = [
            run | {"id": new_id("run"), "created_at": at, "started_at": at, "finished_at": at}
            for at in moments(size.runs, days=25)
        ]
        insert_all(Run, runs)
        insert_all(Step, (step | {"run_id": one["id"]} for one in runs for step in done))
        own = notice | {"user_id": known["member"]}
        times = moments(size.own_notifications, days=80)
        insert_all(Notification, (own | {"id": new_id("ntf"), "created_at": at} for at in times))
    return {"automation": ids[0], "run": run["id"]}


def _conversations(ws: Workspace, size: Size, known: Known) -> Known:
    chat = Chat(ws, Someone(known["member"], "", ""))
    Stream(chat.submit_form("monark_list_records", {"arg.key": "deals", "run": ""}))
    with ws.context(), transaction():
        (first,), messages, (call,) = rows_of(Conversation), rows_of(ChatMessage), rows_of(Call)

        def copy(turns: int, **changes: object) -> str:
            own, starts = {"conversation_id": new_id("cnv")}, range(0, turns * 2, 2)
            extent = {"id": own["conversation_id"], "length": turns * 2, "turn_start": starts[-1]}
            insert_all(Conversation, [first | extent | changes])
            insert_all(
                ChatMessage,
                (
                    one | own | {"position": start + one["position"], "text": _SAID}
                    for start in starts
                    for one in messages
                ),
            )
            calls = [{"id": new_id("cal"), "position": start + 1} for start in starts[::5]]
            insert_all(Call, (call | own | one for one in calls))
            return own["conversation_id"]

        for at in moments(size.own_conversations):
            copy(5, asked_at=at)
        long_one = copy(size.turns_of_one_conversation)
        used = {"model": "sample", "input": 5000, "cached": 4000, "output": 200}
        steps = enumerate(zip(moments(size.model_steps), cycle(known["users"])))
        insert_all(
            TokenUse,
            (
                used | {"at": at, "user_id": user, "conversation_id": f"{user}{number // 2000}"}
                for number, (at, user) in steps
            ),
        )
        index_changed()  # As the worker would have.
    return {"conversation": long_one, "call": call["id"]}
