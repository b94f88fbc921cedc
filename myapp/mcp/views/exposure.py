from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.changes.approval.policy import REQUIRED_FOR
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.registry import exposable_areas, exposed_areas, registry
from myapp.core.web.baseline import with_changes
from myapp.mcp.area import mcp
from myapp.mcp.instructions import instructions
from myapp.mcp.operations import approval_choices, change_exposure, require_approval
from myapp.mcp.permissions import MANAGE_MCP
from myapp.oauth.addresses import endpoint_url


@mcp.route("/admin/mcp", methods=["GET", "POST"])
@requires(MANAGE_MCP)
def exposure(actor: Actor) -> ResponseReturnValue:
    stored = {"areas": list(exposed_areas())}
    if request.method == "POST":
        ticked = with_changes(stored, {"areas": request.form.getlist("areas")})["areas"]
        change_exposure(actor, {area.name: area.name in ticked for area in exposable_areas()})
        flash("Saved.")
        return redirect(url_for(".exposure"))
    return render_template(
        "mcp/exposure.html",
        areas=exposable_areas(),
        stored=stored,
        tools=registry().tools.values(),
        url=endpoint_url(),
        instructions=instructions(),
    )


@mcp.route("/admin/approval", methods=["GET", "POST"])
@requires(MANAGE_MCP)
def approval(actor: Actor) -> ResponseReturnValue:
    choices, required = approval_choices(actor), REQUIRED_FOR.get()
    stored = {
        kind: [one for one in required.get(kind, ()) if one in names]
        for kind, names in choices.items()
    }
    if request.method == "POST":
        ticked = {kind: request.form.getlist(kind) for kind in choices}
        require_approval(actor, with_changes(stored, ticked))
        flash("Saved.")
        return redirect(url_for(".approval"))
    return render_template("mcp/approval.html", choices=choices, stored=stored)
