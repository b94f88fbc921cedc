"""The documents that lead a client from the endpoint's address to a token."""

from flask import Response

from myapp.core.errors import NotFound
from myapp.core.guards import checks_own_credentials
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.settings import settings
from myapp.core.web.responses import json_response
from myapp.core.web.urls import absolute_url, app_path, base_url
from myapp.oauth.addresses import endpoint_url
from myapp.oauth.area import oauth
from myapp.oauth.clients import AUTH_METHODS, GRANT_TYPES
from myapp.oauth.operations.applications import OFFERS_DOCUMENTS, OPEN_TO_NEW_APPS
from myapp.oauth.scopes import advertised_scopes

_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_SERVER_METADATA = "/.well-known/oauth-authorization-server"
_OPENID_METADATA = "/.well-known/openid-configuration"
_UNKNOWN = "There is nothing at this address."


def challenge(*, token_sent: bool) -> str:
    """The `WWW-Authenticate` header of the endpoint's 401."""
    metadata = absolute_url(_RESOURCE_METADATA + settings().mcp_route)
    error = 'error="invalid_token", ' if token_sent else ""
    return f'Bearer {error}resource_metadata="{metadata}"'


@oauth.get(_RESOURCE_METADATA)
@oauth.get(f"{_RESOURCE_METADATA}/<path:path>")
@checks_own_credentials
def resource_metadata(path: str = "") -> Response:
    _check_path(path, settings().mcp_route, app_path(settings().mcp_route))
    return json_response(
        {
            "resource": endpoint_url(),
            "resource_name": ORGANIZATION_NAME.get(),
            "authorization_servers": [base_url()],
            "scopes_supported": advertised_scopes(),
            "bearer_methods_supported": ["header"],
        }
    )


@oauth.get(_SERVER_METADATA)
@oauth.get(f"{_SERVER_METADATA}/<path:path>")
@checks_own_credentials
def server_metadata(path: str = "") -> Response:
    _check_path(path, app_path(""))
    return json_response(_server_metadata())


@oauth.get(_OPENID_METADATA)
@checks_own_credentials
def openid_metadata() -> Response:
    """Under a path prefix, this is the only place that clients try which lies inside the prefix.

    Their parsers insist on OpenID's fields, which here say that there are no ID tokens.
    """
    _require_prefix()
    no_id_tokens = {
        "jwks_uri": absolute_url("/oauth/keys"),
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": [],
    }
    return json_response(_server_metadata() | no_id_tokens)


@oauth.get("/oauth/keys")
@checks_own_credentials
def keys() -> Response:
    _require_prefix()
    return json_response({"keys": []})


def _require_prefix() -> None:
    if not app_path(""):
        raise NotFound(_UNKNOWN)


def _check_path(path: str, *known: str) -> None:
    if path and "/" + path.rstrip("/") not in known:
        raise NotFound(_UNKNOWN)


def _server_metadata() -> dict[str, object]:
    metadata: dict[str, object] = {
        "issuer": base_url(),
        "authorization_endpoint": absolute_url("/oauth/authorize"),
        "token_endpoint": absolute_url("/oauth/token"),
        "revocation_endpoint": absolute_url("/oauth/revoke"),
        "scopes_supported": advertised_scopes(),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": OFFERS_DOCUMENTS.get(),
    }
    if OPEN_TO_NEW_APPS.get():
        metadata["registration_endpoint"] = absolute_url("/oauth/register")
    return metadata
