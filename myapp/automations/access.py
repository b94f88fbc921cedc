"""Fetching automations and runs, and who may see a run's data or steer it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from sqlalchemy import func, select

from myapp.accounts import directory
from myapp.automations.catalog import Known
from myapp.automations.graph.plan import saved_plan
from myapp.automations.models import LINKED, Automation, Run, Step
from myapp.automations.nodes.base import as_list, fixed_text
from myapp.automations.nodes.linked import fields_named
from myapp.automations.permissions import MANAGE, RUN
from myapp.automations.renames import renames_since
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound, quoted
from myapp.core.registry import permission_catalog
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, knows
from myapp.data.catalog import Model
from myapp.data.names import model_key
from myapp.data.permissions import PII
from myapp.data.record_ids import split_record_id
from myapp.wiki.access import hidden_among, is_shut_out_anywhere, pages_in

_CHUNK = 5000
_PAGE_SETTINGS = ("id", "parentId", "newParentId", "beforeId")


def knows_automation(actor: Actor, automation: Automation | Known) -> bool:
    return knows_graph(actor, automation.graph_id, automation.owner_id)


def knows_graph(actor: Actor, graph_id: str, runs_as: str) -> bool:
    """Steps that name a limited model or page are as hidden as it is, except from whom they act as."""
    hidden = [model for model in catalog.every_model().values() if not knows(actor, model)]
    if runs_as == actor.user_id or not (hidden or is_shut_out_anywhere(actor)):
        return True
    nodes = saved_plan(graph_id).nodes.values()
    named = {fixed_text(node.config, setting) for node in nodes for setting in _PAGE_SETTINGS}
    if hidden_among(actor, [one for one in named if one.startswith("pag_")]):
        return False
    return not any(_names(node, model) for node in nodes for model in hidden)


def _names(node: Node, model: Model) -> bool:
    keys = [fixed_text(node.config, setting) for setting in ("model", "key")]
    keys += re.findall(r"\w+", str(node.config.get("sql", "")))
    parts = split_record_id(fixed_text(node.config, "id"))
    return model.key in map(model_key, keys) or (parts is not None and parts[0] == model.id)


def stored_automation(automation_id: str, *, lock: bool = False) -> Automation | None:
    """For the system's own use. An id that a caller gives goes through `access_automation`."""
    locking = {"key_share": True} if lock else None
    return db.session.get(Automation, automation_id, with_for_update=locking)


def access_automation(actor: Actor, automation_id: str, *, lock: bool = False) -> Automation:
    found = stored_automation(automation_id.strip(), lock=lock)
    if found is None or not knows_automation(actor, found):
        raise NotFound(f"There is no automation {quoted(automation_id)}.")
    return found


def access_run(actor: Actor, run_id: str, *, lock: bool = False) -> Run:
    locking = {"key_share": True} if lock else None
    found = db.session.get(Run, run_id.strip(), with_for_update=locking, populate_existing=True)
    if found is None or not knows_graph(actor, found.graph_id, found.user_id):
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
    """Row rules and limits may have changed since the run, and a field may have become personal."""
    numbers: dict[int, set[int]] = defaultdict(set)
    keys: dict[int, set[str]] = defaultdict(set)
    steps = db.session.execute(select(Step.input, Step.output).filter_by(run_id=run.id)).all()
    if is_shut_out_anywhere(actor):
        pages = pages_in(codec.dumps([run.payload, *(step.output for step in steps)]))
        if hidden_among(actor, pages):
            return "they hold wiki pages that you may not read"
    inputs = (step.input for step in steps if isinstance(step.input, dict))
    linked = [one for given in inputs for one in as_list(given.get(LINKED))]
    by_id = ({"id": one, "data": ()} for one in linked if isinstance(one, str))
    for record in chain(_records_in([run.payload, linked, *(s.output for s in steps)]), by_id):
        if parts := split_record_id(record["id"]):
            numbers[parts[0]].add(parts[1])
            keys[parts[0]].update(record["data"])
    for model_id, rows in numbers.items():
        if (model := catalog.every_model().get(model_id)) is None:
            continue
        access = access_to(actor, model)
        if not actor.can(PII) and _has_personal(access, keys[model_id], run):
            return f"they hold personal fields, which the scope {PII} shows"
        ordered, table = sorted(rows), model.table
        for start in range(0, len(ordered), _CHUNK):
            among = table.c.id.in_(ordered[start : start + _CHUNK])
            hidden = select(table.c.id).where(among, ~func.coalesce(access.rows("read"), False))
            if db.session.scalar(hidden.limit(1)) is not None:
                return "they hold records that you may not read"
    return None


def _has_personal(access: ModelAccess, keys: set[str], run: Run) -> bool:
    """Also under a key that it has no longer, or at the end of a path."""
    renames = renames_since(run)
    keys = {renames.key(access.model, key) for key in keys}
    fields = [field for field in access.model.every_field if field.key in keys]
    paths = fields_named(access, [key for key in keys if "." in key])
    return not all(map(access.sees, (*fields, *paths)))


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
