"""Reading JSON from a request, and the answers that every area gives."""

from collections.abc import Iterable
from typing import Any, cast
from wsgiref.types import StartResponse, WSGIEnvironment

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


class JsonResponse(Response):
    """Whole bytes that redirect nowhere, so Werkzeug need not copy and go through the headers."""

    def __init__(self, body: bytes, status: int = 200) -> None:
        super().__init__(body, status, content_type="application/json")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start_response(self.status, list(self.headers))
        return () if environ["REQUEST_METHOD"] == "HEAD" else cast(list[bytes], self.response)


def json_response(value: object, status: int = 200) -> Response:
    return JsonResponse(codec.dump_bytes(value), status)


def redirect_to_next(default: str) -> BaseResponse:
    """Go where the request's `next` says, if that is one of our own pages."""
    return redirect(next_path() or default)
