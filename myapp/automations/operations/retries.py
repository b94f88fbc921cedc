"""Retrying failed runs with the automation's present steps."""

from contextlib import suppress

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.actors import actor_for
from myapp.automations import catalog
from myapp.automations.access import access_automation, access_run, may_retry, why_withheld
from myapp.automations.catalog import Known
from myapp.automations.engine import mending
from myapp.automations.engine.jobs import advance
from myapp.automations.engine.journal import Journal
from myapp.automations.engine.progress import Progress
from myapp.automations.engine.starting import OWNER_GONE
from myapp.automations.graph.plan import saved_plan
from myapp.automations.models import Run
from myapp.automations.operations.automations import AUTOMATION_USE
from myapp.automations.permissions import MANAGE, RUN
from myapp.automations.renames import renames_since
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, NotFound, choices
from myapp.core.guards import requires, signed_in

_RUNS_A_COMMIT = 10


def can_go_on(run: Run) -> bool:
    return run.status == "failed" and run.mode != "dry" and run.payload is not None


@signed_in
@transaction()
def retry_run(actor: Actor, run_id: str) -> None:
    """Go on from the step that failed. What the run has done is not done again."""
    run = access_run(actor, run_id, lock=True)
    if not may_retry(actor, run):
        raise Forbidden(f"This needs the permission {MANAGE}, or {RUN} for a test of your own.")
    _retry(run)
    _log(actor, run.automation_id, {"run": run.id})


@requires(MANAGE)
def retry_failed_runs(actor: Actor, automation_id: str) -> tuple[int, int]:
    """Every live one, oldest first. Returns how many were retried, and how many could not be."""
    automation = access_automation(actor, automation_id)
    failed = select(Run.id).filter_by(automation_id=automation.id, status="failed", mode="live")
    ids, retried = db.session.scalars(failed.order_by(Run.id)).all(), 0
    for start in range(0, len(ids), _RUNS_A_COMMIT):
        with transaction():
            for run_id in ids[start : start + _RUNS_A_COMMIT]:
                with suppress(Conflict, NotFound):
                    _retry(access_run(actor, run_id, lock=True))
                    retried += 1
    if retried:
        with transaction():
            _log(actor, automation_id, {"runs": retried})
    return retried, len(ids) - retried


def _retry(run: Run) -> None:
    if not can_go_on(run):
        raise Conflict("Only a failed run that still has its data can be retried.")
    automation, progress = catalog.known()[run.automation_id], run.progress
    is_redrawn = run.graph_id != automation.graph_id
    if is_redrawn and (lost := set(run.opt_ins) - set(automation.opt_ins)):
        raise Conflict(
            f"The run had {choices(sorted(lost))}. Tick that for the present steps first."
        )
    if run.mode == "live" and run.user_id != automation.owner_id:
        _check_new_owner(automation, run)
    if progress:
        moved, journal = Progress.from_json(progress), Journal(run.id, run.graph_id, None)
        plans = saved_plan(run.graph_id), saved_plan(automation.graph_id)
        if is_redrawn:
            mending.move(moved, journal, *plans)
        if (renames := renames_since(run)).exist:
            mending.rename(moved, journal, *plans, renames)
            run.payload = renames.applied(run.payload)
        progress = moved.as_json()
    if run.mode == "live":
        held = (
            directory.broadest(automation.live_actor().permissions) if _is_here(automation) else []
        )
        run.user_id, run.opt_ins = automation.owner_id, list(automation.opt_ins)
        run.permissions = sorted({*run.permissions, *held})
    run.graph_id, run.progress = automation.graph_id, progress
    run.status, run.reason, run.finished_at = "pending", None, None
    advance.enqueue({"run": run.id}, owner=run.automation_id)


def _is_here(automation: Known) -> bool:
    return directory.people()[automation.owner_id].active


def _check_new_owner(automation: Known, run: Run) -> None:
    """It goes on as whoever has saved the steps since, and those steps are given its data."""
    if not _is_here(automation):
        raise Conflict(OWNER_GONE)
    if why_withheld(owner := actor_for(automation.owner_id, "web"), run):
        raise Conflict(f"It would go on as {owner.name}, who may not see what this run has read.")


def _log(actor: Actor, automation_id: str, after: dict[str, object]) -> None:
    entry = Entry("automation.run_retried", AUTOMATION_USE, automation_id, after=after)
    activity.record(actor, entry)
