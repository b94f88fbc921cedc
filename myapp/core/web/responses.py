"""Reading JSON from a request, and the answers that every area gives."""

from typing import Any

from flask import Response, redirect, request
from werkzeug.wrappers import Response as BaseResponse

from myapp.core.errors import Invalid
from myapp.core.util import codec
from myapp.core.web.urls import next_path


def json_body() -> dict[str, Any]:
    """The request's JSON object; an empty body is an empty object."""
    data = request.get_data()
    body = codec.parse(data) if data else {}
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.")
    return body


def json_response(value: object, status: int = 200) -> Response:
    return Response(codec.dump_bytes(value), status, content_type="application/json")


def redirect_to_next(default: str) -> BaseResponse:
    """Go where the request's `next` says, if that is one of our own pages."""
    return redirect(next_path() or default)
