from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.registry import exposable_areas, exposed_areas, registry
from myapp.core.web.baseline import with_changes
from myapp.mcp.area import mcp
from myapp.mcp.instructions import instructions
from myapp.mcp.operations import change_exposure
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
