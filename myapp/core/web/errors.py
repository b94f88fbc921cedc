"""Refusals and failures as a page, or as JSON where a program is asking."""

from flask import Flask, current_app, make_response, redirect, render_template, request, url_for
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, InternalServerError, RequestEntityTooLarge
from werkzeug.wrappers import Response

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.db.outages import outage_behind
from myapp.core.db.scope import current_scope
from myapp.core.errors import (
    DomainError,
    Forbidden,
    Invalid,
    Outage,
    TooLarge,
    Unauthenticated,
)
from myapp.core.settings import settings
from myapp.core.web.responses import json_response
from myapp.core.web.session import current_actor

_TITLES = {
    400: "That did not work",
    403: "You do not have access",
    404: "Not found",
    409: "Something changed meanwhile",
    413: "Too large",
    429: "Too many requests",
}


def init_error_pages(app: Flask) -> None:
    app.register_error_handler(DomainError, refusal_response)
    app.register_error_handler(CSRFError, _stale_form)
    app.register_error_handler(RequestEntityTooLarge, _too_large)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _unexpected)


def wants_json() -> bool:
    return _is_for_programs() or request.is_json or _is_from_our_scripts()


def _is_for_programs() -> bool:
    path = request.path
    return path.startswith(("/api/", "/.well-known/")) or path.rstrip("/") == settings().mcp_route


def _is_from_our_scripts() -> bool:
    return "X-CSRFToken" in request.headers  # They send it with every request.


def refusal_response(error: DomainError) -> Response:
    if isinstance(error, Forbidden) and not error.logged:
        activity.note_denial(current_actor(), f"{request.method} {request.url_rule}", error)
    if wants_json():
        body = error.as_json()
        if _is_from_our_scripts() and not _is_for_programs():  # They show it as it is.
            body["error"]["message"] = error.for_people()
        response: Response = json_response(body, error.status)
    elif isinstance(error, Outage):
        # Not `render_template`, which would look up who is asking.
        page = current_app.jinja_env.get_template("outage.html").render(
            message=error.message,
            request=request,
            actor=Actor("web"),
            organization_name=lambda: "Monark",
        )
        response = make_response(page, error.status)
    elif isinstance(error, Unauthenticated):
        here = request.script_root + request.full_path.rstrip("?")
        return redirect(url_for("account.login", next=here if request.method == "GET" else None))
    else:
        response = _page(error.status, error.for_people())
    response.headers.update(error.headers())
    return response


def _unexpected(error: Exception) -> Response:
    if (outage := outage_behind(error)) is None:
        raise error
    return refusal_response(outage)


def _stale_form(_error: CSRFError) -> Response:
    if not current_actor().is_signed_in and wants_json():
        return refusal_response(Unauthenticated("You have been signed out. Sign in again."))
    return refusal_response(Invalid("This page is out of date. Go back, reload it and try again."))


def _too_large(_error: RequestEntityTooLarge) -> Response:
    megabytes = (request.max_content_length or 0) // 2**20
    return refusal_response(TooLarge(f"This request may be at most {megabytes} MB."))


def _http_error(error: HTTPException) -> Response:
    status, message = error.code or 500, error.description or error.name
    if isinstance(error, InternalServerError):
        if outage := outage_behind(error.original_exception):  # Met while drawing another refusal.
            return refusal_response(outage)
        current_scope().rollback()
        message = "Something went wrong on the server. Its log has the details."
    elif status == 404:
        message = "There is nothing at this address."
    if wants_json():
        code = error.name.lower().replace(" ", "_")
        response: Response = json_response({"error": {"code": code, "message": message}}, status)
    else:
        response = _page(status, message)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _page(status: int, message: str) -> Response:
    title = _TITLES.get(status, "Something went wrong")
    return make_response(render_template("error.html", title=title, message=message), status)
