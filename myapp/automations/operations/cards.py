"""Confirm cards: the drawn graph, and every outside address that it would contact."""

from flask import render_template

from myapp.automations.access import access_automation
from myapp.automations.graph.drawing import draw
from myapp.automations.graph.outline import contacts_of, outline_of, trigger_summary
from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.graph.validation import checked
from myapp.automations.models import Automation, automation_path
from myapp.automations.operations.automations import (
    checked_update,
    create_automation,
    enable_automation,
    update_automation,
)
from myapp.automations.operations.runs import run_test
from myapp.automations.permissions import VIEW
from myapp.automations.schemas import (
    CreateAutomation,
    EnableAutomation,
    StartTest,
    UpdateAutomation,
)
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.errors import choices
from myapp.core.tools import Consequences
from myapp.core.util import codec


@create_automation.preview
def _of_creating(actor: Actor, args: CreateAutomation) -> Consequences:
    return _card(actor, checked(actor, args.graph, (), stays_off=True), ["It starts switched off."])


@update_automation.preview
def _of_updating(actor: Actor, args: UpdateAutomation) -> Consequences:
    if args.graph:
        actor.require(VIEW)
    automation = access_automation(actor, args.id)
    plan, effects = saved_plan(automation.graph_id), []
    if args.graph:
        old, plan = plan, checked_update(actor, automation, args.graph)
        if automation.enabled:
            effects.append("It is on, so the new graph runs from now on, with your permissions.")
        if automation.opt_ins and plan.graph.as_json() != old.graph.as_json():
            effects.append(
                f"It loses {choices(automation.opt_ins)} until a person ticks that again."
            )
    return _card(actor, plan, effects, automation)


@enable_automation.preview
def _of_switching(actor: Actor, args: EnableAutomation) -> Consequences:
    automation = access_automation(actor, args.id)
    plan = saved_plan(automation.graph_id)
    if not args.enabled:
        effects = ["It starts no more runs. Those under way go on."]
        return _card(actor, plan, effects, automation, acts=False)
    effects = ["It runs by itself from now on, with your permissions."]
    if actor.can(VIEW):
        effects.append(f"Trigger: {trigger_summary(automation.trigger)}.")
    if automation.opt_ins:
        effects.append(f"It has been given {choices(automation.opt_ins)}.")
    return _card(actor, plan, effects, automation)


@run_test.preview
def _of_testing(actor: Actor, args: StartTest) -> Consequences:
    automation = access_automation(actor, args.id)
    effects = [
        "A dry run: no change is kept, and nothing is sent."
        if args.dry_run
        else "Its steps really happen, with your permissions."
    ]
    if args.payload:
        effects.append(f"Payload: {codec.dumps(args.payload)[:2000]}")
    plan = saved_plan(automation.graph_id)
    return _card(actor, plan, effects, automation, acts=not args.dry_run)


def _card(
    actor: Actor,
    plan: Plan,
    effects: list[str],
    automation: Automation | None = None,
    *,
    acts: bool = True,
) -> Consequences:
    html = ""
    if actor.can(VIEW):
        # A model's own name for a step could disguise what it does, so the card shows its type.
        unlabelled = [node.model_copy(update={"label": ""}) for node in plan.graph.nodes]
        drawing = draw(Plan(plan.graph.model_copy(update={"nodes": unlabelled})))
        html = render_template("automations/card.html", drawing=drawing, outline=outline_of(plan))
    contacts = contacts_of(plan) or ["It contacts nothing outside this workspace."]
    return Consequences(
        subject=Link(automation.name, automation_path(automation.id)) if automation else None,
        effects=[*effects, *(contacts if acts else ())],
        html=html,
        state=str(automation.version) if automation else "",
    )
