"""The SDK's low-level server, with our handlers. Each request's actor is its lifespan state."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_args

import mcp_types as types
from mcp.server.caching import CacheHint
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types.methods import CacheableMethod
from pydantic import BaseModel

from myapp import __version__
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.mcp import readings, tools
from myapp.mcp.event_loop import call_blocking
from myapp.mcp.instructions import instructions

Handler = Callable[[Actor, Any], dict[str, Any]]

_HANDLERS: dict[str, tuple[type[BaseModel], Handler]] = {
    "tools/list": (types.PaginatedRequestParams, tools.list_tools),
    "tools/call": (types.CallToolRequestParams, tools.call_tool),
    "resources/list": (types.PaginatedRequestParams, readings.list_resources),
    "resources/templates/list": (types.PaginatedRequestParams, readings.list_templates),
    "resources/read": (types.ReadResourceRequestParams, readings.read_resource),
    "prompts/list": (types.PaginatedRequestParams, readings.list_prompts),
    "prompts/get": (types.GetPromptRequestParams, readings.get_prompt),
    "completion/complete": (types.CompleteRequestParams, readings.complete),
}


def server() -> Server[Actor]:
    return _server(instructions())


@cache
def _server(instructions: str) -> Server[Actor]:
    made = Server[Actor](
        "monark",
        title="Monark",
        version=__version__,
        instructions=instructions,
        # Every answer depends on the caller, whose access can change at any moment.
        cache_hints=dict.fromkeys(get_args(CacheableMethod), CacheHint(ttl_ms=0, scope="private")),
    )
    made.middleware = [tools.add_structured_content]
    for method, (params_type, handler) in _HANDLERS.items():
        made.add_request_handler(method, params_type, _as_coroutine(handler))
    return made


def _as_coroutine(handler: Handler) -> Callable[..., Any]:
    async def handle(context: ServerRequestContext[Actor], params: BaseModel) -> dict[str, Any]:
        try:
            result = await call_blocking(partial(handler, context.lifespan_context, params))
        except DomainError as error:
            code = types.INTERNAL_ERROR if error.status >= 500 else types.INVALID_PARAMS
            raise MCPError(code, error.message) from None
        return {"resultType": "complete", **result}

    return handle
