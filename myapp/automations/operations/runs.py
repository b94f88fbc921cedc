"""Starting, reading, cancelling and retrying runs."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, func, or_, select, update
from sqlalchemy.orm import aliased, defer

from myapp.accounts.actors import actor_for
from myapp.automations import catalog
from myapp.automations.access import (
    access_automation,
    access_run,
    may_cancel,
    personal_scopes,
    why_withheld,
)
from myapp.automations.area import automations
from myapp.automations.engine.starting import record_payload, start_test
from myapp.automations.models import UNFINISHED, Automation, Mode, Run, Step, run_path
from myapp.automations.nodes import node_types
from myapp.automations.operations.automations import AUTOMATION, AUTOMATION_USE
from myapp.automations.permissions import MANAGE, RUN, VIEW
from myapp.automations.renames import renames_since
from myapp.automations.schemas import (
    STEPS_PER_RESULT,
    GetRun,
    RunInfo,
    Started,
    StartTest,
    StepInfo,
)
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db, paging, rows_changed
from myapp.core.db.transactions import release_connection, transaction
from myapp.core.errors import Conflict, Forbidden, Invalid
from myapp.core.guards import requires, signed_in
from myapp.core.schemas import PageArguments
from myapp.core.util import clock
from myapp.core.web.urls import absolute_url
from myapp.inbox.delivering import close_questions
from myapp.inbox.models import Notification

_POLL_SECONDS = 0.1
# How far back the test page looks for runs to offer.
_RECENT_RUNS = 500


@automations.tool("automation_test", label="Test an automation", writes=True)
@requires(RUN)
def run_test(actor: Actor, args: StartTest) -> Started:
    """Start a run as yourself, even while it is off. Its actions are real unless dryRun is set.

    It returns at once: follow the run with automation_get_run.
    """
    automation = access_automation(actor, args.id)
    payload = node_types()[automation.trigger["type"]].sample(automation.trigger["config"])
    if args.run_id:
        payload = _earlier_payload(actor, automation, args.run_id)
    elif args.record_id:
        payload = _record_payload(actor, automation, args.record_id)
    payload |= args.payload
    mode: Mode = "dry" if args.dry_run else "test"
    run_id = start_test(catalog.known()[automation.id], actor, payload, mode)
    after = {"dry_run": args.dry_run}
    activity.record(actor, Entry("automation.tested", AUTOMATION_USE, automation.id, after=after))
    return Started(run_id=run_id, url=absolute_url(run_path(run_id)))


def _record_payload(caller: Actor, automation: Automation, record_id: str) -> dict[str, Any]:
    kind, config = node_types()[automation.trigger["type"]], automation.trigger["config"]
    if not kind.is_about_records(config):
        raise Invalid.at("recordId", "This automation is not triggered by a record. Give payload.")
    agent = actor_for(caller.me, "automation", opt_ins=tuple(automation.opt_ins))
    reader = replace(caller, permissions=caller.permissions & agent.permissions)
    if (payload := record_payload(reader, record_id)) is None:
        raise Invalid.at("recordId", "There is no such record.")
    record, event = payload["record"], config.get("event")
    others = {
        "before": record if event == "record.updated" else None,
        "changed": [key for key, value in record["data"].items() if value is not None],
        "eventName": event,
        "by": caller.me,
    }
    return payload | {name: others[name] for name in kind.outputs_of(config) if name in others}


def _earlier_payload(caller: Actor, automation: Automation, run_id: str) -> dict[str, Any]:
    """Only for someone who may see it, and only for steps that may still be given it."""
    run = access_run(caller, run_id)
    if run.automation_id != automation.id or run.payload is None:
        raise Invalid.at("runId", "This automation has no such run that still has its payload.")
    if not caller.can(VIEW) or why_withheld(caller, run):
        raise Forbidden("You may not see that run's data.")
    if lost := [key for key in personal_scopes(run) if key not in automation.opt_ins]:
        raise Forbidden(f"That run had {', '.join(lost)}, which the automation no longer has.")
    return dict(renames_since(run).applied(run.payload))


@requires(VIEW)
def reusable_runs(actor: Actor, automation_id: str) -> Sequence[Run]:
    """The latest live runs, whose payloads a test might be given."""
    access_automation(actor, automation_id)
    recent = select(Run.id).filter_by(automation_id=automation_id).order_by(Run.id.desc())
    latest = select(Run).where(Run.id.in_(recent.limit(_RECENT_RUNS))).filter_by(mode="live")
    latest = latest.where(Run.payload.is_not(None)).order_by(Run.id.desc()).limit(10)
    own = latest if actor.is_admin else latest.filter_by(user_id=actor.user_id)
    return db.session.scalars(own.options(defer(Run.payload), defer(Run.progress))).all()


@automations.tool(
    "automation_get_run",
    label="Check a run",
    when_cut="Call again with nodeId for one node's steps, or with offset.",
)
@requires(VIEW)
def get_run(actor: Actor, args: GetRun) -> RunInfo:
    """Get a run's status and steps. While it is pending or running, call again with waitSeconds."""
    deadline = time.monotonic() + args.wait_seconds
    while (
        run := access_run(actor, args.run_id)
    ).finished_at is None and time.monotonic() < deadline:
        release_connection()
        time.sleep(_POLL_SECONDS)
    query = select(Step).filter_by(run_id=run.id).order_by(Step.position)
    if args.node_id:
        query = query.filter_by(node_id=args.node_id)
    steps = db.session.scalars(query.offset(args.offset).limit(STEPS_PER_RESULT + 1)).all()
    shown, notice = present_steps(actor, run, steps[:STEPS_PER_RESULT])
    for step in shown:
        if not args.node_id and step.status == "succeeded":
            step.input = None
    remarks = run.reason if run.status == "succeeded" else None
    return RunInfo(
        run_id=run.id,
        automation_id=run.automation_id,
        status=run.status,
        error=None if remarks else run.reason,
        dry_run=run.mode == "dry",
        steps=shown,
        next_offset=args.offset + len(shown) if len(steps) > len(shown) else None,
        url=absolute_url(run_path(run.id)),
        notice=" ".join(filter(None, [remarks, notice])) or None,
    )


