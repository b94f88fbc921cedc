"""What people do to automations from other pages: a record's button, and an answer in the Inbox."""

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from myapp.automations.area import automations
from myapp.automations.operations import approvals, buttons
from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import redirect_to_next

automations.add_app_template_global(buttons.buttons_on, "automation_buttons")


@automations.post("/<automation_id>/press")
@signed_in
def press(actor: Actor, automation_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        flash(f"“{buttons.press(actor, automation_id, request.form['record'])}” has started.")
    return redirect_to_next(url_for("inbox.index"))


@automations.post("/runs/<run_id>/answer/<int:position>")
@signed_in
def answer(actor: Actor, run_id: str, position: int) -> ResponseReturnValue:
    approved = request.form["answer"] == "yes"
    with flashing_refusals():
        approvals.answer(actor, run_id, position, approved=approved)
        flash("Approved." if approved else "Rejected.")
    return redirect(url_for("inbox.index"))
