"""The HTTP side of the endpoint: who may send what, before any JSON-RPC is read."""

from flask import Response, request
from flask.blueprints import BlueprintSetupState

from myapp.accounts.bearer import Paused
from myapp.core.db.outages import outage_behind
from myapp.core.errors import DomainError, Unauthenticated
from myapp.core.guards import checks_own_credentials
from myapp.core.web.ratelimit import throttle_credential
from myapp.core.web.responses import json_response
from myapp.core.web.session import csrf
from myapp.mcp.area import mcp
from myapp.mcp.callers import caller
from myapp.oauth.views.discovery import challenge

_INVALID_REQUEST = -32600


@mcp.record_once
def _add_route(state: BlueprintSetupState) -> None:
    route = state.app.extensions["monark.settings"].mcp_route
    # Clients probe with GET, and must meet the challenge there too.
    state.add_url_rule(route, "endpoint", endpoint, methods=["POST", "GET", "DELETE"])


@csrf.exempt  # type: ignore[untyped-decorator]
@checks_own_credentials
def endpoint() -> Response:
    try:
        actor = caller()
        throttle_credential(actor)
    except DomainError as error:
        return _turned_away(error)
    except Exception as error:
        if outage := outage_behind(error):
            return _turned_away(outage)
        raise
    if request.method != "POST":
        response = _refusal(
            405, "Send each message as a POST. There is no stream to open, or session to end."
        )
        response.headers["Allow"] = "POST"
        return response
    if request.mimetype != "application/json":
        return _refusal(415, "The Content-Type must be application/json.")
    # The SDK takes most of a second to import, which no command should pay.
    from myapp.mcp.transport import answer

    return answer(actor)


def _turned_away(error: DomainError) -> Response:
    # Some clients take a 403 to mean that they must sign in again.
    response = _refusal(423 if isinstance(error, Paused) else error.status, error.message)
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = challenge(
            token_sent="Authorization" in request.headers
        )
    response.headers.update(error.headers())
    return response


def _refusal(status: int, message: str) -> Response:
    error = {"code": _INVALID_REQUEST, "message": message}
    return json_response({"jsonrpc": "2.0", "id": None, "error": error}, status)
