"""The trip to the provider and back. It is a link, since our policy lets no form leave the site."""

from urllib.parse import quote

from flask import redirect, render_template, request, session
from flask.typing import ResponseReturnValue

from myapp.accounts.area import account
from myapp.accounts.operations import single_sign_on as operations
from myapp.accounts.schemas import Attempt
from myapp.accounts.sessions import keep_briefly, kept
from myapp.accounts.views.entering import enter
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.core.guards import public
from myapp.core.web.forms import CORRECTABLE
from myapp.core.web.security import client_address
from myapp.core.web.urls import next_path

_TRIP = "single_sign_on"
# A browser drops a cookie of over 4 kB, and the sign-in with it.
_MAX_NEXT_LENGTH = 3000


@account.get("/sso/start")
@public
def start_single_sign_on(actor: Actor) -> ResponseReturnValue:
    target = next_path()
    try:
        url, attempt = operations.begin(actor, client_address(), afresh="afresh" in request.args)
    except CORRECTABLE as error:
        return _failed(error, target)
    fits = target and len(quote(target, safe="/?&=%+:")) <= _MAX_NEXT_LENGTH
    keep_briefly(_TRIP, {"attempt": vars(attempt), "next": target if fits else None})
    return redirect(url)


@account.get(operations.CALLBACK_PATH)
@public
def finish_single_sign_on(actor: Actor) -> ResponseReturnValue:
    trip = kept(_TRIP)
    attempt, target = (Attempt(**trip["attempt"]), trip["next"]) if trip else (None, None)
    # An answer that belongs to an older tab leaves the newer tab's trip alone.
    if attempt and request.args.get("state") == attempt.state:
        del session[_TRIP]
    try:
        return enter(operations.finish(actor, attempt, request.args, client_address()), target)
    except CORRECTABLE as error:
        return _failed(error, target)


def _failed(error: DomainError, target: str | None) -> ResponseReturnValue:
    page = render_template("accounts/sign_in_failed.html", message=error.message, next=target)
    return page, error.status
