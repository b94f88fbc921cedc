"""Listing, saving and switching automations."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory
from myapp.automations.access import access_automation, knows_automation, stored_automation
from myapp.automations.area import automations
from myapp.automations.engine import watching
from myapp.automations.engine.housekeeping import detach_notifications
from myapp.automations.engine.schedules import next_run_at
from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.graph.successors import last_successor, successor_id
from myapp.automations.graph.validation import cautions_of, checked, problems_of
from myapp.automations.models import Automation, Run, SavedGraph, automation_path
from myapp.automations.permissions import CREATE, MANAGE, VIEW
from myapp.automations.schemas import (
    AutomationDetail,
    AutomationId,
    AutomationState,
    AutomationSummary,
    CreateAutomation,
    EnableAutomation,
    Graph,
    ListAutomations,
    UpdateAutomation,
)
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.paging import cursor_moment, decode_cursor, encode_cursor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, choices
from myapp.core.guards import requires
from myapp.core.permissions import Permission
from myapp.core.registry import permission_catalog
from myapp.core.schemas import Page
from myapp.core.search.terms import fold
from myapp.core.util import clock
from myapp.core.util.crypto import encrypt
from myapp.core.util.ids import digest, new_id, new_secret
from myapp.core.web.urls import absolute_url

AUTOMATION = "automation"
# The same subject, for entries that cannot be undone.
AUTOMATION_USE = "automation_use"

_LOGGED = ("name", "description", "enabled", "graph_id", "owner_id", "opt_ins")


@requires(VIEW)
def find_automations(actor: Actor, search: str | None) -> list[Automation]:
    words = fold(search or "").split()
    every = (one for one in db.session.scalars(select(Automation)) if knows_automation(actor, one))
    found = (one for one in every if all(w in fold(f"{one.name} {one.description}") for w in words))
    return sorted(found, key=_order)


@automations.tool("automation_list", label="List the automations")
@requires(VIEW)
def list_automations(actor: Actor, args: ListAutomations) -> Page[AutomationSummary]:
    """List automations by name, with their triggers and whether they are on."""
    found = find_automations(actor, args.search)
    noted, *after = map(str, decode_cursor(args.cursor, 4)) if args.cursor else [""]
    began = cursor_moment(noted) if args.cursor else clock.now()

    def place(one: Automation) -> list[str]:
        """One that was changed since the first page may have been renamed, so it comes last."""
        is_changed = args.cursor and one.updated_at > began
        return ["last", "", one.id] if is_changed else ["first", *_order(one)]

    rest = sorted((one for one in found if place(one) > after), key=place)
    shown = rest[: args.limit]
    return Page[AutomationSummary](
        items=[_summary(one) for one in shown],
        next_cursor=encode_cursor([began, *place(shown[-1])]) if len(rest) > len(shown) else None,
        total=len(found),
    )


@automations.tool("automation_get", label="Look at an automation")
@requires(VIEW)
def get_automation(actor: Actor, args: AutomationId) -> AutomationDetail:
    """Get an automation with its graph and its latest runs."""
    automation = access_automation(actor, args.id)
    latest = select(Run.id, Run.status, Run.created_at).filter_by(automation_id=automation.id)
    return AutomationDetail(
        **dict(_summary(automation)),
        graph=saved_plan(automation.graph_id).graph.as_json(),
        runs_as=directory.name_of(automation.owner_id),
        opt_ins=automation.opt_ins,
        next_run_at=automation.next_run_at
        if automation.trigger["type"] == "trigger.schedule"
        else None,
        recent_runs=[
            AutomationDetail.RecentRun(run_id=run.id, status=run.status, created_at=run.created_at)
            for run in db.session.execute(latest.order_by(Run.id.desc()).limit(10))
        ],
    )


@automations.tool("automation_create", label="Create an automation", writes=True, creates=True)
@requires(VIEW, CREATE)
def create_automation(actor: Actor, args: CreateAutomation) -> AutomationState:
    """Create an automation, switched off. Read automation_list_node_types first.

    A faulty graph is refused with all of its problems. Test it, and then enable it.
    """
    return _saved_state(actor, _create(actor, args, []))


def _create(actor: Actor, args: CreateAutomation, opt_ins: Sequence[str]) -> Automation:
    plan = checked(actor, args.graph, opt_ins, stays_off=True)
    automation = Automation(
        id=new_id("auto"),
        name=args.name,
        description=args.description,
        enabled=False,
        version=1,
        updated_at=clock.now(),
    )
    graph = _set_graph(actor, automation, plan)
    db.session.add(automation)
    db.session.flush()
    db.session.add(graph)
    entry = Entry("automation.created", AUTOMATION, automation.id, None, _logged(automation), 1)
    activity.record(actor, entry)
    return automation


@automations.tool("automation_update", label="Change an automation", writes=True, idempotent=True)
@requires(CREATE)
def update_automation(actor: Actor, args: UpdateAutomation) -> AutomationState:
    """Rename an automation, or replace its whole graph. It then acts as you."""
    return _saved_state(actor, _update(actor, args))


@requires(VIEW, CREATE, session_only=True)
@transaction()
def save_in_browser(
    actor: Actor, args: CreateAutomation | UpdateAutomation, opt_ins: Sequence[str]
) -> str:
    """Opt-ins are ticked together with the graph that the person saw. Returns the id."""
    offered = [permission.key for permission in offered_opt_ins(actor)]
    if refused := sorted(set(opt_ins) - set(offered)):
        raise Forbidden(f"Only a person who holds {choices(refused)} can give it to an automation.")
    if isinstance(args, CreateAutomation):
        args = UpdateAutomation(id=_create(actor, args, opt_ins).id)
    return _update(actor, args, sorted(set(opt_ins))).id


def offered_opt_ins(actor: Actor) -> list[Permission]:
    held = (known for key, known in permission_catalog().items() if actor.can(key))
    return [permission for permission in held if permission.opt_in and not actor.is_agent]


@automations.tool(
    "automation_enable", label="Switch an automation on or off", writes=True, idempotent=True
)
@requires(MANAGE)
def enable_automation(actor: Actor, args: EnableAutomation) -> AutomationState:
    """Switch an automation on or off. Once you have switched it on, it acts as you."""
    automation = access_automation(actor, args.id, lock=True)
    before = _logged(automation)
    if args.enabled:
        # A model, a field or a secret may have gone since it was saved.
        checked(actor, saved_plan(automation.graph_id).graph, automation.opt_ins, stays_off=False)
        automation.owner_id = actor.me
        automation.next_run_at = automation.next_run_at or next_run_at(automation.trigger)
    else:
        automation.next_run_at = None
    automation.enabled = args.enabled
    _log_change(actor, automation, "enabled" if args.enabled else "disabled", before)
    if args.enabled and _logged(automation) != before:
        watching.begin(automation.id)
    return _state(automation)


@requires(MANAGE)
@transaction()
def delete_automation(actor: Actor, automation_id: str) -> None:
    """With its runs, unfinished ones too. The notifications that they sent stay."""
    automation = access_automation(actor, automation_id, lock=True)
    detach_notifications(automation.id)
    db.session.delete(automation)
    db.session.flush()
    before = {"name": automation.name}
    activity.record(actor, Entry("automation.deleted", AUTOMATION_USE, automation.id, before))


@requires(MANAGE, session_only=True)
@transaction()
def new_webhook_secret(actor: Actor, automation_id: str) -> str:
    """Only its digest is kept, so it is shown once. The one before it stops working."""
    automation = access_automation(actor, automation_id, lock=True)
    if automation.trigger["type"] != "trigger.webhook":
        raise Invalid("Save the automation with a webhook trigger first.")
    secret = new_secret("whk_")
    automation.webhook_digest = digest(secret)
    activity.record(
        actor, Entry("automation.webhook_secret_replaced", AUTOMATION_USE, automation.id)
    )
    return secret


@requires(MANAGE, session_only=True)
@transaction()
def set_signing_secret(actor: Actor, automation_id: str, secret: str) -> None:
    automation = access_automation(actor, automation_id, lock=True)
    if not 16 <= len(secret := secret.strip()) <= 500:
        raise Invalid.at("secret", "A signing secret has from 16 to 500 characters.")
    automation.signing_secret = encrypt(secret)
    activity.record(
        actor, Entry("automation.webhook_secret_replaced", AUTOMATION_USE, automation.id)
    )


def follow_schema(
    actor: Actor, automation_id: str, in_use: Collection[str], change: Callable[[Plan], Graph]
) -> None:
    """Save its graph, and those that its runs use, as they are after a field's edit."""
    if (automation := stored_automation(automation_id, lock=True)) is None:
        return
    before = _logged(automation)
    for old in {automation.graph_id, *map(last_successor, in_use)}:
        if (graph := change(saved_plan(old))).as_json() == saved_plan(old).graph.as_json():
            continue
        new = SavedGraph(id=successor_id(old), automation_id=automation.id, graph=graph.as_json())
        db.session.add(new)
        if old == automation.graph_id:  # It goes on acting as its owner.
            _use_graph(automation, new.id, Plan(graph))
    _log_change(actor, automation, "updated", before)


