from datetime import timedelta

from flask import flash, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.area import account
from myapp.accounts.connections import mode_name
from myapp.accounts.forms import TokenForm
from myapp.accounts.matrix import permission_groups
from myapp.accounts.operations import tokens as operations
from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.accounts.schemas import NewToken
from myapp.core.actor import Actor
from myapp.core.guards import requires, signed_in
from myapp.core.registry import permission_catalog
from myapp.core.util import clock
from myapp.core.web.responses import redirect_to_next
from myapp.core.web.shown_once import redirect_with_secret, take_secret
from myapp.core.web.urls import absolute_url

account.add_app_template_global(mode_name)


@account.get("/account/tokens")
@requires(MANAGE_OWN_TOKENS)
def tokens(actor: Actor) -> ResponseReturnValue:
    return render_template(
        "accounts/tokens.html",
        secret=take_secret(),  # First, since its transaction would have each token read again.
        tokens=operations.list_tokens(actor, actor.me),
        example_url=absolute_url("/api/v1/me"),
    )


@account.route("/account/tokens/new", methods=["GET", "POST"])
@requires(MANAGE_OWN_TOKENS)
def new_token(actor: Actor) -> ResponseReturnValue:
    offered = [
        permission
        for permission in permission_catalog().values()
        if actor.can(permission.key) and not permission.browser_only
    ]
    reads = frozenset(one.key for one in offered if not (one.writes or one.opt_in))
    form = TokenForm(scopes=directory.broadest(reads))
    if form.validate_on_submit():
        with form.showing_refusals():
            days = form.days.data
            given = {
                "name": form.name.data,
                "scopes": form.scopes.data if form.access.data == "scopes" else [],
                "mode": form.mode.data,
                "expires_at": clock.now() + timedelta(days=days) if days else None,
            }
            secret = operations.create_token(actor, NewToken.parse(given))
            return redirect_with_secret(url_for(".tokens"), secret)
    return form.render("accounts/new_token.html", groups=permission_groups(offered))


@account.post("/account/tokens/<token_id>/revoke")
@signed_in
def revoke_token(actor: Actor, token_id: str) -> ResponseReturnValue:
    operations.revoke_token(actor, token_id)
    flash("The token no longer works.")
    return redirect_to_next(url_for(".tokens"))
