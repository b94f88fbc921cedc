"""Streamable HTTP with no state: one JSON-RPC message in, one JSON answer out, in either era.

The SDK's own HTTP handler is ASGI, so this hands each message to its kernel directly.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

import anyio
import mcp_types as types
from flask import Response, request
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.shared import inbound
from mcp.shared.exceptions import MCPError, NoBackChannelError
from mcp.shared.transport_context import TransportContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.registry import registry
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.core.web.responses import json_response
from myapp.mcp import elicitation, event_loop
from myapp.mcp.server import server

# What the specification assumes of a client that sends no version header.
_UNSTATED_VERSION = "2025-03-26"
_ONE_MESSAGE = "The body must be one JSON-RPC request or notification."


def answer(actor: Actor) -> Response:
    try:
        body = codec.parse(request.get_data())
    except RequestEntityTooLarge:
        limit = f"A message may be at most {codec.MAX_JSON_BYTES // 2**20} MB."
        return _failure(None, types.ErrorData(code=types.INVALID_REQUEST, message=limit), 413)
    except Invalid as error:
        if error.fields:  # Sound JSON with a value that we refuse, which its sender can correct.
            problem = types.ErrorData(code=types.INVALID_PARAMS, message=error.message)
            request_id = _id_of(codec.loads(request.get_data()))
            return _failure(request_id if str(request_id).isprintable() else None, problem, 400)
        return _failure(None, types.ErrorData(code=types.PARSE_ERROR, message=error.message), 400)
    if elicitation.is_reply(body):
        return Response(status=202)
    request_id = _id_of(body)
    try:
        _check_shape(body)
        connection = _connection(actor, body)
    except MCPError as error:
        return _failure(request_id, error.error, 400)
    if request_id is None:  # No notification changes anything on a server that keeps no state.
        return Response(status=202)
    runner = ServerRunner(server(), connection, actor)
    try:
        result = event_loop.run(
            runner.on_request(_Exchange(request_id), body["method"], body.get("params"))
        )
    except Exception as error:
        failure = modern_error_data(error)
        is_modern = connection.protocol_version in MODERN_PROTOCOL_VERSIONS
        # Before 2026-07-28, a 404 told the client that its session had ended.
        unknown = is_modern and failure.code == types.METHOD_NOT_FOUND
        return _failure(request_id, failure, 404 if unknown else 200)
    return elicitation.response_to(body, result)


def _id_of(body: object) -> types.RequestId | None:
    found = body.get("id") if isinstance(body, dict) else None
    return found if type(found) in (str, int) else None


def _check_shape(body: object) -> None:
    if not isinstance(body, dict):
        raise MCPError(types.INVALID_REQUEST, _ONE_MESSAGE)
    try:
        (types.JSONRPCRequest if "id" in body else types.JSONRPCNotification).model_validate(body)
    except ValidationError:
        raise MCPError(types.INVALID_REQUEST, _ONE_MESSAGE) from None


def _connection(actor: Actor, body: dict[str, Any]) -> Connection:
    """The era comes from the header and the body together, so neither can dodge the 2026 checks."""
    headers = _mcp_headers()
    version = headers.get(inbound.MCP_PROTOCOL_VERSION_HEADER, _UNSTATED_VERSION)
    meta = (body.get("params") or {}).get("_meta")
    has_envelope = isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta
    if not has_envelope:
        if version in HANDSHAKE_PROTOCOL_VERSIONS:
            return Connection.from_envelope(version, None, None)
        if unsupported := inbound.unsupported_protocol_version_rejection(version):
            _reject(unsupported)
    if "id" not in body:
        return Connection.from_envelope(version, None, None)
    route = inbound.classify_inbound_request(body, headers=headers)
    if isinstance(route, inbound.InboundLadderRejection):
        _reject(route)
    if body["method"] == "tools/call":
        _check_mirrored_arguments(actor, body["params"], headers)
    return Connection.from_envelope(route.protocol_version, None, None)


def _mcp_headers() -> dict[str, str]:
    """By lower-case name. Not every WSGI server trims the space around a value."""
    return {
        key[5:].lower().replace("_", "-"): value.strip(" \t")
        for key, value in request.environ.items()
        if key.startswith("HTTP_MCP_")
    }


def _check_mirrored_arguments(
    actor: Actor, params: dict[str, Any], headers: dict[str, str]
) -> None:
    """A gateway may have routed on an `Mcp-Param-*` header, so it must agree with the body."""
    tool = registry().tools.get(str(params.get("name")))
    if tool and _mirrors_arguments(tool) and registry().offers(actor, tool):
        arguments = params.get("arguments") or {}
        if mismatch := inbound.validate_mcp_param_headers(tool.input_schema, arguments, headers):
            _reject(mismatch)


@cache
def _mirrors_arguments(tool: AnyTool) -> bool:
    return bool(inbound.x_mcp_header_map(tool.input_schema))


def _reject(rejection: inbound.InboundLadderRejection) -> NoReturn:
    raise MCPError(rejection.code, rejection.message, rejection.data)


def _failure(request_id: types.RequestId | None, error: types.ErrorData, status: int) -> Response:
    described = error.model_dump(exclude_none=True)
    return json_response({"jsonrpc": "2.0", "id": request_id, "error": described}, status)


@dataclass
class _Exchange:
    """The SDK's `DispatchContext` for a request whose only reply is its result."""

    request_id: types.RequestId
    transport = TransportContext(kind="streamable-http", can_send_request=False)
    can_send_request = False
    message_metadata = None

    @property
    def cancel_requested(self) -> anyio.Event:
        return anyio.Event()

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: object = None
    ) -> NoReturn:
        raise NoBackChannelError(method)

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: object = None
    ) -> NoReturn:
        raise NoBackChannelError(method)

    async def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> NoReturn:
        raise NoBackChannelError("notifications/progress")
