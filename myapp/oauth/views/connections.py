from flask import flash, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.core.actor import Actor
from myapp.core.guards import requires, signed_in
from myapp.core.registry import permission_catalog
from myapp.core.web.responses import redirect_to_next
from myapp.oauth.area import oauth
from myapp.oauth.operations.grants import my_grants, revoke_grant


@oauth.get("/account/apps")
@requires(MANAGE_OWN_TOKENS)
def connections(actor: Actor) -> ResponseReturnValue:
    return render_template(
        "oauth/connections.html", grants=my_grants(actor), catalog=permission_catalog()
    )


@oauth.post("/account/apps/<grant_id>/revoke")
@signed_in
def revoke_connection(actor: Actor, grant_id: str) -> ResponseReturnValue:
    revoke_grant(actor, grant_id)
    flash("The app is disconnected.")
    return redirect_to_next(url_for(".connections"))
