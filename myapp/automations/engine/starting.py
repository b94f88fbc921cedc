"""Creates runs, in the transaction of whatever causes them."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import insert

from myapp.accounts import directory
from myapp.automations import catalog
from myapp.automations.catalog import Known
from myapp.automations.engine.jobs import advance, take_first_steps, tell_owner
from myapp.automations.models import Mode, Run
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.db import Base, direct
from myapp.core.db.cache import cached
from myapp.core.errors import Unauthenticated
from myapp.core.registry import permission_catalog, registry
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.core.web.urls import links_for_others
from myapp.data.changes import RECORD

MAX_CHAIN = 10
OWNER_GONE = "Its owner has been deactivated. Save it, or switch it on again, to take it over."

_INSERT = insert(Base.metadata.tables[Run.__tablename__])


def start_live(
    automation: Known,
    payload: dict[str, Any],
    caused_by: Sequence[str] = (),
    *,
    delivery: str | None = None,
    at_once: bool = False,
) -> str:
    """`at_once` takes its first steps in this transaction."""
    if stop := _why_stop(automation, caused_by):
        return _insert(
            automation, payload=None, caused_by=list(caused_by), **_over("cancelled", stop)
        )
    try:
        permissions = automation.live_actor().permissions
    except Unauthenticated:
        return note_failed_start(automation, OWNER_GONE)
    values = {"payload": payload, "permissions": _broadest(permissions), "delivery": delivery}
    if not at_once:
        return _queue(automation, caused_by=list(caused_by), **values)
    run_id = _insert(automation, caused_by=list(caused_by), **values)
    take_first_steps(run_id)
    return run_id


def record_payload(actor: Actor, record_id: str) -> dict[str, Any] | None:
    """The record as it is now, or None if the actor may not read it."""
    with links_for_others():
        event = registry().events["record.created"]
        payload = event.payload(actor, Entry(event.name, RECORD, record_id))
    return payload and {"record": payload["record"]}


def start_test(automation: Known, caller: Actor, payload: dict[str, Any], mode: Mode) -> str:
    """It acts as the caller, with those of their opt-in permissions that are also ticked for it."""
    opt_ins = [key for key in automation.opt_ins if caller.can(key)]
    known = permission_catalog()
    # An agent may have put personal data in the payload, so its opt-ins guard the run's data too.
    held = frozenset(
        key
        for key in caller.permissions
        if not known[key].browser_only
        and (caller.is_agent or key in opt_ins or not known[key].opt_in)
    )
    return _queue(
        automation,
        payload=payload,
        mode=mode,
        user_id=caller.me,
        opt_ins=opt_ins,
        permissions=_broadest(held),
    )


def note_failed_start(automation: Known, reason: str) -> str:
    """A trigger that cannot become a run is still seen, and its owner is told."""
    run_id = _insert(automation, payload=None, **_over("failed", reason))
    tell_owner(automation.id, run_id, reason)
    return run_id


def _why_stop(automation: Known, caused_by: Sequence[str]) -> str | None:
    if automation.id in caused_by:
        ring = _names([*caused_by[caused_by.index(automation.id) :], automation.id])
        return f"Stopped to break a cycle: {ring} would loop for ever."
    if len(caused_by) >= MAX_CHAIN:
        return f"Stopped: at most {MAX_CHAIN} automations may trigger one another in a row."
    return None


def _names(automation_ids: Iterable[str]) -> str:
    known = catalog.known()
    return " → ".join(known[one].name if one in known else "(deleted)" for one in automation_ids)


@cached
def _broadest(permissions: frozenset[str]) -> tuple[str, ...]:
    return tuple(directory.broadest(permissions))


def _over(status: str, reason: str) -> dict[str, Any]:
    return {"status": status, "reason": reason, "finished_at": clock.now()}


def _queue(automation: Known, **values: object) -> str:
    run_id = _insert(automation, **values)
    advance.enqueue({"run": run_id}, owner=automation.id)
    return run_id


def _insert(automation: Known, **values: object) -> str:
    run_id = new_id("run")
    usual = {
        "id": run_id,
        "automation_id": automation.id,
        "graph_id": automation.graph_id,
        "mode": "live",
        "status": "pending",
        "user_id": automation.owner_id,
        "opt_ins": automation.opt_ins,
        "permissions": [],
        "caused_by": [],
        "created_at": clock.now(),
    }
    direct.run(_INSERT, usual | values)
    return run_id
