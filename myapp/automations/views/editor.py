"""The editor is one form. Every button posts all of it, and gets it back drawn anew."""

from dataclasses import dataclass, field
from typing import Any

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.automations.access import access_automation
from myapp.automations.area import automations
from myapp.automations.editor.choices import choices_for
from myapp.automations.editor.draft import Draft
from myapp.automations.editor.templates import TEMPLATES
from myapp.automations.graph.drawing import draw
from myapp.automations.graph.outline import contacts_of, title_of
from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.graph.validation import cautions_of, problems_of
from myapp.automations.models import Automation
from myapp.automations.nodes import node_types
from myapp.automations.operations.automations import offered_opt_ins, save_in_browser
from myapp.automations.permissions import CREATE, VIEW
from myapp.automations.schemas import CreateAutomation, Graph, UpdateAutomation
from myapp.core.actor import Actor
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import requires
from myapp.core.util import codec
from myapp.core.web.baseline import BASELINE_INPUT, Baseline, baseline_of, is_stale, with_changes
from myapp.core.web.forms import CORRECTABLE
from myapp.data.access import access_model, readable_models
from myapp.data.permissions import READ_SCHEMA


@dataclass
class Editing:
    """All that the form holds."""

    automation: Automation | None
    draft: Draft
    name: str = ""
    description: str = ""
    opt_ins: list[str] = field(default_factory=list)
    # The version that editing began from.
    version: int | None = None
    # What was stored then.
    baseline: str = ""
    # The newer version that stopped a save, and that a button of its own replaces.
    newer_version: int | None = None
    refusal: str = ""
    status: int = 200


@automations.route("/new", methods=["GET", "POST"])
@requires(VIEW, CREATE)
def new(actor: Actor) -> ResponseReturnValue:
    if request.method == "POST":
        return _act(actor, None)
    if template := TEMPLATES.get(request.args.get("template", "")):
        actor.require(READ_SCHEMA)
        model = access_model(actor, request.args.get("model", ""), "read").model
        if (graph := template.graph(model)) is None:
            raise Invalid(f"This template needs a model with {template.needs}.")
        draft, name = Draft(graph, graph.nodes[0].id), f"{template.title}: {model.name}"
        return _render(actor, Editing(None, draft, name, template.description))
    return _render(actor, Editing(None, Draft.blank(), "New automation"))


@automations.get("/templates")
@requires(VIEW, CREATE, READ_SCHEMA)
def templates(actor: Actor) -> str:
    models = readable_models(actor)
    offered = [
        (key, template, [model for model in models if template.nodes(model)])
        for key, template in TEMPLATES.items()
    ]
    return render_template("automations/templates.html", offered=offered)


@automations.route("/<automation_id>", methods=["GET", "POST"])
@requires(VIEW)
def edit(actor: Actor, automation_id: str) -> ResponseReturnValue:
    automation = access_automation(actor, automation_id)
    if request.method == "POST":
        return _act(actor, automation)
    graph = saved_plan(automation.graph_id).graph.model_copy(deep=True)
    draft = Draft(graph, request.args.get("node", ""))
    return _render(
        actor,
        Editing(
            automation,
            draft,
            automation.name,
            automation.description,
            automation.opt_ins,
            automation.version,
            baseline_of(_stored(automation)),
        ),
    )


def _act(actor: Actor, automation: Automation | None) -> ResponseReturnValue:
    form = request.form
    set_aside = Graph.parse(codec.parse(form["set_aside"])).nodes if form.get("set_aside") else []
    draft = Draft(Graph.parse(codec.parse(form["graph"])), form["selected"], set_aside)
    editing = Editing(
        automation,
        draft,
        form["name"],
        form["description"],
        form.getlist("opt_ins"),
        form.get("version", type=int),
        form.get(BASELINE_INPUT, ""),
    )
    action, _, argument = form.get("do", "").partition(":")
    draft.take_form(actor, form, argument if action == "remove_row" else "")
    handle, _, target = argument.partition(":")
    try:
        match action:
            case "select":
                draft.selected = argument
            case "add":
                draft.add(handle, target)
            case "connect":
                draft.connect(handle, target)
            case "disconnect":
                draft.disconnect(handle, target)
            case "remove":
                draft.remove()
            case "save":
                if automation:
                    _catch_up(editing, automation)
                saved_id = _save(actor, editing, int(argument) if argument.isdecimal() else None)
                flash("Saved.")
                return redirect(
                    url_for(".edit", automation_id=saved_id, node=draft.selected or None)
                )
    except CORRECTABLE as error:
        editing.refusal, editing.status = error.for_people(), error.status
        if isinstance(error, Conflict) and automation:
            editing.refusal = "Nothing was saved, because someone has changed this meanwhile."
            editing.newer_version = access_automation(actor, automation.id).version
    return _render(actor, editing)


