"""The list of automations, and the buttons that act on a whole one."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.automations.access import access_automation
from myapp.automations.area import automations
from myapp.automations.graph.outline import trigger_summary
from myapp.automations.graph.plan import saved_plan
from myapp.automations.graph.validation import problems_of
from myapp.automations.models import Automation
from myapp.automations.nodes import node_types
from myapp.automations.operations.automations import (
    delete_automation,
    enable_automation,
    find_automations,
)
from myapp.automations.operations.runs import latest_runs
from myapp.automations.permissions import MANAGE, VIEW
from myapp.core.actor import Actor
from myapp.core.errors import Conflict
from myapp.core.guards import requires
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import redirect_to_next


@automations.get("")
@requires(VIEW)
def index(actor: Actor) -> str:
    search, latest = request.args.get("search", ""), latest_runs(actor)
    rows = [
        {
            "automation": automation,
            "icon": node_types()[automation.trigger["type"]].icon,
            "trigger": trigger_summary(automation.trigger),
            "warning": _warning(actor, automation),
            "run": latest.get(automation.id),
        }
        for automation in find_automations(actor, search)
    ]
    return render_template("automations/index.html", rows=rows, search=search)


def _warning(actor: Actor, automation: Automation) -> str | None:
    """Why one that is on may never run, or never succeed."""
    if not automation.enabled:
        return None
    if not directory.people()[automation.owner_id].active:
        return "Its owner is deactivated"
    is_signed = automation.trigger["config"].get("signature")
    secret = automation.signing_secret if is_signed else automation.webhook_digest
    if automation.trigger["type"] == "trigger.webhook" and not secret:
        return "Its webhook has no secret yet"
    problems = problems_of(actor, saved_plan(automation.graph_id), automation.opt_ins)
    return "A step needs fixing" if problems else None


@automations.post("/<automation_id>/switch")
@requires(MANAGE)
def switch(actor: Actor, automation_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        enabled, seen = "enabled" in request.form, request.form.get("graph")
        # Switching on lends one's permissions to the graph, so it must be the one on the page.
        if enabled and seen not in (None, access_automation(actor, automation_id).graph_id):
            raise Conflict("Its steps have just been changed. Look at them, then switch it on.")
        state = enable_automation(actor, {"id": automation_id, "enabled": enabled})
        flash(f"“{state.name}” is {'on, and runs as you' if state.enabled else 'off'}.")
    return redirect_to_next(url_for(".index"))


@automations.post("/<automation_id>/delete")
@requires(MANAGE)
def delete(actor: Actor, automation_id: str) -> ResponseReturnValue:
    delete_automation(actor, automation_id)
    flash("The automation is deleted.")
    return redirect(url_for(".index"))
