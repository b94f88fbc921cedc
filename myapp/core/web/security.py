"""Headers, cookies and limits that hold for every request."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from ipaddress import ip_address
from secrets import token_urlsafe
from typing import Any, TypeVar
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Request, Response, request
from werkzeug.exceptions import RequestEntityTooLarge

from myapp.core.guards import access_of
from myapp.core.settings import Settings, settings
from myapp.core.util import codec
from myapp.core.web import hosts
from myapp.core.web.baseline import baseline_of
from myapp.core.web.session import CookieSessions, csrf, current_actor

F = TypeVar("F", bound=Callable[..., Any])

_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
)
# For a page whose form ends at another site: browsers apply `form-action` to redirects too.
POLICY_ALLOWING_OUTSIDE_REDIRECT = _POLICY
PAGE_POLICY = f"{_POLICY}; form-action 'self'"

# For this host alone: the company's other subdomains are not ours to decide for.
_HSTS = "max-age=31536000"
# In the WSGI environment: the Host header as it came, before the public one took its place.
_SENT_HOST = "monark.sent_host"


class _WholeRequest(Request):
    """A body sent in chunks declares no length, and Werkzeug cuts it off at the limit in silence."""

    def get_data(self, *args: Any, **options: Any) -> Any:
        data = super().get_data(*args, **options)
        if self.content_length is None and len(data) == self.max_content_length:
            raise RequestEntityTooLarge
        return data


def init_security(app: Flask, settings: Settings) -> None:
    public = urlsplit(settings.base_url)
    app.config.update(
        SECRET_KEY=settings.secret_key,
        SESSION_COOKIE_NAME="monark_session",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_PATH=public.path or "/",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_CHECK_DEFAULT=False,  # `_check_request` does it, after raising a size limit.
        MAX_CONTENT_LENGTH=codec.MAX_JSON_BYTES,
        MAX_FORM_MEMORY_SIZE=codec.MAX_JSON_BYTES,
    )
    app.request_class = _WholeRequest
    app.session_interface = CookieSessions()
    csrf.init_app(app)
    app.jinja_env.globals.update(new_submit_key=partial(token_urlsafe, 12), baseline_of=baseline_of)
    app.before_request(partial(_check_request, app, settings.base_url))
    app.after_request(_add_headers)
    if settings.base_url:
        app.wsgi_app = _at_public_address(app.wsgi_app, settings.base_url)  # type: ignore[method-assign, assignment]


def accepts_uploads(megabytes: int) -> Callable[[F], F]:
    """Raise one view's request size limit. Put it right under the route."""

    def declare(view: F) -> F:
        # A little more, for the rest of the form around a file of exactly this size.
        view.__dict__["max_content_length"] = megabytes * 2**20 + 2**19
        return view

    return declare


def _check_request(app: Flask, base_url: str) -> Response | None:
    current = request._get_current_object()  # type: ignore[attr-defined]
    host = current.environ.get(_SENT_HOST if base_url else "HTTP_HOST", "")
    if (refusal := hosts.refusal_of(host, current.path, base_url)) is not None:
        return refusal
    if "\0" in current.path or b"%00" in current.query_string:
        codec.check_storable("\0", "address")
    if current.method == "GET":
        return None
    if current.mimetype != "application/json":
        view = app.view_functions.get(current.endpoint)
        if limit := getattr(view, "max_content_length", None):
            if access := access_of(view):  # Before a stranger's upload is put on disk.
                access.check(current_actor())
            current.max_content_length = limit
        if not getattr(view, "checks_own_credentials", False):
            codec.check_storable(current.form.to_dict(flat=False))
    csrf.protect(apply_exemptions=True)
    return None


def _add_headers(response: Response) -> Response:
    current, headers = request._get_current_object(), response.headers  # type: ignore[attr-defined]
    headers.add("X-Content-Type-Options", "nosniff")
    # On localhost it would force HTTPS on every other program's port too.
    if current.scheme == "https" and current.host.partition(":")[0] != "localhost":
        headers.add("Strict-Transport-Security", _HSTS)
    if (current.endpoint or "").endswith("static") and response.status_code < 400:
        headers["Cache-Control"] = "public, max-age=604800"
        return response
    # Asking `headers` for one that is not there raises and catches an exception, on every request.
    given = {name.lower(): value for name, value in headers}
    if "cache-control" not in given:
        headers.add("Cache-Control", "no-store")
    if given.get("content-type") != "application/json":
        headers.setdefault("Content-Security-Policy", PAGE_POLICY)
        headers.setdefault("Referrer-Policy", "same-origin")
        # A link that a model wrote could carry data away in its host name, with no click.
        headers.setdefault("X-DNS-Prefetch-Control", "off")
    return response


def _at_public_address(app: WSGIApplication, base_url: str) -> WSGIApplication:
    """Make every request look as it did to the browser, whether or not a proxy strips the prefix."""
    scheme, host, prefix, _, _ = urlsplit(base_url)

    def rewritten(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if path == prefix or path.startswith(prefix + "/"):
            environ["PATH_INFO"] = path.removeprefix(prefix)
        environ[_SENT_HOST] = environ.get("HTTP_HOST", "")
        environ.update({"wsgi.url_scheme": scheme, "HTTP_HOST": host, "SCRIPT_NAME": prefix})
        return app(environ, start_response)

    return rewritten


def client_address() -> str:
    """Who to throttle. A proxy on a private address is trusted for the last hop it reports."""
    peer = request.remote_addr or ""
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    behind_proxy = bool(settings().base_url and peer) and ip_address(peer).is_private
    return forwarded if behind_proxy and forwarded else peer
