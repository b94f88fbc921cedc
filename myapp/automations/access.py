"""Fetching automations and runs, and who may see a run's data or steer it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select

from myapp.accounts import directory
from myapp.automations.models import Automation, Run, Step
from myapp.automations.permissions import MANAGE, RUN
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound, quoted
from myapp.core.registry import permission_catalog
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.permissions import PII
from myapp.data.record_ids import split_record_id

_CHUNK = 5000


def access_automation(automation_id: str, *, lock: bool = False) -> Automation:
    locking = {"key_share": True} if lock else None
    found = db.session.get(Automation, automation_id.strip(), with_for_update=locking)
    if found is None:
        raise NotFound(f"There is no automation {quoted(automation_id)}.")
    return found


def access_run(run_id: str, *, lock: bool = False) -> Run:
    locking = {"key_share": True} if lock else None
    found = db.session.get(Run, run_id.strip(), with_for_update=locking, populate_existing=True)
    if found is None:
        raise NotFound(f"There is no run {quoted(run_id)}. Runs are kept for 30 days.")
    return found


def may_cancel(actor: Actor, run: Run) -> bool:
    return actor.can(MANAGE) or (actor.can(RUN) and run.user_id == actor.user_id)


def may_retry(actor: Actor, run: Run) -> bool:
    """A retry acts as the run's user again, so nobody repeats another's test."""
    return may_cancel(actor, run) and (run.mode == "live" or run.user_id == actor.user_id)


def personal_scopes(run: Run) -> list[str]:
    return [key for key in run.permissions if key.endswith(":pii")]


def why_withheld(actor: Actor, run: Run) -> str | None:
    """Steps mix values beyond telling apart, so a run's data is shown whole or not at all.

    It is shown only to someone who could have read all of it for themselves.
    """
    left_out = "Step inputs, outputs and errors are left out"
    if run.payload is None and run.started_at:
        return f"{left_out}: they were erased together with something that they named."
    if not (actor.is_admin or actor.user_id == run.user_id):
        return f"{left_out}: only {directory.name_of(run.user_id)} and admins may see them."
    known = permission_catalog()
    # Being allowed to write wiki text shows a run nothing more.
    needed = (key for key in run.permissions if key in known and not key.endswith(":author"))
    if missing := [key for key in needed if not actor.can(key)]:
        return f"{left_out}: the run had {', '.join(missing)}, which you would need too."
    cause = _hidden_since(actor, run)
    return cause and f"{left_out}: {cause}."


def _hidden_since(actor: Actor, run: Run) -> str | None:
    """Row rules may have changed since the run, and a field may have become personal."""
    numbers: dict[int, set[int]] = defaultdict(set)
    keys: dict[int, set[str]] = defaultdict(set)
    outputs = db.session.scalars(select(Step.output).filter_by(run_id=run.id))
    for record in _records_in([run.payload, *outputs]):
        if parts := split_record_id(record["id"]):
            numbers[parts[0]].add(parts[1])
            keys[parts[0]].update(record["data"])
    for model_id, rows in numbers.items():
        if (model := catalog.every_model().get(model_id)) is None:
            continue
        access = access_to(actor, model)
        if any(
            field.key in keys[model_id] and not access.sees(field) for field in model.every_field
        ):
            return f"they hold personal fields, which the scope {PII} shows"
        ordered, table = sorted(rows), model.table
        for start in range(0, len(ordered), _CHUNK):
            among = table.c.id.in_(ordered[start : start + _CHUNK])
            hidden = select(table.c.id).where(among, ~func.coalesce(access.rows("read"), False))
            if db.session.scalar(hidden.limit(1)) is not None:
                return "they hold records that you may not read"
    return None


def _records_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        # A writer who may not read is given a record with no values, which hides nothing.
        if (
            isinstance(value.get("id"), str)
            and isinstance(value.get("data"), dict)
            and value["data"]
        ):
            yield value
        else:
            yield from _records_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _records_in(item)
