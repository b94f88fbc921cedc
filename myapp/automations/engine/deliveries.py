"""A webhook's call becomes one run, however often it is delivered, and may wait for its reply."""

import threading
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from myapp.automations.catalog import Known
from myapp.automations.engine.starting import start_live
from myapp.automations.graph.plan import saved_plan
from myapp.automations.models import Run, Step
from myapp.automations.nodes.webhook import REPLY
from myapp.core.db import db
from myapp.core.db.transactions import lock, release_connection
from myapp.core.util.ids import digest

REPLY_SECONDS = 9

_POLL_SECONDS = 0.05
# Each holds one of the server's threads. Further callers are told at once that the run has begun.
_waiting = threading.BoundedSemaphore(8)


def start_once(
    automation: Known, payload: dict[str, Any], caused_by: Sequence[str], delivery: object
) -> str:
    """A run that is to answer takes its first database steps here, and needs no worker for that."""
    key = digest(str(delivery)) if delivery else None
    if key:
        lock(f"delivery:{key}")
        earlier = select(Run.id).filter_by(automation_id=automation.id, delivery=key)
        if run_id := db.session.scalar(earlier):
            return run_id
    at_once = bool(reply_nodes(automation.graph_id))
    return start_live(automation, payload, caused_by, delivery=key, at_once=at_once)


def reply_nodes(graph_id: str) -> list[str]:
    return [node.id for node in saved_plan(graph_id).graph.nodes if node.type == REPLY]


def reply_of(run_id: str) -> tuple[str, dict[str, Any] | None]:
    """The run's status, and the output of its reply step if it has come to one in time."""
    may_wait = _waiting.acquire(blocking=False)
    deadline = time.monotonic() + REPLY_SECONDS * may_wait
    try:
        while True:
            run = db.session.execute(select(Run.status, Run.graph_id).filter_by(id=run_id)).first()
            if run is None:
                return "cancelled", None
            replies = select(Step.output).filter_by(run_id=run_id, status="succeeded")
            first = replies.where(Step.node_id.in_(reply_nodes(run.graph_id)))
            reply = db.session.scalar(first.order_by(Step.position).limit(1))
            if reply or run.status not in ("pending", "running") or time.monotonic() > deadline:
                return run.status, reply
            release_connection()
            time.sleep(_POLL_SECONDS)
    finally:
        if may_wait:
            _waiting.release()
