"""The endpoints that a client calls itself. They read no cookie, and answer in OAuth's own JSON."""

import re
from collections.abc import Callable
from functools import wraps
from urllib.parse import unquote

from flask import Response, current_app, request
from werkzeug.exceptions import RequestEntityTooLarge

from myapp.core.errors import DomainError, Invalid
from myapp.core.guards import checks_own_credentials
from myapp.core.util import codec
from myapp.core.web.responses import json_body, json_response
from myapp.core.web.security import client_address
from myapp.core.web.session import csrf
from myapp.oauth import clients
from myapp.oauth.area import oauth
from myapp.oauth.schemas import ClientMetadata

View = Callable[[], Response]

_CODES = {403: "access_denied", 429: "temporarily_unavailable", 503: "temporarily_unavailable"}


def _for_clients(view: View) -> View:
    @wraps(view)
    def answer() -> Response:
        request.max_content_length = clients.MAX_METADATA_BYTES
        try:
            return view()
        except RequestEntityTooLarge:
            limit = f"A request may be at most {clients.MAX_METADATA_BYTES // 1024} kB."
            return _error("invalid_request", limit, 413)
        except DomainError as error:
            response = _error(
                _CODES.get(error.status, "invalid_request"), error.message, error.status
            )
            response.headers.update(error.headers())
            return response

    csrf.exempt(answer)
    return checks_own_credentials(answer)


def _error(code: str, description: str, status: int) -> Response:
    plain = re.sub(r'[^ -~]|["\\]', "'", description)  # All that OAuth allows in a description.
    return json_response({"error": code, "error_description": plain}, status)


@oauth.post("/oauth/register")
@_for_clients
def register() -> Response:
    clients.admit_registration(client_address())
    try:
        return json_response(clients.register(ClientMetadata.parse(json_body())), 201)
    except Invalid as error:
        bad_uri = any(name.startswith("redirect_uris") for name in error.fields)
        code = "invalid_redirect_uri" if bad_uri else "invalid_client_metadata"
        return _error(code, error.message, 400)


@oauth.post("/oauth/token")
@_for_clients
def token() -> Response:
    from myapp.oauth.server import server

    _check_form()
    return server.create_token_response()


@oauth.post("/oauth/revoke")
@_for_clients
def revoke() -> Response:
    from myapp.oauth.server import server

    _check_form()
    return server.create_endpoint_response("revocation")


def _check_form() -> None:
    if request.mimetype != "application/x-www-form-urlencoded":
        raise Invalid("The Content-Type must be application/x-www-form-urlencoded.")
    codec.check_storable(request.form.to_dict(flat=False))
    if request.authorization:
        codec.check_storable(unquote(request.authorization.username or ""), "client_id")


@oauth.after_request
def _allow_clients_in_browsers(response: Response) -> Response:
    view = current_app.view_functions.get(request.endpoint or "")
    if getattr(view, "checks_own_credentials", False):
        response.headers["Access-Control-Allow-Origin"] = "*"
        response.headers["Access-Control-Allow-Headers"] = "Authorization, *"
    return response