def present_steps(
    actor: Actor, run: Run, steps: Sequence[Step]
) -> tuple[list[StepInfo], str | None]:
    """The steps with their data, or without it and with the reason why."""
    notice = why_withheld(actor, run)
    if notice is None and personal_scopes(run):
        activity.note_personal_read(actor, AUTOMATION, run.automation_id)
    return [
        StepInfo(
            node_id=step.node_id,
            status=shown_status(run, step.status),
            input=None if notice else step.input,
            output=None if notice else run.payload if step.position == 0 else step.output,
            error=None if notice else step.error,
            iteration=step.iteration or None,
            attempts=step.attempts,
            duration_ms=milliseconds(step.started_at, step.finished_at),
        )
        for step in steps
    ], notice


def shown_status(run: Run, status: str) -> str:
    return "cancelled" if run.finished_at and status in ("running", "waiting") else status


def milliseconds(start: datetime | None, end: datetime | None) -> float | None:
    return round((end - start).total_seconds() * 1000, 1) if start and end else None


@dataclass(frozen=True)
class NodeTally:
    """How a node went in a run: the status of its latest step, and how many it has had."""

    status: str
    count: int


@signed_in
def run_progress(actor: Actor, run_id: str) -> tuple[Run, Mapping[str, NodeTally]]:
    """Statuses only, in the order first reached. Whoever started a test may follow it."""
    run = access_run(actor, run_id)
    if not (actor.can(RUN) and run.user_id == actor.user_id):
        actor.require(VIEW)
    nodes = (
        select(
            func.max(Step.position).label("latest"),
            func.min(Step.position).label("first"),
            func.count().label("total"),
        )
        .filter_by(run_id=run.id)
        .group_by(Step.node_id)
        .subquery()
    )
    latest = (
        select(Step.node_id, Step.status, nodes.c.total)
        .join(nodes, Step.position == nodes.c.latest)
        .where(Step.run_id == run.id)
    )
    return run, {
        row.node_id: NodeTally(shown_status(run, row.status), row.total)
        for row in db.session.execute(latest.order_by(nodes.c.first))
    }


@requires(VIEW)
def run_steps(actor: Actor, run: Run, node_id: str, page: PageArguments) -> paging.Slice[Step]:
    query = select(Step).filter_by(run_id=run.id, **{"node_id": node_id} if node_id else {})
    return paging.paginate(query, page, Step.position, descending=False)


@requires(VIEW)
def failed_step(actor: Actor, run: Run) -> Sequence[Step]:
    """The one that ended the run, if one did."""
    if run.status != "failed":
        return []
    failed = select(Step).filter_by(run_id=run.id, status="failed").order_by(Step.position.desc())
    return db.session.scalars(failed.limit(1)).all()


@requires(VIEW)
def list_runs(
    actor: Actor, automation_id: str, status: str, page: PageArguments
) -> paging.Slice[Run]:
    query = select(Run).filter_by(
        automation_id=automation_id, **{"status": status} if status else {}
    )
    return paging.paginate(query.options(defer(Run.payload), defer(Run.progress)), page, Run.id)


@requires(VIEW)
def latest_runs(actor: Actor) -> Mapping[str, Row[str, str, str, datetime]]:
    """By automation, its latest run that was not stopped before it began."""
    own = aliased(Run)
    began = or_(own.status != "cancelled", own.started_at.is_not(None))
    # A range, because with an equality PostgreSQL walks the primary key, past every other's runs.
    its_own = own.automation_id.between(Automation.id, Automation.id)
    newest = select(own.id).where(its_own, began).order_by(own.automation_id.desc(), own.id.desc())
    ids = select(newest.limit(1).scalar_subquery()).select_from(Automation)
    query = select(Run.id, Run.automation_id, Run.status, Run.created_at).where(Run.id.in_(ids))
    return {run.automation_id: run for run in db.session.execute(query)}


@signed_in
@transaction()
def cancel_run(actor: Actor, run_id: str) -> None:
    run = access_run(actor, run_id, lock=True)
    if not may_cancel(actor, run):
        raise Forbidden(f"This needs the permission {MANAGE}, or {RUN} for a run of your own.")
    if not _cancel(actor, run.automation_id, Run.id == run.id):
        raise Conflict("This run is over already.")


@requires(MANAGE)
@transaction()
def cancel_all_runs(actor: Actor, automation_id: str) -> int:
    automation = access_automation(actor, automation_id)
    return _cancel(actor, automation.id, Run.automation_id == automation.id)


def _cancel(actor: Actor, automation_id: str, which: ColumnElement[bool]) -> int:
    ending = {
        "status": "cancelled",
        "reason": f"{actor.name} cancelled it.",
        "finished_at": clock.now(),
    }
    which &= Run.status.in_(UNFINISHED)
    unfinished = select(Run.id).where(which)
    close_questions("The run was cancelled.", Notification.source_id.in_(unfinished))
    count = rows_changed(update(Run).where(which).values(**ending))
    if count:
        entry = Entry(
            "automation.runs_cancelled", AUTOMATION_USE, automation_id, after={"runs": count}
        )
        activity.record(actor, entry)
    return count