def _stored(automation: Automation) -> dict[str, Any]:
    return {
        name: getattr(automation, name) for name in ("name", "description", "graph_id", "opt_ins")
    }


def _catch_up(editing: Editing, automation: Automation) -> None:
    """Go on from a newer version that was only switched, renamed or described.

    Steps and opt-ins are never merged, since whoever saves them lends them their permissions.
    """
    baseline, stored = Baseline.sent(), _stored(automation)
    if baseline is None or is_stale({name: stored[name] for name in ("graph_id", "opt_ins")}):
        return
    typed = {"name": editing.name, "description": editing.description}
    if not any(baseline.clashes(name, stored[name], text) for name, text in typed.items()):
        editing.name, editing.description = with_changes(stored, typed).values()
        editing.version, editing.baseline = automation.version, baseline_of(stored)


def _save(actor: Actor, editing: Editing, replacing: int | None) -> str:
    draft = editing.draft
    if not editing.name.strip():
        draft.selected = ""
        raise Invalid("Give the automation a name.")
    if problems := problems_of(actor, Plan(draft.graph), editing.opt_ins):
        draft.selected = problems[0].node_id
        raise Invalid("It is not saved yet. Fix what is marked, and save again.")
    values = {
        "name": editing.name,
        "description": editing.description,
        "graph": draft.graph.as_json(),
    }
    if editing.automation is None:
        return save_in_browser(actor, CreateAutomation.parse(values), editing.opt_ins)
    where = {"id": editing.automation.id, "version": replacing or editing.version}
    return save_in_browser(actor, UpdateAutomation.parse(values | where), editing.opt_ins)


def _render(actor: Actor, editing: Editing) -> tuple[str, int]:
    automation, plan = editing.automation, Plan(editing.draft.graph)
    problems, set_aside = problems_of(actor, plan, editing.opt_ins), editing.draft.set_aside
    page = render_template(
        "automations/editor.html",
        editing=editing,
        automation=automation,
        graph_json=codec.dumps(plan.graph.as_json()),
        set_aside_json=codec.dumps(Graph(nodes=set_aside).as_json()) if set_aside else "",
        unsaved=_is_unsaved(editing),
        drawing=draw(plan),
        problems=problems,
        cautions=cautions_of(plan),
        titles={node.id: title_of(node) for node in plan.in_order},
        contacts=contacts_of(plan),
        offered=offered_opt_ins(actor),
        runs_as=directory.name_of(automation.owner_id) if automation else actor.name,
        panel=_panel(actor, editing.draft, plan),
    )
    return page, editing.status


def _is_unsaved(editing: Editing) -> bool:
    if (saved := editing.automation) is None:
        return len(editing.draft.graph.nodes) > 1
    return (editing.name, editing.description, editing.draft.graph.as_json()) != (
        saved.name,
        saved.description,
        saved_plan(saved.graph_id).graph.as_json(),
    ) or set(editing.opt_ins) != set(saved.opt_ins)


def _panel(actor: Actor, draft: Draft, plan: Plan) -> dict[str, Any] | None:
    if (node := draft.node) is None:
        return None
    barred = plan.upstream[node.id] | {node.id} | {trigger.id for trigger in plan.triggers}
    return {
        "node": node,
        "kind": node_types().get(node.type),
        "kinds": list(node_types().values()),
        "form": draft.config_form(actor, node),
        "choices": choices_for(actor, plan, node),
        "edges": plan.leaving[node.id],
        "connectable": [other.id for other in plan.in_order if other.id not in barred],
    }
