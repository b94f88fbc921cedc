"""Admin pages for the model, the assistants and token use."""

from dataclasses import astuple
from typing import Any

from flask import flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.assistant import catalog
from myapp.assistant.area import assistant
from myapp.assistant.forms.admin import AssistantForm, ModelForm
from myapp.assistant.operations import assistants, model
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.assistant.schemas import AssistantSettings, Connection, ModelSettings
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.llm.choice import CHOSEN_MODEL, CONNECTIONS, is_compact, workspace_model
from myapp.core.llm.trial import Finding
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response

_FINDINGS = "model_findings"
PERIODS = {7: "7 days", 30: "30 days", 365: "12 months"}


@assistant.route("/admin/model", methods=["GET", "POST"])
@requires(MANAGE_ASSISTANTS)
def model_settings(actor: Actor) -> ResponseReturnValue:
    form = _model_form()
    if form.validate_on_submit():
        with form.showing_refusals():
            model.choose_model(actor, ModelSettings.parse(form.data))
            flash("Saved. Test it to be sure.")
            return redirect(url_for(".model_settings"))
    return form.render(
        "assistant/admin/model.html",
        model=workspace_model(),
        is_chosen_here=bool(CHOSEN_MODEL.get()),
        has_key=bool(_stored_connection().get("key")),
        findings=[Finding(*found) for found in session.pop(_FINDINGS, ())],
    )


def _stored_connection() -> dict[str, Any]:
    return CONNECTIONS.get().get(workspace_model().partition(":")[0], {})


def _model_form() -> ModelForm:
    provider, _, name = workspace_model().partition(":")
    stored = _stored_connection()
    return ModelForm(
        provider=provider,
        name=name,
        base_url=stored.get("base_url"),
        api=stored.get("api", ""),
        compact=is_compact(),
    )


@assistant.post("/admin/model/list")
@requires(MANAGE_ASSISTANTS)
def list_models(actor: Actor) -> ResponseReturnValue:
    typed = {name: value for name, value in ModelForm().data.items() if name != "name"}
    return json_response({"names": model.list_models(actor, Connection.parse(typed))})


@assistant.post("/admin/model/test")
@requires(MANAGE_ASSISTANTS)
def try_model(actor: Actor) -> ResponseReturnValue:
    with flashing_refusals():
        session[_FINDINGS] = [astuple(finding) for finding in model.try_model(actor)]
    return redirect(url_for(".model_settings"))


@assistant.post("/admin/model/forget")
@requires(MANAGE_ASSISTANTS)
def forget_model(actor: Actor) -> ResponseReturnValue:
    model.forget_model(actor)
    return redirect(url_for(".model_settings"))


@assistant.get("/admin/assistants")
@requires(MANAGE_ASSISTANTS)
def list_assistants(actor: Actor) -> str:
    return render_template(
        "assistant/admin/assistants.html",
        assistants=catalog.assistants().values(),
        roles=directory.roles(),
        servers=catalog.servers(),
        model=workspace_model(),
    )


@assistant.route("/admin/assistants/new", methods=["GET", "POST"], endpoint="new_assistant")
@assistant.route("/admin/assistants/<key>", methods=["GET", "POST"])
@requires(MANAGE_ASSISTANTS)
def edit_assistant(actor: Actor, key: str | None = None) -> ResponseReturnValue:
    row = assistants.get_assistant(actor, key) if key else None
    every_area = [area.name for area in catalog.areas_with_tools(plugins=False)]
    start: dict[str, object] = {"areas": every_area}
    if row:
        plain = ("name", "instructions", "model", "opt_ins", "plugins")
        start = {name: getattr(row, name) for name in plain} | {
            "for_everyone": row.role_ids is None,
            "roles": row.role_ids,
            "areas": every_area if row.areas is None else row.areas,
            "servers": row.server_ids,
        }
    form = AssistantForm(data=start)
    if form.validate_on_submit():
        with form.showing_refusals():
            assistants.save_assistant(actor, key, AssistantSettings.parse(form.arguments()))
            flash("Saved.")
            return redirect(url_for(".list_assistants"))
    return form.render("assistant/admin/assistant.html", row=row)


@assistant.post("/admin/assistants/<key>/delete")
@requires(MANAGE_ASSISTANTS)
def delete_assistant(actor: Actor, key: str) -> ResponseReturnValue:
    with flashing_refusals():
        assistants.delete_assistant(actor, key)
    return redirect(url_for(".list_assistants"))


@assistant.get("/admin/usage")
@requires(MANAGE_ASSISTANTS)
def usage(actor: Actor) -> str:
    asked_for = request.args.get("days", 30, type=int)
    days = asked_for if asked_for in PERIODS else 30
    users = model.token_use(actor, days)
    return render_template("assistant/admin/usage.html", users=users, days=days, periods=PERIODS)
