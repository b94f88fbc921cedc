"""OAuth's requests, as a client of a tool server. They all go through the guarded outbound client."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode, urlsplit

import httpx2
from pydantic import BaseModel, ValidationError

from myapp.core.errors import DomainError, Unavailable
from myapp.core.net import outbound
from myapp.core.util import codec

if TYPE_CHECKING:
    from mcp.shared.auth import OAuthToken

M = TypeVar("M", bound=BaseModel)

_JSON = {"Accept": "application/json", "Content-Type": "application/json"}
_METHODS = ("none", "client_secret_basic", "client_secret_post")


class GrantEnded(Unavailable):
    """The authorization server said no, and would say so again."""


@dataclass(frozen=True)
class Authority:
    """A tool server's authorization server, from the two metadata documents."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    registration_endpoint: str | None
    auth_methods: list[str]
    sends_iss: bool
    resource: str
    scope: str | None


@dataclass(frozen=True)
class Client:
    id: str
    secret: str
    auth_method: str


def discover(url: str) -> Authority:
    from mcp.client.auth import utils
    from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
    from mcp.shared.auth_utils import check_resource_allowed

    ping = codec.dump_bytes({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    refused = outbound.fetch("POST", url, headers=_JSON, content=ping)
    challenge = httpx2.Response(refused.status, headers=refused.headers)
    named = utils.extract_resource_metadata_from_www_auth(challenge)
    places = utils.build_protected_resource_metadata_discovery_urls(named, url)
    resource, about_resource = _document(places, ProtectedResourceMetadata)
    if not check_resource_allowed(url, str(resource.resource)):
        raise Unavailable("The tool server's OAuth metadata describes another address.")
    issuer = about_resource["authorization_servers"][0]
    places = utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, url)
    server, about_server = _document(places, OAuthMetadata)
    if not utils.issuers_match(about_server["issuer"], issuer):
        raise Unavailable("The authorization server's metadata names another issuer.")
    if "S256" not in (server.code_challenge_methods_supported or ()):
        raise Unavailable("The authorization server does not support PKCE with S256.")
    endpoints = (server.authorization_endpoint, server.token_endpoint, server.registration_endpoint)
    if urlsplit(url).scheme == "https" and any(one and one.scheme != "https" for one in endpoints):
        raise Unavailable("The authorization server does not use https.")
    asked_for = utils.extract_scope_from_www_auth(challenge)
    return Authority(
        about_server["issuer"],
        str(server.authorization_endpoint),
        str(server.token_endpoint),
        str(server.registration_endpoint) if server.registration_endpoint else None,
        server.token_endpoint_auth_methods_supported or ["client_secret_basic"],
        bool(server.authorization_response_iss_parameter_supported),
        about_resource["resource"],
        utils.get_client_metadata_scopes(asked_for, resource, server, ["refresh_token"]),
    )


def typed_client(authority: Authority, client_id: str, secret: str) -> Client:
    return Client(client_id, secret, _auth_method(authority, _METHODS[1:]) if secret else "none")


def register(authority: Authority, name: str, redirect_uri: str) -> Client:
    from mcp.shared.auth import OAuthClientInformationFull

    if not authority.registration_endpoint:
        raise Unavailable("This server registers no apps itself. Enter a client ID from its admin.")
    method = _auth_method(authority, _METHODS)
    wanted = {
        "client_name": name,
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }
    reply = _post(authority.registration_endpoint, _JSON, codec.dumps(wanted))
    given = _answer(reply, OAuthClientInformationFull)
    method = given.token_endpoint_auth_method or method
    return Client(given.client_id, given.client_secret or "", method)


def consent_url(
    authority: Authority, client: Client, redirect_uri: str, state: str, verifier: str
) -> str:
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    url: str = prepare_grant_uri(
        authority.authorization_endpoint,
        client.id,
        "code",
        redirect_uri,
        authority.scope,
        state,
        resource=authority.resource,
        code_challenge=create_s256_code_challenge(verifier),
        code_challenge_method="S256",
    )
    return url


def get_tokens(authority: Authority, client: Client, **grant: str) -> "OAuthToken":
    from authlib.oauth2 import ClientAuth
    from mcp.shared.auth import OAuthToken

    url, headers, body = ClientAuth(client.id, client.secret, client.auth_method).prepare(
        "POST",
        authority.token_endpoint,
        _JSON | {"Content-Type": "application/x-www-form-urlencoded"},
        urlencode(grant | {"resource": authority.resource}),
    )
    return _answer(_post(url, headers, body), OAuthToken)


def _auth_method(authority: Authority, ours: Iterable[str]) -> str:
    return next((one for one in ours if one in authority.auth_methods), "client_secret_basic")


def _post(url: str, headers: Mapping[str, str], body: str) -> outbound.Reply:
    return outbound.fetch(
        "POST", url, headers=headers, content=body.encode(), follow_redirects=False
    )


def _document(urls: Iterable[str], model: type[M]) -> tuple[M, dict[str, Any]]:
    """Also as it was sent: parsing adds a slash to an address that must be compared as text."""
    for url in urls:
        reply = outbound.fetch("GET", url, headers={"Accept": "application/json"})
        with suppress(ValidationError):
            if reply.status == 200:
                return model.model_validate_json(reply.content), codec.parse(reply.text)
    raise Unavailable("The tool server publishes no OAuth metadata.")


def _answer(reply: outbound.Reply, model: type[M]) -> M:
    with suppress(ValidationError):
        if reply.status in (200, 201):
            return model.model_validate_json(reply.content)
    said = None
    with suppress(DomainError):
        said = codec.parse(reply.text)
    if reply.status < 500 and reply.status != 429 and isinstance(said, dict) and "error" in said:
        words = str(said.get("error_description") or said["error"])[:200]
        raise GrantEnded(f"The authorization server refused: {words}")
    raise Unavailable(f"The authorization server gave no usable answer ({reply.status}).")
