"""Who is calling the endpoint: a token's holder, or a page of our own with its cookie."""

from flask import request
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from myapp.accounts.actors import actor_for
from myapp.accounts.bearer import actor_for_token, bearer_secret
from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, Unauthenticated
from myapp.core.web.session import current_actor
from myapp.oauth.tokens import PREFIXES, actor_for_access_token


def caller() -> Actor:
    origin = request.environ.get("HTTP_ORIGIN")
    if origin is not None and origin.lower() != f"{request.scheme}://{request.host}".lower():
        raise Forbidden("Pages of other sites may not call this endpoint.")
    # A token that is sent decides alone, so a bad one is never rescued by a cookie.
    if (authorization := request.environ.get("HTTP_AUTHORIZATION")) is not None:
        secret = bearer_secret(authorization)
        if secret.startswith(PREFIXES["access"]):
            return actor_for_access_token(secret)
        return actor_for_token(secret, "mcp")
    user_id = current_actor().user_id
    if user_id is None or not (origin or _has_csrf_token()):
        raise Unauthenticated("Connect with OAuth, or send an API token as a Bearer token.")
    return actor_for(user_id, "mcp")


def _has_csrf_token() -> bool:
    try:
        validate_csrf(request.headers.get("X-CSRFToken"))
    except ValidationError:
        return False
    return True