def checked_update(
    actor: Actor, automation: Automation, graph: Graph, opt_ins: Sequence[str] | None = None
) -> Plan:
    """Unless they are ticked anew, its opt-ins last only if its steps stay the same."""
    if opt_ins is None:
        is_same = graph.as_json() == saved_plan(automation.graph_id).graph.as_json()
        opt_ins = automation.opt_ins if is_same else []
    return checked(actor, graph, opt_ins, stays_off=not automation.enabled)


def _update(actor: Actor, args: UpdateAutomation, opt_ins: list[str] | None = None) -> Automation:
    if args.graph:
        actor.require(VIEW)
    automation = access_automation(actor, args.id, lock=True)
    if args.version not in (None, automation.version):
        raise Conflict(
            f"Someone has changed it meanwhile: it is at version {automation.version}, "
            f"not {args.version}."
        )
    before, trigger = _logged(automation), automation.trigger
    if args.graph:
        plan = checked_update(actor, automation, args.graph, opt_ins)
        if plan.graph.as_json() != saved_plan(automation.graph_id).graph.as_json():
            db.session.add(_set_graph(actor, automation, plan))
        automation.owner_id = actor.me
    if opt_ins is not None:
        automation.opt_ins, automation.owner_id = opt_ins, actor.me
    automation.name = args.name or automation.name
    if args.description is not None:
        automation.description = args.description
    _log_change(actor, automation, "updated", before)
    if automation.enabled and (automation.trigger, automation.owner_id) != (
        trigger,
        before["owner_id"],
    ):
        watching.begin(automation.id)
    return automation


