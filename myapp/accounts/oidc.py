"""The client side of OpenID Connect: the code flow, with PKCE. Import it on first use.

Nothing that the provider publishes is kept between requests, so a new key works at once on every
server, and a withdrawn one stops at once.
"""

import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from authlib.common.security import is_secure_transport
from authlib.integrations.base_client import OAuthError, OpenIDMixin
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.discovery import get_well_known_url

from myapp.accounts.claims import GOOGLE, says_whether_verified
from myapp.accounts.policy import Provider
from myapp.accounts.schemas import Attempt
from myapp.core.errors import Invalid, Unavailable
from myapp.core.net import outbound
from myapp.core.util import codec
from myapp.core.util.crypto import decrypt

log = logging.getLogger(__name__)

WAIT_SECONDS = 10

_NEEDED_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_MAX_SUBJECT_LENGTH = 255


def discover(issuer: str) -> dict[str, Any]:
    """The provider's metadata. Its `issuer` is the given one, give or take a last slash."""
    if not is_secure_transport(issuer):
        raise Invalid("The issuer must be an https address, such as https://accounts.google.com.")
    metadata = _ask(issuer, "its configuration", get_well_known_url(issuer, external=True))
    named = str(metadata.get("issuer"))
    if "{tenantid}" in named:
        raise Invalid("This address is shared by every Microsoft tenant. Use your own tenant's ID.")
    if named.rstrip("/") != issuer.rstrip("/"):
        raise Invalid(f"The provider says that its issuer is {named[:200]}, and not {issuer}.")
    optional = ["userinfo_endpoint"] if metadata.get("userinfo_endpoint") else []
    for name in (*_NEEDED_ENDPOINTS, *optional):
        if not is_secure_transport(str(metadata.get(name))):
            raise Invalid(f"The provider's configuration has no https address for {name}.")
    return metadata


def refusal_in(answer: Mapping[str, Any]) -> str:
    """An OAuth error in the provider's own words, which is what its admin will search for."""
    parts = (answer.get("error"), answer.get("error_description"))
    return codec.storable(": ".join(str(part) for part in parts if part)[:300].rstrip("."))


class Client(OpenIDMixin):
    """Authlib builds the requests and checks the ID token. They travel through `outbound`."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self.client_id = provider.client_id
        self.server_metadata = discover(provider.issuer)

    def authorization_url(self, attempt: Attempt, *, afresh: bool) -> str:
        """`afresh` asks who it is, even of someone who is signed in there."""
        prompt = "select_account" if self.provider.issuer == GOOGLE else "login"
        url: str = prepare_grant_uri(
            self.server_metadata["authorization_endpoint"],
            self.provider.client_id,
            "code",
            attempt.redirect_uri,
            "openid email profile",
            attempt.state,
            nonce=attempt.nonce,
            code_challenge=create_s256_code_challenge(attempt.verifier),
            code_challenge_method="S256",
            prompt=prompt if afresh else None,
        )
        return url

    def redeem(self, attempt: Attempt, code: str) -> tuple[dict[str, Any], str]:
        """The checked claims of the ID token, and the access token."""
        tokens = self._tokens(attempt, code)
        if not all(isinstance(tokens.get(name), str) for name in ("id_token", "access_token")):
            raise Invalid("The provider sent no ID token. Its client must allow the scope openid.")
        issuer = self.provider.issuer
        # Google alone also writes its issuer without the scheme.
        issuers = [issuer, urlsplit(issuer).netloc] if issuer == GOOGLE else [issuer]
        try:
            claims = dict(
                self.parse_id_token(tokens, attempt.nonce, {"iss": {"values": issuers}}) or {}
            )
        except (OAuthError, ValueError, KeyError, TypeError) as error:
            log.warning("An ID token from %s was refused: %r", issuer, error)
            raise Invalid(f"The provider's ID token is not valid ({str(error)[:200]}).") from None
        if not (isinstance(claims["sub"], str) and 0 < len(claims["sub"]) <= _MAX_SUBJECT_LENGTH):
            raise Invalid("The provider's ID token is not valid (it names no subject).")
        codec.check_storable(claims["sub"], "subject")
        return claims, tokens["access_token"]

    def profile(self, claims: dict[str, Any], access_token: str) -> dict[str, Any]:
        """Claims with the email in them. Some providers, Okta for one, keep it out of ID tokens."""
        endpoint = self.server_metadata.get("userinfo_endpoint")
        if says_whether_verified(claims) or not endpoint:
            return claims
        bearer = {"Authorization": f"Bearer {access_token}"}
        profile = _ask(self.provider.issuer, "your profile", endpoint, bearer)
        if profile.get("sub") != claims["sub"]:
            raise Invalid("The provider sent the profile of someone else.")
        # Never merged, or one answer could vouch for the other's email.
        return profile if profile.get("email") else claims

    def load_server_metadata(self) -> dict[str, Any]:
        return self.server_metadata

    def fetch_jwk_set(self, force: bool = False) -> Any:
        return _ask(self.provider.issuer, "its keys", self.server_metadata["jwks_uri"])

    def _tokens(self, attempt: Attempt, code: str) -> dict[str, Any]:
        form = prepare_token_request(
            "authorization_code",
            redirect_uri=attempt.redirect_uri,
            code=code,
            code_verifier=attempt.verifier,
        )
        basic = "client_secret_basic"
        offered = self.server_metadata.get("token_endpoint_auth_methods_supported") or [basic]
        method = basic if basic in offered else "client_secret_post"
        credentials = ClientAuth(self.client_id, decrypt(self.provider.client_secret), method)
        url, headers, form = credentials.prepare(
            "POST",
            self.server_metadata["token_endpoint"],
            {"Content-Type": "application/x-www-form-urlencoded"},
            form,
        )
        return _ask(self.provider.issuer, "an ID token", url, headers, form.encode())


def _ask(
    issuer: str,
    wanted: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    form: bytes | None = None,
) -> dict[str, Any]:
    """The issuer's own host may be private. Any other that its metadata names may not."""
    failure = f"The provider was asked for {wanted}"
    try:
        reply = outbound.fetch(
            "POST" if form else "GET",
            url,
            headers={"Accept": "application/json", **(headers or {})},
            content=form,
            seconds=WAIT_SECONDS,
            follow_redirects=False,
            allow=[outbound.host_and_port(issuer)],
        )
    except outbound.OutboundError as error:
        raise Unavailable(f"{failure}. {error.message}") from None
    try:
        answer = codec.parse(reply.content)
    except Invalid:
        answer = None
    if not isinstance(answer, dict):
        raise Unavailable(f"{failure}, and answered {reply.status} without JSON.")
    if answer.get("error") == "invalid_client":
        raise Invalid("The provider refused our client ID or secret. An admin has to correct them.")
    if reply.status != 200:
        raise Invalid(f"{failure}, and answered {refusal_in(answer) or reply.status}.")
    return answer
