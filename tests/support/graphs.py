"""Short ways to write automations, and to run them."""

from itertools import pairwise

from sqlalchemy import select

from myapp.automations.models import Run
from myapp.core.db import db
from myapp.inbox.models import Notification
from tests.support.deals import add_record, make_model


def node(node_id, kind, /, **config):
    return {"id": node_id, "type": kind, "config": config}


MANUAL = node("start", "trigger.manual")


def on(event, **config):
    return node("start", "trigger.event", event=event, **config)


def create(node_id, key="tasks", /, **data):
    return node(node_id, "monark_create_record", key=key, data=data)


def graph(*nodes, edges=None):
    """`edges` is like "start a, a:true b". Without it, each node follows the one before."""
    if edges is None:
        first = {"condition": ":true", "for_each": ":each"}
        pairs = pairwise(nodes)
        edges = ",".join(f"{a['id']}{first.get(a['type'], '')} {b['id']}" for a, b in pairs)
    parsed = []
    for edge in filter(None, edges.split(",")):
        start, target = edge.split()
        source, _, handle = start.partition(":")
        parsed.append({"source": source, "target": target, "handle": handle or "out"})
    return {"nodes": list(nodes), "edges": parsed}


def save(ws, *nodes, edges=None, user=None, name="Test", enabled=False):
    """Create an automation, and return its id."""
    arguments = {"name": name, "graph": graph(*nodes, edges=edges)}
    automation_id = ws.call(user or ws.admin, "automation_create", arguments)["id"]
    if enabled:
        ws.call(user or ws.admin, "automation_enable", {"id": automation_id, "enabled": True})
    return automation_id


def start(ws, automation_id, payload=None, *, user=None, **arguments):
    """Start a test, run what is due, and return the run as its user sees it."""
    arguments |= {"id": automation_id, "payload": payload or {}}
    run_id = ws.call(user or ws.admin, "automation_test", arguments)["runId"]
    ws.run_jobs()
    return get_run(ws, run_id, user)


def run_steps(ws, *steps, edges=None, payload=None, **arguments):
    """Test these steps after a manual trigger."""
    return start(ws, save(ws, MANUAL, *steps, edges=edges), payload, **arguments)


def get_run(ws, run_id, user=None, **options):
    return ws.call(user or ws.admin, "automation_get_run", {"runId": run_id}, **options)


def statuses(run):
    return [(step["nodeId"], step["status"]) for step in run["steps"][1:]]


def stored_runs(ws):
    with ws.context():
        return db.session.scalars(select(Run).order_by(Run.id)).all()


def inbox(ws, user, *, every_kind=False):
    """The plain notes, without assignments, mentions and the like."""
    with ws.context():
        mine = select(Notification).filter_by(user_id=user.id)
        mine = (
            mine
            if every_kind
            else mine.where(
                Notification.title + Notification.message != "", Notification.kind != "approval"
            )
        )
        return db.session.scalars(mine.order_by(Notification.id)).all()


STOCK_STEPS = (
    node("get", "monark_get_record", id="{{ trigger.record.data.stock }}"),
    node(
        "take",
        "monark_update_record",
        id="{{ steps.get.id }}",
        data={"qty": "{{ steps.get.data.qty | minus: 1 }}"},
    ),
)


def stock_of_100(ws):
    """Make the models that `STOCK_STEPS` work on, and return the one record in stock."""
    make_model(ws, "stock", [{"key": "name"}, {"key": "qty", "type": "integer"}])
    make_model(ws, "orders", [{"key": "stock", "type": "relation", "target": "stock"}])
    return add_record(ws, "stock", name="Tea", qty=100)
