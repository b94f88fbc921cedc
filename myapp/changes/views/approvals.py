"""The page of one change, and of all that wait."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.changes.approval import deciding
from myapp.changes.approval.waiting import LIFETIME, proposal_of, waiting_for
from myapp.changes.area import changes
from myapp.changes.models import ProposedChange
from myapp.changes.operations import changes_made, get_change, own_change
from myapp.changes.schemas import ChangeId, Decision
from myapp.core.actor import Actor
from myapp.core.db.paging import Slice, count, paginate
from myapp.core.errors import Conflict, NotFound, Outage
from myapp.core.guards import in_session
from myapp.core.schemas import PageArguments
from myapp.core.util.text import counted
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_body, json_response

# Each is rehearsed to be shown.
_A_PAGE = 20


@changes.get("/changes")
@in_session
def approvals(actor: Actor) -> str:
    credential = request.args.get("connection")
    waiting = waiting_for(actor.me, *([ProposedChange.asker == credential] if credential else []))
    asked = PageArguments.parse({"cursor": request.args.get("cursor"), "limit": _A_PAGE})
    page = paginate(waiting, asked, ProposedChange.id, descending=False)
    return render_template(
        "changes/approvals.html",
        cards=[deciding.show(actor, change) for change in page.rows],
        next_cursor=page.next_cursor,
        total=count(waiting),
    )


@changes.post("/changes")
@in_session
def decide_many(actor: Actor) -> ResponseReturnValue:
    """Each is decided by itself, oldest first, so one that is out of date holds up no other."""
    ticked = sorted(one.partition(":") for one in request.form.getlist("change"))[:_A_PAGE]
    reason = Decision.parse({"reason": request.form.get("reason", "")}).reason
    approves, decided, refusals = request.form.get("decision") == "approve", 0, []
    for change_id, _, fingerprint in ticked:
        try:
            if approves:
                deciding.approve(actor, change_id, fingerprint)
            else:
                deciding.reject(actor, change_id, reason)
            decided += 1
        except (Conflict, NotFound, Outage) as error:
            refusals.append(error.for_people())
    if decided:
        flash(f"{'Approved' if approves else 'Rejected'} {counted(decided, 'change')}.")
    for refusal in dict.fromkeys(refusals):
        flash(f"{counted(refusals.count(refusal), 'change')}: {refusal}", "danger")
    if not ticked:
        flash("Tick the changes to decide.", "danger")
    return redirect(url_for(".approvals", connection=request.args.get("connection")))


@changes.get("/changes/<change_id>")
@in_session
def change_page(actor: Actor, change_id: str) -> str:
    if (proposed := proposal_of(actor, change_id)) is None:
        done = own_change(actor, change_id)
        return render_template("changes/list.html", page=Slice([done], None))
    return render_template(
        "changes/change.html",
        card=deciding.show(actor, proposed),
        done=changes_made(actor, [change_id]).get(change_id),
        others=count(waiting_for(actor.me, ProposedChange.id != change_id)),
        lifetime=LIFETIME,
    )


@changes.post("/changes/<change_id>/approve")
@in_session
def approve(actor: Actor, change_id: str) -> ResponseReturnValue:
    return _decide(actor, change_id, approves=True)


@changes.post("/changes/<change_id>/reject")
@in_session
def reject(actor: Actor, change_id: str) -> ResponseReturnValue:
    return _decide(actor, change_id, approves=False)


def _decide(actor: Actor, change_id: str, *, approves: bool) -> ResponseReturnValue:
    typed = {name: request.form[name] for name in Decision.model_fields if name in request.form}
    args = Decision.parse(json_body() if request.is_json else typed)

    def decide() -> None:
        if approves:
            deciding.approve(actor, change_id, args.fingerprint)
        else:
            deciding.reject(actor, change_id, args.reason)

    if request.is_json:
        decide()
        return json_response(get_change.function(actor, ChangeId(id=change_id)).model_dump())
    with flashing_refusals():
        decide()
    return redirect(url_for(".change_page", change_id=change_id))
