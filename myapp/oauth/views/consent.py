"""The page on which a user says what an app may do."""

from typing import TYPE_CHECKING, Any

from flask import make_response, render_template, request
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.web.security import POLICY_ALLOWING_OUTSIDE_REDIRECT
from myapp.oauth.addresses import endpoint_url, is_loopback, is_on_device, is_secure, place_of
from myapp.oauth.area import oauth
from myapp.oauth.clients import check_may_ask, find_application, is_known
from myapp.oauth.forms import ConsentForm
from myapp.oauth.scopes import offered_scopes

if TYPE_CHECKING:
    from authlib.oauth2 import OAuth2Error

oauth.add_app_template_filter(place_of)


@oauth.route("/oauth/authorize", methods=["GET", "POST"])
@requires(MANAGE_OWN_TOKENS)
def authorize(actor: Actor) -> ResponseReturnValue:
    from authlib.oauth2 import OAuth2Error

    from myapp.oauth.server import Consent, server

    if not is_secure(endpoint_url()):
        raise Invalid("OAuth needs an https address. Set MONARK_BASE_URL, or use an API token.")
    check_may_ask(actor, request.args.get("client_id", ""))
    try:
        asking = server.get_consent_grant(end_user=Consent(actor))
    except OAuth2Error as error:
        return _bad_request(error)
    offered = offered_scopes(actor, request.args.get("scope", "").split())
    form = ConsentForm(scopes=[one.key for one in offered if not (one.writes or one.opt_in)])
    if form.validate_on_submit():
        if request.form.get("decision") != "allow":
            return server.create_authorization_response(grant=asking, grant_user=None)
        with form.showing_refusals():
            ticked = [scope.key for scope in offered if scope.key in (form.scopes.data or ())]
            if offered and not ticked:
                raise Invalid("Tick at least one thing, or choose Deny.")
            return server.create_authorization_response(
                grant=asking, grant_user=Consent(actor, ticked, form.mode.data)
            )
    return _page(actor, form, asking, offered=offered)


def _page(actor: Actor, form: ConsentForm, asking: Any, **context: object) -> ResponseReturnValue:
    page = form.render(
        "oauth/consent.html",
        application=asking.client.application,
        redirect_uri=asking.redirect_uri,
        on_device=is_on_device(asking.redirect_uri),
        email=directory.people()[actor.me].email,
        **context,
    )
    response = make_response(page)
    response.headers["Content-Security-Policy"] = POLICY_ALLOWING_OUTSIDE_REDIRECT
    return response


def _bad_request(error: "OAuth2Error") -> ResponseReturnValue:
    """Tell the client, unless that would let a stranger's link bounce our users to any site."""
    from myapp.oauth.server import server

    back = None
    if error.redirect_uri:
        redirect = server.handle_error_response(None, error)
        application = find_application(request.args.get("client_id", ""))
        if is_loopback(error.redirect_uri) or (application and is_known(application)):
            return redirect
        back = redirect.location
    return render_template("oauth/bad_request.html", error=error, back=back), 400
