"""An OpenID Connect provider on loopback, and the trip to it and back."""

import base64
import hashlib
import json
import secrets
import time
from contextlib import contextmanager
from functools import cache
from urllib.parse import unquote, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey
from werkzeug import Client, Request, Response
from werkzeug.utils import redirect

from tests.support.servers import serving

CLIENT_SECRET = "a secret: with + signs"

_SIGN_IN_PAGE = '<form method="post"><input name="sub" aria-label="Account"><button>Go</button>'


@cache
def _rsa_key():
    return RSAKey.generate_key(auto_kid=True)


class IdentityProvider:
    """The code flow. It insists on PKCE, the client's secret and the same redirect URI.

    A test can change its `metadata`, its `userinfo` and the `claims` of its ID tokens (None takes
    one out), and how it will `sign`.
    """

    def __init__(self):
        self.url = ""
        self.metadata, self.userinfo, self.claims = {}, {}, {}
        self.key, self._algorithm = _rsa_key(), "RS256"
        self._people, self._codes, self._tokens = {}, {}, {}

    def sign(self, claims):
        return jwt.encode({"alg": self._algorithm, "kid": self.key.kid}, claims, self.key)

    def rotate_key(self):
        self.key, self._algorithm = ECKey.generate_key(auto_kid=True), "ES256"

    def add(self, subject, email, **claims):
        self._people[subject] = {"sub": subject, "email": email, "email_verified": True} | claims
        return subject

    def settings(self, **changes):
        """What an admin types into our page."""
        typed = {"issuer": self.url, "client_id": "monark", "client_secret": CLIENT_SECRET}
        return typed | {"label": "Use Acme ID", "join_role": "viewer"} | changes

    def answer(self, browser, subject, start="/sso/start"):
        """Set out and sign in at the provider. Returns the address that it sends the browser to."""
        there = browser.get(start).location
        assert there.startswith(self.url)
        back = urlsplit(Client(self).post(there, data={"sub": subject}).location)
        return f"{back.path}?{back.query}"

    def sign_in(self, ws, subject, start="/sso/start"):
        """A new browser, and our answer as it comes back."""
        browser = ws.web()
        return browser, browser.get(self.answer(browser, subject, start))

    @Request.application
    def __call__(self, request):
        match request.method, request.path:
            case "GET", "/.well-known/openid-configuration":
                return _json(self._configuration())
            case "GET", "/keys":
                return _json({"keys": [self.key.as_dict(private=False)]})
            case "GET", "/authorize":
                return Response(_SIGN_IN_PAGE, mimetype="text/html")
            case "POST", "/authorize":
                return self._authorize(request.args, request.form["sub"])
            case "POST", "/token":
                return self._token(request)
            case "GET", "/userinfo":
                return _json(self._tokens[request.authorization.token] | self.userinfo)
        return Response("Not found", 404)

    def _configuration(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256", "ES256", "HS256", "none"],
        } | self.metadata

    def _authorize(self, asked, subject):
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        assert {"openid", "email"} <= set(asked["scope"].split())
        answer = {"state": asked["state"], "iss": self.url}
        if subject in self._people:
            answer["code"] = secrets.token_urlsafe()
            self._codes[answer["code"]] = asked, self._people[subject]
        else:
            answer |= {"error": "access_denied", "error_description": "Not assigned to this app."}
        return redirect(f"{asked['redirect_uri']}?{urlencode(answer)}")

    def _token(self, request):
        form = request.form
        if self.metadata.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            client, secret = form["client_id"], form["client_secret"]
        else:
            client, secret = map(unquote, request.authorization.parameters.values())
        if secret != CLIENT_SECRET:
            return _json({"error": "invalid_client"}, 401)
        asked, person = self._codes.pop(form["code"], ({}, None))
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        sent = [client, form["redirect_uri"], base64.urlsafe_b64encode(digest).decode().rstrip("=")]
        if sent != [asked.get(name) for name in ("client_id", "redirect_uri", "code_challenge")]:
            return _json({"error": "invalid_grant"}, 400)
        token, now = secrets.token_urlsafe(), int(time.time())
        self._tokens[token] = person
        own = {
            "iss": self.url,
            "aud": client,
            "iat": now,
            "exp": now + 300,
            "nonce": asked["nonce"],
        }
        id_token = self.sign(_given(person | own | self.claims))
        return _json({"access_token": token, "token_type": "Bearer", "id_token": id_token})


def _given(values):
    return {name: value for name, value in values.items() if value is not None}


def _json(values, status=200):
    return Response(json.dumps(_given(values)), status, mimetype="application/json")


@contextmanager
def identity_provider():
    provider = IdentityProvider()
    with serving(provider) as provider.url:
        yield provider
