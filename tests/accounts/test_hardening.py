"""Hosts, cookies, headers and redirects."""

import re
from urllib.parse import urlencode, urljoin, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from myapp.core.db.transactions import transaction
from myapp.core.web.responses import redirect_to_next
from myapp.core.web.urls import SERVED_AT, absolute_url, links_for_others
from tests.support.accounts import add_app, follow, sign_in
from tests.support.servers import ROOT

pytestmark = pytest.mark.one_database

DOCUMENT = "/.well-known/oauth-authorization-server"


def ask(ws, host, path=DOCUMENT):
    return ws.app.test_client().get(path, environ_overrides={"HTTP_HOST": host})


def test_with_no_base_url_only_local_addresses_are_answered(ws):
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000", "192.168.1.20"):
        assert ask(ws, host).json["issuer"] == f"http://{host}"
    for host in (
        "rebound.example",
        "localhost.rebound.example",
        "127.0.0.1.rebound.example",
        "localhost:80@rebound.example",
        "localhost,rebound.example",
        "localhost/rebound.example",
        "8.8.8.8",
        "134744072",
    ):
        for path in (DOCUMENT, "/login", "/api/v1/me", "/mcp", "/nothing"):
            refused = ask(ws, host, path)
            assert (refused.status_code, "MONARK_BASE_URL" in refused.text) == (400, True), host
            assert "rebound" not in refused.text + str(refused.headers)
    assert ask(ws, "balancer.example", "/healthz").status_code == 200


def test_the_name_that_the_server_listens_on_is_answered(ws):
    with ws.context(), transaction():
        SERVED_AT.set("http://desk.example:8000")
    assert ask(ws, "DESK.example:8000").status_code == 200


def test_links_for_other_people_never_come_from_the_request(ws):
    with ws.app.test_request_context(headers={"Host": "10.6.6.6"}):
        with links_for_others():
            assert absolute_url("/x") == "http://127.0.0.1:8000/x"
        assert absolute_url("/x") == "http://10.6.6.6/x"


def test_behind_https_links_cookies_and_headers_follow_the_base_url(ws, new_workspace):
    proxied = new_workspace(base_url="https://work.example.com/team", cast=False)
    for host in ("Work.example.com", "work.example.com:443", "10.0.0.7:8000", "upstream"):
        assert ask(proxied, host).json["issuer"] == "https://work.example.com/team"
    for host in ("rebound.example", "work.example.com.rebound.example"):
        assert ask(proxied, host).status_code == 400
    assert ask(proxied, "balancer.example", "/team/healthz").status_code == 200
    secure, plain = ask(proxied, "work.example.com", "/team/login"), ask(ws, "localhost", "/login")
    assert secure.headers["Set-Cookie"].endswith("Secure; HttpOnly; Path=/team; SameSite=Lax")
    assert secure.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "Secure" not in plain.headers["Set-Cookie"]
    assert "Strict-Transport-Security" not in plain.headers


def test_a_request_with_a_token_touches_no_session(ws):
    headers = ws.with_token(ws.member).get("/api/v1/me").headers
    assert "Set-Cookie" not in headers and "Vary" not in headers


def host_reached_by(location):
    """As the URL standard has browsers read it: a backslash is a slash, and blanks are dropped."""
    cleaned = re.sub(r"[\t\r\n]", "", location).strip("".join(map(chr, range(0x21))))
    cleaned = re.sub(r"^/{2,}", "//", cleaned.replace("\\", "/"))
    return urlsplit(urljoin("http://localhost/login", cleaned)).netloc


_PIECES = ("/", "//", "\\", "\t", "\n", " ", ".", "..", "%2F", "%5C", "%09", "@", ":", "?", "#")
_PIECES += ("\x7f", "\u2028", "\uff0f", "https:", "javascript:", "other.example", "wiki")
_TARGETS = st.lists(st.sampled_from(_PIECES), max_size=6).map("".join)


def test_no_next_and_no_path_leads_off_the_site(ws):
    member, visitor = ws.web(ws.member), ws.web()

    @settings(max_examples=60)
    @given(_TARGETS, st.booleans())
    @example("/\t/other.example", False)
    @example("/\\other.example", False)
    @example("/.//other.example", False)
    def check(target, rooted):
        target = "/" * rooted + target
        back = member.get("/login/code?" + urlencode({"next": target}))
        assert host_reached_by(back.location) == "localhost"
        with ws.app.test_request_context(method="POST", data={"next": target}) as context:
            sent = redirect_to_next("/").get_wsgi_headers(context.request.environ)
        assert host_reached_by(sent["Location"]) == "localhost"
        asked = visitor.get(
            environ_overrides={"PATH_INFO": f"/{target}".encode().decode("latin-1")}
        )
        assert host_reached_by(asked.location or "/") == "localhost"

    check()


def test_every_way_in_drops_a_foreign_next(ws, provider):
    query = "?next=//other.example"
    assert provider.sign_in(ws, "member", f"/sso/start{query}")[1].location == "/"
    app = add_app(ws.web(ws.member))
    browser, asked = sign_in(ws, ws.member.email, path=f"/login{query}")
    assert "other.example" not in asked.location + follow(browser, asked).text
    assert browser.post(f"/login/code{query}", data={"code": app.code(1)}).location == "/"


def test_the_policy_allows_nothing_inline_and_no_template_needs_it(ws):
    policy = ws.web().get("/login").headers["Content-Security-Policy"]
    assert "unsafe" not in policy and "*" not in policy
    inline = re.compile(
        r"<style|<script(?![^>]*\b(src=|type=\"application/json))|\s(style|on(?!ly)[a-z]+)=\""
    )
    # Mail is not served, and its readers load no style sheet.
    templates = (path for path in (ROOT / "templates").rglob("*.html") if path.name != "mail.html")
    assert [path.name for path in templates if inline.search(path.read_text())] == []
