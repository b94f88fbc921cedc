"""Run history, one run on its graph, and starting a test."""

from typing import Any, get_args

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.automations.access import access_automation, may_cancel, may_retry
from myapp.automations.area import automations
from myapp.automations.editor.payloads import payload_from, sample_records, used_paths
from myapp.automations.engine.jobs import failure_topic
from myapp.automations.graph.drawing import draw
from myapp.automations.graph.outline import contacts_of, title_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.models import RunStatus
from myapp.automations.operations import retries, runs
from myapp.automations.permissions import MANAGE, RUN, VIEW
from myapp.core.actor import Actor
from myapp.core.guards import requires, signed_in
from myapp.core.schemas import PageArguments
from myapp.core.web.forms import Form, flashing_refusals
from myapp.inbox.operations import mark_topic_read


def _page() -> PageArguments:
    return PageArguments(limit=50, cursor=request.args.get("cursor"))


@automations.get("/<automation_id>/runs")
@requires(VIEW)
def history(actor: Actor, automation_id: str) -> str:
    automation, status = access_automation(actor, automation_id), request.args.get("status", "")
    return render_template(
        "automations/history.html",
        automation=automation,
        page=runs.list_runs(actor, automation.id, status, _page()),
        status=status,
        statuses=get_args(RunStatus),
        name_of=directory.name_of,
        milliseconds=runs.milliseconds,
    )


def _progress(actor: Actor, run_id: str) -> dict[str, Any]:
    run, tallies = runs.run_progress(actor, run_id)
    nodes = saved_plan(run.graph_id).nodes
    return {
        "run": run,
        "tallies": tallies,
        "titles": {one: title_of(nodes[one]) if one in nodes else one for one in tallies},
    }


@automations.get("/runs/<run_id>/progress")
@signed_in
def progress(actor: Actor, run_id: str) -> str:
    """A fragment for the assistant's thread."""
    return render_template("automations/progress.html", **_progress(actor, run_id))


@automations.get("/runs/<run_id>")
@requires(VIEW)
def run(actor: Actor, run_id: str) -> str:
    context, node_id = _progress(actor, run_id), request.args.get("node", "")
    shown = context["run"]
    page = runs.run_steps(actor, shown, node_id, _page())
    # In a long loop it would be many pages on.
    failed = [one for one in runs.failed_step(actor, shown) if one not in page.rows and not node_id]
    steps, notice = runs.present_steps(actor, shown, [*failed, *page.rows])
    if shown.status == "failed":
        mark_topic_read(actor, failure_topic(shown.automation_id))
    return render_template(
        "automations/run.html",
        **context,
        automation=access_automation(actor, shown.automation_id),
        drawing=draw(saved_plan(shown.graph_id)),
        steps=steps,
        notice=notice,
        next_cursor=page.next_cursor,
        node_id=node_id,
        runs_as=directory.name_of(shown.user_id),
        duration=runs.milliseconds(shown.started_at, shown.finished_at),
        can_cancel=shown.finished_at is None and may_cancel(actor, shown),
        can_retry=retries.can_go_on(shown) and may_retry(actor, shown),
    )


@automations.post("/runs/<run_id>/<any(cancel, retry):action>")
@signed_in
def steer(actor: Actor, run_id: str, action: str) -> ResponseReturnValue:
    with flashing_refusals():
        (runs.cancel_run if action == "cancel" else retries.retry_run)(actor, run_id)
    return redirect(url_for(".run", run_id=run_id))


@automations.post("/<automation_id>/runs/cancel")
@requires(MANAGE)
def cancel_all(actor: Actor, automation_id: str) -> ResponseReturnValue:
    count = runs.cancel_all_runs(actor, automation_id)
    flash(f"Cancelled {count:,} {'run' if count == 1 else 'runs'}.")
    return redirect(url_for(".history", automation_id=automation_id))


@automations.post("/<automation_id>/runs/retry")
@requires(MANAGE)
def retry_all(actor: Actor, automation_id: str) -> ResponseReturnValue:
    retried, left = retries.retry_failed_runs(actor, automation_id)
    flash(f"Retrying {retried:,} {'run' if retried == 1 else 'runs'}.")
    if left:
        flash(f"{left:,} could not be retried. Open one to see why.", "warning")
    return redirect(url_for(".history", automation_id=automation_id))


@automations.route("/<automation_id>/test", methods=["GET", "POST"])
@requires(VIEW, RUN)
def try_out(actor: Actor, automation_id: str) -> ResponseReturnValue:
    automation, form = access_automation(actor, automation_id), Form()
    plan = saved_plan(automation.graph_id)
    records = sample_records(actor, automation.trigger, request.args.get("search", ""))
    is_timed = automation.trigger["type"] == "trigger.schedule"
    paths = used_paths(plan) if records is None and not is_timed else {}
    earlier = request.form.get("run")
    if form.validate_on_submit():
        with form.showing_refusals():
            arguments = {
                "id": automation.id,
                "payload": {} if earlier else payload_from(paths, request.form),
                "runId": earlier or None,
                "recordId": request.form.get("record"),
                "dryRun": request.form.get("mode") != "real",
            }
            return redirect(url_for(".run", run_id=runs.run_test(actor, arguments).run_id))
    return form.render(
        "automations/test.html",
        automation=automation,
        records=records,
        paths=paths,
        earlier_runs=runs.reusable_runs(actor, automation.id),
        contacts=contacts_of(plan),
    )
