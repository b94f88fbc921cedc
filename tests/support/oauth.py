"""An OAuth client on Flask's test client, and a site that serves client documents over TLS."""

import base64
import hashlib
import queue
import re
import secrets
import ssl
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from werkzeug import Request, Response

from tests.support.certificates import server_context
from tests.support.mcp import Mcp
from tests.support.servers import serving
from tests.support.workspace import PASSWORD

CALLBACK = "http://localhost/callback"
RESOURCE = "http://localhost/mcp"
READS = ["data-models.read-schema", "data-models.record-read"]


def register(ws, **metadata):
    stated = {
        "client_name": "Desk",
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "none",
    }
    return ws.app.test_client().post("/oauth/register", json=stated | metadata)


def query_of(location):
    return dict(parse_qsl(urlsplit(location).query))


def boxes(page):
    """Each scope on a consent page, and whether it is ticked."""
    found = re.findall(r'name="scopes" value="([^"]+)"( checked)?', page.text)
    return {scope: bool(ticked) for scope, ticked in found}


def _given(values):
    return {name: value for name, value in values.items() if value is not None}


class App:
    """Any parameter can be replaced by a keyword, or left out with None."""

    def __init__(self, ws, client_id=None, redirect_uri=CALLBACK, resource=RESOURCE):
        self.ws, self.redirect_uri, self.resource = ws, redirect_uri, resource
        self.client_id = client_id or register(ws, redirect_uris=[redirect_uri]).json["client_id"]
        # What the user chooses for its writes. Empty leaves the page's default.
        self.choice = {}
        self.verifier = secrets.token_urlsafe(40)

    def address(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "resource": self.resource,
            "state": "a b&c",
        }
        return "/oauth/authorize?" + urlencode(_given(query | changes), doseq=True)

    def ask(self, user, **changes):
        return self.ws.web(user).get(self.address(**changes))

    def decide(self, user, scopes=READS, decision="allow", **changes):
        form = {"scopes": scopes, "decision": decision, **self.choice}
        from_our_page = {"Referer": self.ws.settings.base_url}
        return self.ws.web(user).post(self.address(**changes), data=form, headers=from_our_page)

    def code(self, user, scopes=READS, **changes):
        return query_of(self.decide(user, scopes, **changes).location)["code"]

    def post(self, path, auth=None, **form):
        form = _given({"client_id": self.client_id} | form)
        return self.ws.app.test_client().post(path, data=form, auth=auth)

    def exchange(self, code, **changes):
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": self.verifier,
            "redirect_uri": self.redirect_uri,
            "resource": self.resource,
        }
        return self.post("/oauth/token", **form | changes)

    def connect(self, user, scopes=READS):
        return self.exchange(self.code(user, scopes)).json

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.post("/oauth/token", **form | changes)

    def mcp(self, tokens):
        client = self.ws.app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {tokens['access_token']}"
        return Mcp(client, path=self.ws.settings.mcp_route)

    def works(self, tokens):
        return {200: True, 401: False}[self.mcp(tokens).post("tools/list").status_code]


@contextmanager
def serving_tls(wsgi_app, folder):
    """Yields an https address on loopback, and a client context that trusts its certificate."""
    ours, trusted = server_context(folder)
    with serving(wsgi_app, ssl_context=ours) as url:
        yield url, ssl.create_default_context(cafile=trusted)


@contextmanager
def listening_for_redirects():
    """What a desktop client runs. Yields its port, and a queue of the queries that arrive."""
    arrived = queue.Queue()

    @Request.application
    def callback(request):
        if request.path == "/callback":
            arrived.put(request.args.to_dict())
        return Response("You can close this window.")

    with serving(callback) as url:
        yield urlsplit(url).port, arrived


def consent_in_browser(page, address, user, mode="Writes directly"):
    """Sign in, tick one write beside the reads, and allow."""
    page.goto(address)
    page.get_by_label("Email").fill(user.email)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_label("Create and change records").check()
    if mode:
        page.get_by_label(mode).check()
    page.get_by_role("button", name="Allow").click()
    page.get_by_text("You can close this window.").wait_for()


def revoke_in_browser(page, base_url):
    page.goto(f"{base_url}/account/apps")
    page.get_by_text("Last used").wait_for()
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    page.get_by_text("No apps are connected").wait_for()
