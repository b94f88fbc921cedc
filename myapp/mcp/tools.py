"""`tools/list` and `tools/call`."""

import logging
from typing import Any

import mcp_types as types
import orjson
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError

from myapp.core import codec
from myapp.core.actor import Actor
from myapp.core.budget import MAX_RESULT_BYTES, fit, invoke_within_budget
from myapp.core.errors import DomainError, choices, quoted
from myapp.core.registry import reachable, registry
from myapp.core.tools import AnyTool

log = logging.getLogger(__name__)

_FAILED = {"error": {"code": "error", "message": "The tool failed. The server's log says why."}}


def list_tools(actor: Actor, params: types.PaginatedRequestParams) -> dict[str, Any]:
    return {"tools": [_listed(tool) for tool in registry().tools_for(actor)]}


def _listed(tool: AnyTool) -> dict[str, Any]:
    hints = {"readOnlyHint": not tool.writes, "openWorldHint": False}
    if tool.writes:
        hints |= {"destructiveHint": tool.destructive, "idempotentHint": tool.idempotent}
    return {
        "name": tool.name,
        "title": tool.label,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": hints,
        "_meta": {"monark/group": tool.area},
    }


def call_tool(actor: Actor, params: types.CallToolRequestParams) -> dict[str, Any]:
    tool = registry().tools.get(params.name)
    # One that the caller only lacks access to goes on, so that the refusal is explained and logged.
    if tool is None or not reachable(actor, tool.area):
        valid = choices(offered.name for offered in registry().tools_for(actor))
        problem = f"There is no tool named {quoted(params.name)}. Tools: {valid}."
        raise MCPError(types.INVALID_PARAMS, problem)
    try:
        return _result(invoke_within_budget(actor, tool, params.arguments or {}))
    except DomainError as error:
        return _result(fit(error.as_json(), "Correct these, and call again."), is_error=True)
    except Exception:
        log.exception("The tool %s failed", tool.name)
        return _result(_FAILED, is_error=True)


def _result(value: dict[str, Any], *, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": codec.dumps(value)}], "isError": is_error}


async def add_structured_content(
    ctx: ServerRequestContext[Actor, Any], call_next: CallNext
) -> HandlerResult:
    """Repeat a result's JSON where both copies fit. Past the SDK's encoder, decimals stay numbers."""
    result = await call_next(ctx)
    if ctx.method == "tools/call" and isinstance(result, dict) and not result["isError"]:
        both = result | {"structuredContent": orjson.Fragment(result["content"][0]["text"])}
        if len(codec.dump_bytes(both)) <= MAX_RESULT_BYTES:
            return both
    return result
