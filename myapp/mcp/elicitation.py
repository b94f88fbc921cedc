"""Asking a client to open the page of a change that waits: URL elicitation, in either era.

In 2026-07-28 each request says what its client can do, and the result itself asks. In 2025-11-25
only `initialize` says so. That one fact goes in a session id, which the client sends back and no
server stores, and the question goes ahead of the result, which does not wait for an answer.
That revision's error -32042 is not used: clients then repeat the call, which would propose anew.
"""

from typing import Any

import mcp_types as types
from flask import Response, g, request

from myapp.changes.approval.asking import CHANGE_ID
from myapp.core.tools import AnyTool, Pending
from myapp.core.util import codec
from myapp.core.util.ids import new_id, new_secret
from myapp.core.web.responses import json_response

_SESSION_HEADER = "Mcp-Session-Id"
_OPENS_URLS = "opens-urls."
_FIRST_VERSION = "2025-11-25"
_METHOD = "elicitation/create"


def elicit(
    tool: AnyTool, params: types.CallToolRequestParams, pending: Pending
) -> dict[str, Any] | None:
    """Asks, if the client can be asked. Gives the call's result, where that does the asking."""
    if (params.arguments or {}).get(CHANGE_ID):  # The agent is still putting its change together.
        return None
    message = f"“{tool.label}” needs your approval. Nothing changes until you give it."
    asked = {"mode": "url", "url": pending.url, "message": message}
    if _opens_urls((params.meta or {}).get(types.CLIENT_CAPABILITIES_META_KEY)):
        return {
            "resultType": "input_required",
            "inputRequests": {"approval": {"method": _METHOD, "params": asked}},
            "requestState": pending.change_id,
        }
    if _has_session() and request.accept_mimetypes["text/event-stream"]:
        g.elicitation = asked | {"elicitationId": pending.change_id}
    return None


def response_to(body: dict[str, Any], result: dict[str, Any]) -> Response:
    """A request's result, with what a 2025-11-25 client needs beside it."""
    answer = {"jsonrpc": "2.0", "id": body["id"], "result": result}
    if asked := g.pop("elicitation", None):
        question = {"jsonrpc": "2.0", "id": new_id("ask"), "method": _METHOD, "params": asked}
        events = [f"event: message\ndata: {codec.dumps(one)}\n\n" for one in (question, answer)]
        return Response("".join(events), mimetype="text/event-stream")
    response = json_response(answer)
    is_handshake = body["method"] == "initialize" and result["protocolVersion"] == _FIRST_VERSION
    if is_handshake and _opens_urls(body["params"]["capabilities"]):
        response.headers[_SESSION_HEADER] = new_secret(_OPENS_URLS)
    return response


def is_reply(body: object) -> bool:
    """Whether the client says what became of the question. Only the page decides, so it is dropped."""
    is_response = isinstance(body, dict) and ("result" in body or "error" in body)
    return is_response and _has_session()


def _has_session() -> bool:
    return request.headers.get(_SESSION_HEADER, "").startswith(_OPENS_URLS)


def _opens_urls(capabilities: object) -> bool:
    modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    return isinstance(modes, dict) and modes.get("url") is not None
