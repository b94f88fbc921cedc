"""The page of one token or connected app."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.forms import mode_field
from myapp.changes import connections
from myapp.changes.approval.policy import is_required_of, policy
from myapp.changes.approval.waiting import waiting_for
from myapp.changes.area import changes
from myapp.changes.models import ProposedChange
from myapp.changes.operations import list_agent_changes
from myapp.core.actor import Actor
from myapp.core.db.paging import count
from myapp.core.errors import DomainError, Invalid
from myapp.core.guards import in_session
from myapp.core.registry import permission_catalog
from myapp.core.schemas import PageArguments
from myapp.core.util import clock
from myapp.core.util.text import counted
from myapp.core.web.forms import Form
from myapp.data.access import known_models

_PAGE = "/account/changes/by/<credential>"


class ModeForm(Form):
    mode = mode_field()


@changes.route(_PAGE, methods=["GET", "POST"])
@in_session
def connection(actor: Actor, credential: str) -> ResponseReturnValue:
    found = connections.own_connection(actor, credential)
    form = ModeForm(mode=found.row.mode)
    if form.validate_on_submit():
        connections.change_connection(actor, credential, mode=form.mode.data)
        flash("Saved.")
        return redirect(url_for(".connection", credential=credential))
    agent, catalog = found.agent("mcp"), permission_catalog()
    page = PageArguments.parse({"cursor": request.args.get("cursor"), "limit": 10})
    return form.render(
        "changes/connection.html",
        connection=found,
        may=[catalog[key] for key in directory.broadest(agent.permissions)],
        is_required=is_required_of(agent),
        guarded=[
            one.name for one in known_models(actor).values() if str(one.id) in policy().models
        ],
        waiting=count(waiting_for(actor.me, ProposedChange.asker == credential)),
        reads=connections.reads_of(actor, credential),
        personal_reads=connections.personal_reads_of(actor, credential),
        made=list_agent_changes(actor, page, credential),
        since=actor.formats.local(clock.now() - timedelta(days=1)).strftime("%Y-%m-%dT%H:%M"),
    )


@changes.post(f"{_PAGE}/pause")
@in_session
def pause(actor: Actor, credential: str) -> ResponseReturnValue:
    paused = request.form.get("paused") == "yes"
    connections.change_connection(actor, credential, paused=paused)
    return redirect(url_for(".connection", credential=credential))


@changes.route(f"{_PAGE}/undo", methods=["GET", "POST"])
@in_session
def undo_since(actor: Actor, credential: str) -> ResponseReturnValue:
    found, since = connections.own_connection(actor, credential), _since(actor)
    skip = max(request.args.get("skip", 0, type=int), 0)
    if request.method == "GET":
        plan = connections.plan_undo(actor, credential, since, skip)
        return render_template(
            "changes/undo_since.html", connection=found, since=since, skip=skip, plan=plan
        )
    chosen = request.form.getlist("change")
    try:
        connections.undo_planned(actor, chosen)
        flash(f"Undone: {counted(len(chosen), 'change')}.")
    except DomainError as error:
        flash(error.for_people(), "danger")
    typed = request.args.get("since")
    return redirect(url_for(".undo_since", credential=credential, since=typed, skip=skip or None))


def _since(actor: Actor) -> datetime:
    try:
        typed = datetime.fromisoformat(request.args.get("since", ""))
    except ValueError:
        raise Invalid("Choose the day and the time from which to undo.") from None
    if not 2000 <= typed.year < 3000:
        raise Invalid("Choose a day in this millennium.")
    return typed if typed.tzinfo else typed.replace(tzinfo=ZoneInfo(actor.timezone))