def _set_graph(actor: Actor, automation: Automation, plan: Plan) -> SavedGraph:
    graph = SavedGraph(id=new_id("graph"), automation_id=automation.id, graph=plan.graph.as_json())
    _use_graph(automation, graph.id, plan)
    automation.owner_id, automation.opt_ins = actor.me, []
    return graph


def _use_graph(automation: Automation, graph_id: str, plan: Plan) -> None:
    trigger = plan.triggers[0].model_dump(exclude={"label"})
    if automation.enabled and trigger != automation.trigger:
        automation.next_run_at = next_run_at(trigger)
    automation.graph_id, automation.trigger = graph_id, trigger


def _logged(automation: Automation) -> dict[str, Any]:
    return {name: getattr(automation, name) for name in _LOGGED}


def _log_change(actor: Actor, automation: Automation, verb: str, before: dict[str, Any]) -> None:
    if (after := _logged(automation)) != before:
        automation.version += 1
        automation.told_of = None
        automation.updated_at = clock.now()
        entry = Entry(
            f"automation.{verb}", AUTOMATION, automation.id, before, after, automation.version
        )
        activity.record(actor, entry)


def _order(automation: Automation) -> list[str]:
    return [automation.name.casefold(), automation.id]


def _state(automation: Automation) -> AutomationState:
    return AutomationState(
        id=automation.id,
        name=automation.name,
        enabled=automation.enabled,
        version=automation.version,
        url=absolute_url(automation_path(automation.id)),
    )


def _saved_state(actor: Actor, automation: Automation) -> AutomationState:
    state, plan = _state(automation), saved_plan(automation.graph_id)
    if actor.can(VIEW):
        found = [*problems_of(actor, plan, automation.opt_ins), *cautions_of(plan)]
        state.warnings = [f"{one.place}: {one.message}" for one in found] or None
    return state


def _summary(automation: Automation) -> AutomationSummary:
    trigger = {"type": automation.trigger["type"], **automation.trigger["config"]}
    return AutomationSummary(
        **dict(_state(automation)), description=automation.description, trigger=trigger
    )
