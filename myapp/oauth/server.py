"""Authlib's authorization server over our tables. Views import it on first use, as it is slow to load."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2 import OAuth2Error, OAuth2Request
from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationCodeMixin,
    ClientMixin,
    InvalidGrantError,
    RefreshTokenGrant,
    TokenMixin,
)
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter
from sqlalchemy import delete

from myapp.accounts.access import lock_accounts
from myapp.core.actor import Actor, Mode
from myapp.core.db import db
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import transaction
from myapp.core.util import clock
from myapp.core.util.ids import digest
from myapp.core.web.ratelimit import throttle
from myapp.core.web.urls import base_url
from myapp.oauth import tokens
from myapp.oauth.addresses import is_our_resource, redirect_matches
from myapp.oauth.clients import AUTH_METHODS, GRANT_TYPES, find_application
from myapp.oauth.models import Application, Grant, Token, TokenKind
from myapp.oauth.operations.grants import end_for_client, give_consent

# Two windows of one client may send the same refresh token minutes apart. Any later, it is theft.
REUSE_GRACE = timedelta(minutes=30)
# Each refresh leaves two rows behind.
REFRESHES_A_MINUTE = 30


@dataclass
class Client(ClientMixin):
    application: Application

    def get_client_id(self) -> str:
        return self.application.client_id

    def get_default_redirect_uri(self) -> str | None:
        uris = self.application.redirect_uris
        return uris[0] if len(uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        return scope or ""  # The user decides, on the consent page.

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirect_matches(uri, redirect_uri) for uri in self.application.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(self.application.secret_digest or "", digest(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.application.secret_digest is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


class Presented(AuthorizationCodeMixin, TokenMixin):
    """A code or token that a client sent, copied so that it outlives its row."""

    code_challenge_method = "S256"

    def __init__(self, token: Token) -> None:
        self.kind, self.digest, self.scopes = token.kind, token.digest, token.scopes
        self.code_challenge, self.redirect_uri = token.code_challenge, token.redirect_uri
        self.grant_id, self.spent_at = token.grant_id, token.spent_at
        self.client_id = token.grant.application.client_id
        self.resource = token.grant.resource

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri

    def get_scope(self) -> str:
        return " ".join(self.scopes)

    def check_client(self, client: Client) -> bool:
        return client.get_client_id() == self.client_id


def _presented(kind: TokenKind, secret: str, client: Client) -> Presented | None:
    token = tokens.find(kind, secret)
    found = Presented(token) if token else None
    return found if found and found.check_client(client) else None


@dataclass
class Consent:
    """What Authlib calls the user, on the way to a code."""

    actor: Actor
    scopes: Sequence[str] = ()
    mode: Mode = "ask"


def _check_resource(request: OAuth2Request[Client, Any], *granted_for: str) -> None:
    named = filter(None, request.payload.datalist.get("resource", ()))
    if not all(map(is_our_resource, (*named, *granted_for))):
        description = "Tokens are issued only for this server's MCP endpoint."
        raise OAuth2Error(description, error="invalid_target")


class _CodeGrant(AuthorizationCodeGrant[Client, Any, Presented]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def validate_requested_scope(self) -> None:
        _check_resource(self.request)

    def generate_authorization_code(self) -> str:
        return tokens.new_token("code")

    @transaction()
    def save_authorization_code(self, code: str, request: OAuth2Request[Client, Any]) -> None:
        consent, application = request.user, request.client.application
        stated = request.payload.redirect_uri
        sent_to = stated or application.redirect_uris[0]
        grant = give_consent(consent.actor, application.id, consent.scopes, sent_to, consent.mode)
        challenge = request.payload.data["code_challenge"]
        tokens.store(
            "code", code, grant.id, grant.scopes, redirect_uri=stated, code_challenge=challenge
        )

    def query_authorization_code(self, code: str, client: Client) -> Presented | None:
        # A spent one too: only a second use that has the right verifier may end the grant.
        return _presented("code", code, client)

    def authenticate_user(self, authorization_code: Presented) -> Presented:
        return authorization_code

    def delete_authorization_code(self, authorization_code: Presented) -> None:
        """`_save_tokens` has spent it, together with saving what it bought."""


class _RefreshGrant(RefreshTokenGrant[Client, Any, Presented]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    INCLUDE_NEW_REFRESH_TOKEN = True

    def authenticate_refresh_token(self, refresh_token: str) -> Presented | None:
        token = _presented("refresh", refresh_token, self.request.client)
        if token and token.spent_at and clock.now() - token.spent_at > REUSE_GRACE:
            end_for_client(token.grant_id, "A refresh token was used twice")
            return None
        if token:
            message = f"The limit is {REFRESHES_A_MINUTE} refreshes a minute for each connection."
            key = f"oauth.refresh:{token.grant_id}"
            throttle(key, limit=REFRESHES_A_MINUTE, seconds=60, message=message)
        return token

    def authenticate_user(self, refresh_token: Presented) -> Presented:
        return refresh_token

    def revoke_old_credential(self, refresh_token: Presented) -> None:
        """`_save_tokens` has spent it, together with saving what it bought."""


class _S256Only(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD: ClassVar[list[str]] = ["S256"]  # type: ignore[misc]

    def is_code_challenge_required(self, request: OAuth2Request[Any, Any]) -> bool:
        return True


class _Issuer(IssuerParameter):
    def get_issuer(self) -> str:
        return base_url()


class _Revocation(RevocationEndpoint[Client, Any, Presented]):
    def query_token(self, token_string: str, token_type_hint: str) -> Presented | None:
        kind: TokenKind = "refresh" if token_type_hint == "refresh_token" else "access"  # noqa: S105
        token = tokens.find(kind, token_string)
        return Presented(token) if token else None

    def revoke_token(self, token: Presented, request: OAuth2Request[Client, Any]) -> None:
        if token.kind == "refresh":
            end_for_client(token.grant_id, "The app signed out")
            return
        with transaction():
            db.session.execute(delete(Token).filter_by(digest=token.digest))
            configuration_changed()


def _new_tokens(scope: str | None, request: object = None, **_context: object) -> dict[str, Any]:
    return {
        "token_type": "Bearer",
        "access_token": tokens.new_token("access"),
        "refresh_token": tokens.new_token("refresh"),
        "expires_in": int(tokens.LIFETIMES["access"].total_seconds()),
        "scope": scope or "",
    }


def _save_tokens(issued: dict[str, Any], request: OAuth2Request[Client, Any]) -> None:
    paid_with: Presented = request.user
    _check_resource(request, paid_with.resource)
    with transaction():
        lock_accounts()  # So that the grant cannot end between here and the commit.
        grant = db.session.get(Grant, paid_with.grant_id)
        if grant is None:
            raise InvalidGrantError("The connection has been revoked.")
        if tokens.spend(paid_with.digest) or paid_with.kind == "refresh":
            tokens.store("access", issued["access_token"], grant.id, issued["scope"].split())
            tokens.store("refresh", issued["refresh_token"], grant.id, grant.scopes)
            grant.application.last_used_at = clock.now()
            return
        end_for_client(grant.id, "An authorization code was used twice")
    raise InvalidGrantError("This code has been used.")


def _query_client(client_id: str) -> Client | None:
    application = find_application(client_id)
    return Client(application) if application else None


server = AuthorizationServer[Client, Any](query_client=_query_client, save_token=_save_tokens)
server.register_token_generator("default", _new_tokens)
server.register_grant(_CodeGrant, [_S256Only()])
server.register_grant(_RefreshGrant)
server.register_endpoint(_Revocation)
server.register_extension(_Issuer())
